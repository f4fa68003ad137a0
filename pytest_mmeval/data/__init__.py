"""From sources to samples, with lazy media."""
