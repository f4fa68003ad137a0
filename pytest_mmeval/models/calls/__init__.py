"""Makes, limits, retries, counts and journals every call, whatever carries it."""
