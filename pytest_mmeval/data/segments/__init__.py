"""Who spoke when, from files and from what programs return."""
