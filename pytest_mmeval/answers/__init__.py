"""Pure functions that read a reply."""
