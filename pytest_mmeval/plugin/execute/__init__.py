"""Runs benchmark bodies ahead of their turn, on one event loop."""
