"""Who spoke when, and who said what."""
