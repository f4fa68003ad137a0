"""Clips."""

from .clip import Audio as Audio
