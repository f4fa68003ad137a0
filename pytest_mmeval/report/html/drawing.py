"""What timelines have in common: the room that a text takes, and the marks on an axis of time."""

import math
import unicodedata

# The seconds between two marks.
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)


def text_width(text: str) -> float:
    """A generous estimate for 11 px DejaVu Sans, the widest of the fonts asked for."""

    def width(letter: str) -> float:
        if letter in "mwMW@œæŒÆ%…" or unicodedata.east_asian_width(letter) in "WF":
            return 11.2
        if letter in " iljtf.,:;'’-()":
            return 4.2
        return 8.2 if letter.isupper() else 6.9

    return sum(map(width, text))


def fitted(text: str, room: float) -> str:
    """Without its middle if it is too wide, as names often differ only at their ends."""
    shown, kept = text, len(text) // 2
    while kept > 1 and text_width(shown) > room:
        kept -= 1
        shown = f"{text[:kept]}…{text[-kept:]}"
    return shown


def step_of_axis(seconds: float, width: float) -> int:
    """The seconds between two marks, on an axis that shows so many in that width."""
    marks = width // 80
    return next((step for step in _STEPS if seconds / step <= marks), math.ceil(seconds / marks / 3600) * 3600)


def clock(seconds: int, hours: bool) -> str:
    sign = "-" if seconds < 0 else ""
    minutes, seconds = divmod(abs(seconds), 60)
    return sign + (f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}")
