"""`mmeval trend`: from many runs to the course of each result, as text and as a page."""
