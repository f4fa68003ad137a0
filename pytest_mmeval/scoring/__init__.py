"""Pure functions that read and compare answers."""
