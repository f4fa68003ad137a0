"""The `score` fixture, and the counts behind each kind of figure."""
