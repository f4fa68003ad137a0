"""What can be said of a clip: a level on each of six dimensions."""

from collections.abc import Mapping
from typing import NamedTuple

PITCH, PITCH_VARIATION, PITCH_RANGE = "pitch", "pitch_variation", "pitch_range"
VOLUME, VOLUME_VARIATION, RATE = "volume", "volume_variation", "rate"
DIMENSIONS = (PITCH, PITCH_VARIATION, PITCH_RANGE, VOLUME, VOLUME_VARIATION, RATE)

LOW, MEDIUM, HIGH = LEVELS = ("low", "medium", "high")
CONTRADICTION = "contradiction"


class Claim(NamedTuple):
    level: str
    hedged: bool = False


_WORDING = {
    PITCH: ("a low pitch", "a moderate pitch", "a high pitch"),
    PITCH_VARIATION: ("little pitch variation", "moderate pitch variation", "wide pitch variation"),
    PITCH_RANGE: ("a narrow pitch range", "a moderate pitch range", "a wide pitch range"),
    VOLUME: ("a low volume", "a moderate volume", "a high volume"),
    VOLUME_VARIATION: ("little volume variation", "moderate volume variation", "large volume variation"),
    RATE: ("a slow pace", "a moderate pace", "a fast pace"),
}


def describe(levels: Mapping[str, str]) -> str:
    """A well-formed reply that states these levels."""
    phrases = [_WORDING[dimension][LEVELS.index(level)] for dimension, level in levels.items()]
    if len(phrases) > 1:
        phrases[-2:] = [" and ".join(phrases[-2:])]
    return f"<impression>The voice has {', '.join(phrases) or 'nothing that can be measured'}.</impression>"
