"""Boxes and points: finding them in a reply, and turning their numbers into pixels."""
