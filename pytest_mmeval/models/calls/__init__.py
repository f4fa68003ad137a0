"""Makes, counts and journals every call, for the run and for each sample."""
