"""Speech translation."""
