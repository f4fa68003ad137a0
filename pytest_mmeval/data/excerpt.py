"""Reads which part of its file a row's clip is: when it starts and ends, and on which channels."""

import re
from typing import Any, NamedTuple

from pytest_mmeval.media.audio.channels import Channels
from pytest_mmeval.text import one_line

from .rows import as_text

_TIME = re.compile(r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d+(?:[.,]\d*)?(?:e[-+]?\d{1,2})?|\.\d+)", re.I)
_UNIT = re.compile(r"(?<=\d) ?(?:(ms)|s|secs?|seconds?)\Z", re.I)
_CHANNEL = re.compile(r"[0-9]{1,4}(\.0)?")


class TimeRange(NamedTuple):
    """Seconds from the start of a file. Without an end, it runs to the file's."""

    start: float
    end: float | None

    def __str__(self) -> str:
        """As it stands in the id of a sample."""
        end = "" if self.end is None else f"{self.end:.10g}"
        return f"{self.start:.10g}-{end}"


def seconds_in(cell: Any) -> float | None:
    """A number of seconds, or a time such as 1:02:03.5, 2s or 40ms. None for an empty cell. Raises ValueError."""
    if not (text := as_text(cell)):
        return None
    unit = _UNIT.search(text[-40:])
    if len(text) > 40 or not (time := _TIME.fullmatch(text[: unit.start()] if unit else text)):
        raise ValueError(f"expected seconds or a time such as 1:02.5, and found {one_line(text, 40)!r}")
    hours, minutes, seconds = time.groups(default="0")
    scale = 1000 if unit and unit[1] else 1
    return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".")) / scale


def seconds_or_none(cell: Any) -> float | None:
    try:
        return seconds_in(cell)
    except ValueError:
        return None


def span_of(start: float | None, end: float | None) -> TimeRange | None:
    """None for a whole file. Raises ValueError."""
    if end is not None and end <= (start or 0):
        raise ValueError(f"the clip ends at {end:g} s, which is not after its start at {start or 0:g} s")
    return TimeRange(start or 0.0, end) if start or end else None


def channels_in(cell: Any) -> Channels | None:
    """A channel counted from 0, a list of them, or `average`. None for an empty cell. Raises ValueError."""
    if not (text := as_text(cell)):
        return None
    if text == "average":
        return Channels("average")
    # A list reads the same whether the cell holds it or, as in a CSV, its text.
    numbers = [each.strip() for each in text.removeprefix("[").removesuffix("]").split(",")]
    if not all(map(_CHANNEL.fullmatch, numbers)):
        raise ValueError(f"expected a channel's number from 0 up, and found {one_line(text, 40)!r}")
    return Channels(tuple(int(float(number)) for number in numbers))
