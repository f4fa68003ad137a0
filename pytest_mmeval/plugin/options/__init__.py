"""The table of options, and their values, read and checked."""
