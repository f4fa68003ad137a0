"""Collects a file's segments, and accounts for every row that gives none."""

import re
from collections.abc import Mapping, Sequence
from typing import NoReturn

from pytest_mmeval import SampleError, Segment

from ..labels import AUDIO_NAME
from .columns import Column
from .times import bare, has_times, is_time, is_unknown, seconds

_TIMES = ("start", "end", "duration", "detected_at")
_COMMENT = re.compile(r"#(?!\d)|//|;")
_DECIMAL = re.compile(r"\d+([.,])\d+")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def is_comment(text: str) -> bool:
    return bool(_COMMENT.match(text.lstrip()))


class Reading:
    def __init__(self, name: str) -> None:
        self.name = name
        self._recordings: dict[str, list[Segment]] = {}
        # The recordings that are listed as having no segments, as DCASE does with a row of a file's name alone.
        self.listed_as_empty: set[str] = set()
        # Whether the labels are speakers, by the format or by the name of their column.
        self.names_speakers = False
        # A note changes no figure. A doubt is a guess, or a row that may be a segment and was left out.
        self.notes: list[str] = []
        self.doubts: list[str] = []
        # Each decimal mark that is in use beyond doubt, and where each might group thousands instead.
        self._marks: set[str] = set()
        self._unclear_marks: dict[str, tuple[int, str]] = {}

    @property
    def segments(self) -> list[Segment]:
        return [segment for segments in self._recordings.values() for segment in segments]

    def by_recording(self) -> dict[str, list[Segment]]:
        """The segments under the name of the recording that their rows give, or else under an empty name."""
        return {name: segments for name, segments in self._recordings.items() if name or segments} or {"": []}

    def note(self, line: int, message: str) -> None:
        self.notes.append(f"{self.name}, line {line}: {message}")

    def doubt(self, line: int, problem: str, fix: str) -> None:
        self.doubts.append(f"{self.name}, line {line}: {problem}. {fix}.")

    def fail(self, line: int, message: str) -> NoReturn:
        raise SampleError(f"{self.name}, line {line}: {message}") from None

    def leave_out(self, line: int, text: str, *, may_be_row: bool | None = None) -> None:
        """A line that gives no segment. Unless its format tells, it may be a row if it has times and is no comment."""
        if may_be_row is None:
            may_be_row = has_times(text) and not is_comment(text)
        if may_be_row:
            fix = "Write it like the other rows, or put # before it"
            self.doubt(line, f"left out {_quoted(text)}, which may be a segment", fix)
        else:
            self.note(line, f"left out as a note: {_quoted(text)}")

    def add_cells(self, line: int, cells: Sequence[str], columns: Mapping[str, Column]) -> None:
        row = {role: cells[at] if at < len(cells) else "" for role, (at, *_) in columns.items()}
        self.names_speakers |= "label" in columns and columns["label"].is_speaker
        units = {}
        for role, (_, unit, _) in columns.items():
            if unit is None and role in _TIMES:
                self.fail(line, f"the {role} counts samples or frames, at an unknown rate. Give seconds.")
            units[role] = unit or 1
        if not columns.keys() & {"end", "duration"} and not self._recordings:
            named = {column.position for column in columns.values()}
            if any(is_time(cell) for at, cell in enumerate(cells) if at not in named):
                problem = "read the rows as start markers, as none of their numbers is named end or duration"
                self.doubt(line, problem, "Name one so, or remove the other numbers")
        self.add(line, row, units)

    def add(self, line: int, row: Mapping[str, str], units: Mapping[str, float] | None = None) -> None:
        """A row with neither an `end` nor a `duration` key is a start marker, which has no length."""
        recording = _recording_in(row.get("recording", ""))
        segments = self._recordings.setdefault(recording, [])
        label = " ".join(row.get("label", "").split())
        if recording and not any(cell.strip() for role, cell in row.items() if role != "recording"):
            self.listed_as_empty.add(recording)
            return
        times = {}
        for role in _TIMES:
            if role in row and not is_unknown(row[role]) and not (role == "duration" and "end" in times):
                times[role] = self._seconds(line, role, row[role], (units or {}).get(role, 1))
        start = times.get("start")
        if start is not None and "end" not in times and ("duration" in times or not row.keys() & {"end", "duration"}):
            times["end"] = round(start + times.get("duration", 0), 9)
        if start is None or "end" not in times:
            unknown = "start" if start is None else "end"
            problem = f"left out {_quoted(label) if label else 'a row'}, as its {unknown} is unknown"
            self.doubt(line, problem, f"Give its {unknown}, or remove the row")
            return
        if start < 0:
            self.fail(line, f"the start ({start:g} s) is before the recording begins")
        try:
            confidence = self._confidence(line, row.get("confidence", ""))
            segments.append(Segment(start, times["end"], label, times.get("detected_at"), confidence))
        except ValueError as error:
            self.fail(line, str(error))

    def add_turns(self, recording: str, turns: Sequence[Segment]) -> None:
        """Speakers' turns that were read elsewhere."""
        self.names_speakers = True
        recording = _recording_in(recording)
        self._recordings.setdefault(recording, []).extend(turns)
        if not turns:
            self.listed_as_empty.add(recording)

    def check_decimal_marks(self) -> None:
        for mark, (line, text) in self._unclear_marks.items():
            if self._marks - {mark} and mark not in self._marks:
                self.fail(
                    line,
                    f"{text} may be {text.replace(',', '.')} or {text.replace(mark, '')} seconds, as other times "
                    "here have another decimal mark. Write it without a thousands separator.",
                )

    def _seconds(self, line: int, role: str, text: str, unit: float) -> float:
        if decimal := _DECIMAL.fullmatch(text) or _DECIMAL.fullmatch(bare(text)):
            if _MAYBE_THOUSANDS.fullmatch(decimal[0]):
                self._unclear_marks.setdefault(decimal[1], (line, decimal[0]))
            else:
                self._marks.add(decimal[1])
        try:
            return seconds(text, unit)
        except ValueError as error:
            self.fail(line, f"{role}: {error}")

    def _confidence(self, line: int, text: str) -> float | None:
        if is_unknown(text):
            return None
        try:
            number = float(bare(text).replace(",", ".").removesuffix("%"))
        except ValueError:
            # It counts only under min_confidence, which doubts a detection that has none.
            self.note(line, f"ignored the confidence {_quoted(text)}, which is not a number")
            return None
        return round(number / 100, 9) if "%" in text else number


def _recording_in(cell: str) -> str:
    return AUDIO_NAME.sub("", cell.strip().replace("\\", "/"))


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return repr(text if len(text) <= 70 else text[:69] + "…")
