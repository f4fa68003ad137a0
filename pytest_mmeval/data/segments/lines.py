"""NIST's formats, which have a line for each stretch of a recording: RTTM, STM and UEM. Each raises SetupError."""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pytest_mmeval.data.excerpt import seconds_in
from pytest_mmeval.errors import SetupError
from pytest_mmeval.segment import Segment
from pytest_mmeval.text import one_line

# The types of RTTM that describe a speaker, or mark words, noises and sentences. They say nothing of who speaks when.
_NO_TURNS = re.compile("SPKR-INFO|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P|SEGMENT|NO_RT_METADATA")
RTTM_TURN = re.compile(r"^[ \t]*SPEAKER([ \t]+\S+){4}[ \t]+<NA>", re.I | re.M)
_NUMBER = re.compile(r"[\d.,]+")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
# The subsets that a segment of STM belongs to, such as <o,f0,female>, may stand before its words.
_SUBSETS = re.compile(r"^<[^<>\s]*>(\s+|$)")
_ALTERNATIVES = re.compile(r"\{[^{}/]*/[^{}]*\}")


class Line(NamedTuple):
    number: int
    recording: str
    # As the file spells it.
    channel: str
    # None where the line only names its recording.
    segment: Segment | None


def rttm_lines(text: str, name: str) -> list[Line]:
    """SPEAKER, the recording, its channel, the start, the duration, two unused fields, the speaker, the confidence."""
    return _read(text, name, _rttm_segment, recording_at=1, times_at=3)


def stm_lines(text: str, name: str) -> list[Line]:
    """The recording, its channel, the speaker, the start, the end and the words."""
    return _read(text, name, _stm_segment, recording_at=0, times_at=3)


def uem_lines(text: str, name: str) -> list[Line]:
    """The recording, its channel, and the start and the end of a stretch that is scored."""
    return _read(text, name, _uem_segment, recording_at=0, times_at=2)


def check_has_no_choice(words: str, place: str) -> None:
    if choice := _ALTERNATIVES.search(words):
        raise SetupError(f"{place}: {one_line(choice[0], 40)} is a choice of words. Keep one of them.")


def filled_lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the fields of each line that is no comment."""
    # Files that were joined end to end may have a byte order mark at the start of any line.
    for number, line in enumerate(text.replace("\ufeff", "").split("\n"), 1):
        fields = line.split()
        if fields and fields[0] != "#" and not fields[0].startswith(";"):
            yield number, fields


def _read(
    text: str, name: str, segment_in: Callable[[list[str]], Segment | None], *, recording_at: int, times_at: int
) -> list[Line]:
    lines, times = [], []
    for number, fields in filled_lines(text):
        try:
            segment = segment_in(fields)
        except ValueError as error:
            raise SetupError(f"{name}, line {number}: {error}") from None
        lines.append(Line(number, fields[recording_at], fields[recording_at + 1], segment))
        times += [(number, time) for time in fields[times_at : times_at + 2]]
    _check_decimal_marks(times, name)
    return lines


def _check_decimal_marks(times: list[tuple[int, str]], name: str) -> None:
    with_commas = [(number, time) for number, time in times if "," in time]
    is_unclear = with_commas and all(_MAYBE_THOUSANDS.fullmatch(time) for _, time in with_commas)
    if is_unclear and any("." in time for _, time in times):
        number, time = with_commas[0]
        raise SetupError(
            f"{name}, line {number}: {time} may be {time.replace(',', '.')} or {time.replace(',', '')} seconds, as "
            "other times here have another decimal mark. Write it without a thousands separator."
        )


def _rttm_segment(fields: list[str]) -> Segment | None:
    kind = fields[0].upper()
    if _NO_TURNS.fullmatch(kind) and len(fields) > 2:
        return None
    if kind != "SPEAKER":
        raise ValueError(f"expected an RTTM row that begins with SPEAKER, and found {_shown(fields)}")
    if len(fields) < 8:
        raise ValueError(f"an RTTM row has at least 8 fields, and this has {len(fields)}")
    if _NUMBER.fullmatch(fields[5]):
        raise ValueError(f"expected <NA> after the duration in {_shown(fields)}. A recording's name can have no space.")
    start, duration = _seconds(fields[3]), _seconds(fields[4])
    # Some tools write a speaker's name with its spaces.
    last = max(8, len(fields) - 2)
    speaker = " ".join(field for field in fields[7:last] if field.upper() != "<NA>")
    return Segment(start, round(start + duration, 9), speaker, confidence=_confidence("".join(fields[last : last + 1])))


def _stm_segment(fields: list[str]) -> Segment:
    if len(fields) < 5:
        raise ValueError(f"expected a recording, a channel, a speaker, a start and an end in {_shown(fields)}")
    return Segment(*_stretch(fields[3], fields[4]), fields[2], text=_SUBSETS.sub("", " ".join(fields[5:])))


def _uem_segment(fields: list[str]) -> Segment:
    if len(fields) != 4:
        raise ValueError(f"expected a recording, a channel, a start and an end, as in a UEM, in {_shown(fields)}")
    return Segment(*_stretch(fields[2], fields[3]))


def _stretch(first: str, second: str) -> tuple[float, float]:
    start, end = _seconds(first), _seconds(second)
    if end < start:
        raise ValueError(f"the segment ends at {end:g} s, before its start at {start:g} s")
    return start, end


def _seconds(field: str) -> float:
    # Rounding a tiny negative number writes -0.000.
    return 0.0 if field.startswith("-0") and not field.strip("-0.") else seconds_in(field) or 0.0


def _confidence(field: str) -> float | None:
    try:
        number = float(field.replace(",", ".").removesuffix("%"))
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    return round(number / 100, 9) if field.endswith("%") else number


def _shown(fields: list[str]) -> str:
    return repr(one_line(" ".join(fields), 60))
