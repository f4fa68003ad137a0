"""crate-bench: name the artist and the album from the cover."""
