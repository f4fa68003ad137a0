"""What we refuse to decode."""

MAX_PIXELS = 80_000_000
MOST_PAGES = 100


class UnusableDocument(Exception):
    """A file whose pages cannot all be had. Its text says why, to follow the file's name."""
