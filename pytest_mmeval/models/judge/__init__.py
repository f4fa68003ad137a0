"""The `judge` fixture: what a judge is asked, and how its verdict is read."""
