"""Clips."""

from .clip import Audio as Audio
from .clip import silence as silence
