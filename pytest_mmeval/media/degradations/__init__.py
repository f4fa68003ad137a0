"""The conditions of `--degrade`. A new kind is a subclass of `Degradation`, and a line in `media/__init__.py`."""
