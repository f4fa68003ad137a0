"""Lists that people type, such as `[00:13:17.304] - [00:14:54.904] news`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from .reading import Reading, is_comment
from .times import CLOCK, NOT_FINITE, TIME, UNKNOWN, is_time

_VALUE = rf"(?:{TIME}|{NOT_FINITE}|{UNKNOWN})(?![^\W_]|[.:,]\d)"
_FROM = r"(?:(?:from|de|start|begin|d[ée]but|in)\s*[:=]?\s*)?"
_DASH = r"(?:[-‐‑–—−=]+>?|[→➔⟶~/|;,>]|\.{2,3}|…|to|until|à|au|bis)"
_TO = rf"(?:\s*{_DASH}?\s*(?:end|stop|fin|out)\s*[:=]?\s*|\s*{_DASH}\s*|(?P<space>\s+|(?<=[\])])))"
_RANGE = rf"{_FROM}[\[(]?\s*~?(?P<start>{_VALUE})(?:\s*[\])])?{_TO}[\[(]?\s*~?(?P<end>{_VALUE})(?!-\d)(?:\s*[\])])?"
# A bullet, or a row's number. Without punctuation, only two clocks after it show that it is not a time.
_BULLET = (
    rf"(?:[-*•·–>]\s+|[•·]|#\d+[.:]?\s+|\d+\s*[.)]\s+|\d+\)|\d+:\s+"
    rf"|[\[(]?\d+[\])]?\s*[-–|]?\s*(?=(?<![\d])\[?{CLOCK}\]?\s*{_DASH}?\s*\[?{CLOCK}))"
)
_TIMES_FIRST = re.compile(rf"{_BULLET}?{_RANGE}(?P<after>.*)", re.I)
# Of `Top 50 - 1:00 - 2:00` the label is `Top 50`, so no time may follow the pair but in brackets.
_AFTER = rf"(?P<after>\s*(?:[\[(:|–-](?!\s*{_VALUE}\]?$).*)?)"
_NUMBER_THEN_CLOCKS = rf"\d+[\s(\[:–-]*[\s(\[]{CLOCK}\]?\s*{_DASH}?\s*\[?{CLOCK}"
_BEFORE = rf"(?P<before>.*?\S)(?:\s+|(?<=\D[:=])|(?=[\[(]))(?!{_NUMBER_THEN_CLOCKS})"
_LABEL_FIRST = re.compile(f"{_BEFORE}{_RANGE}{_AFTER}", re.I)
_NUMBERED_FIRST = re.compile(rf"(?P<before>[^\W\d]+ ?#? ?\d+) ?: {_RANGE}(?P<after>.*)", re.I)
_ONE_TIME = re.compile(rf"{_BULLET}?[\[(]?(?P<start>{TIME})(?![^\W_]|[.:,]\d)[\])]?(?P<after>.*)", re.I)
_DURATION = re.compile(rf"[\[(]\s*(?:(?:dur\w*|length)\s*[:=]?\s*{TIME}|{CLOCK}|[\d.,]+ ?s)\s*[\])]", re.I)
_TIME_OF_DAY = re.compile(r"\d\d?h(\d\d)?", re.I)
_NUMBERED = re.compile(r"\w+ ?#? ?\d+")
_RULE = re.compile(r"[\s\-=_*~+|:,;#]*")

Line = tuple[int, str]


class _TypedRow(NamedTuple):
    start: str
    end: str | None
    label: str
    times_first: bool
    # Words and numbers that may be a title's, such as `7h - 9h` or `Show 12-03`.
    doubtful: bool


def is_blank(text: str) -> bool:
    """Empty, a ruled line, or a spreadsheet's empty row."""
    return bool(_RULE.fullmatch(text.replace('"', "")))


def read_typed(lines: Sequence[Line], reading: Reading) -> None:
    """The shape of most rows decides what the other lines are."""
    rows = {number: _row(text) for number, text in lines}
    ranges = [row for row in rows.values() if row and row.end is not None]
    sure = [row for row in ranges if not row.doubtful]
    lone = sum(bool(row and row.end is None and not row.doubtful) for row in rows.values())
    times_first = 2 * sum(row.times_first for row in sure or ranges) >= len(sure or ranges)
    has_clocks = any(":" in row.start for row in rows.values() if row and not row.doubtful)
    are_markers = not sure and 2 * lone >= len(lines)
    for number, text in lines:
        row = rows[number]
        is_odd = row and row.doubtful and (has_clocks or row.end is None or row.times_first != times_first)
        if row is None or is_odd or (times_first and not row.times_first):
            reading.leave_out(number, text)
        elif ":" in (row.end or "") and re.fullmatch(r"\d+\.\d\d", row.start):
            reading.fail(
                number, f"{row.start} may be seconds, or {row.start.replace('.', ':')}. Write it like the end."
            )
        elif are_markers and row.end is None:
            reading.add(number, {"start": row.start, "label": row.label})
        else:
            reading.add(number, {"start": row.start, "label": row.label, "end": row.end or ""})


def read_stray(number: int, text: str, reading: Reading) -> None:
    """A line in a table that does not fit its columns."""
    if (row := _row(text)) and row.times_first and not row.doubtful:
        reading.add(number, {"start": row.start, "end": row.end or "", "label": row.label})
    else:
        reading.leave_out(number, text)


def _row(text: str) -> _TypedRow | None:
    text = " ".join(text.replace("**", "").replace("\u200b", "").split())
    if is_comment(text):
        return None
    # A spreadsheet saves a line of text as one cell.
    if cell := re.fullmatch(r'"((?:[^"]|"")*)"[,;]*', text):
        text = cell[1].replace('""', '"')
    if (found := _TIMES_FIRST.fullmatch(text)) and _is_range(found):
        whole = found["space"] is not None and found["start"].isdigit() and found["end"].isdigit()
        doubtful = whole or all(_TIME_OF_DAY.fullmatch(found[name]) for name in ("start", "end"))
        return _TypedRow(found["start"], found["end"], _label(found["after"]), True, doubtful)
    if len(text) < 300 and (found := _NUMBERED_FIRST.fullmatch(text) or _LABEL_FIRST.fullmatch(text)):
        before, after = _label(found["before"]), _label(found["after"])
        label = after if after and _NUMBERED.fullmatch(before) else before
        doubtful = all(found[name].isdigit() or _TIME_OF_DAY.fullmatch(found[name]) for name in ("start", "end"))
        return _TypedRow(found["start"], found["end"], label, False, doubtful)
    if found := _ONE_TIME.fullmatch(text):
        is_open = re.fullmatch(rf"\s*{_DASH}\s*(?:\[\s*\].*)?", found["after"])
        doubtful = bool(found["after"]) and (found["start"].isdigit() or not is_time(found["start"]))
        doubtful = doubtful or bool(_TIME_OF_DAY.fullmatch(found["start"]))
        return _TypedRow(found["start"], "" if is_open else None, _label(found["after"].strip("[] -")), True, doubtful)
    return None


def _is_range(found: re.Match[str]) -> bool:
    """In `12:40 - 80 seconds` and `12:40 7h30 news`, the second number begins the label.

    In `12:40 (3:15) news`, it is not an end either.
    """
    start, end = found["start"], found["end"]
    opens_label = ":" in start and ":" not in end and end[0].isdigit() and (" " in end or found["after"].strip())
    is_aside = re.fullmatch(r"\s+\(", found.string[found.end("start") : found.start("end")])
    return not opens_label and not is_aside


def _label(text: str) -> str:
    label = _DURATION.sub("", text).strip(" :|,;=>→–—-*•")
    wrapped = re.fullmatch(r'"([^"]*)"|\(([^()]*)\)|\[([^\[\]]*)\]', label)
    return wrapped[wrapped.lastindex or 0] if wrapped else label
