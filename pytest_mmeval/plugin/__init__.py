"""The only code with pytest hooks."""
