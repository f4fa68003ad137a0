"""The model and judge fixtures, their messages and tools, and the journal of their calls."""
