"""MeetEval's SegLST: an object for each segment, with `session_id`, `speaker`, `start_time`, `end_time` and `words`."""

from collections.abc import Sequence
from pathlib import Path

from pytest_mmeval.data.rows import Row, as_text, raising_faults
from pytest_mmeval.data.tables.json_rows import read_json_rows
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.segment import Segment

from .values import segment_in, states_times, transcript_in

RECORDING = "session_id"


def is_seglst(rows: Sequence[Row]) -> bool:
    first = rows[0].fields if rows else {}
    return RECORDING in first and "speaker" in first and ("words" in first or "start_time" in first)


def read_seglst(text: str, name: str, unnamed: str) -> dict[str, list[Segment]]:
    """Segments that name no recording are of the one called `unnamed`. Raises SetupError."""
    rows = read_json_rows(text, Path(name))
    if len(rows) == 1 and "segments" in rows[0].fields:
        try:
            return {unnamed: list(transcript_in(rows[0].fields).segments)}
        except ValueError as error:
            raise SetupError(f"{name}: {error}") from None
    return segments_by_recording(rows, unnamed) or {unnamed: []}


def segments_by_recording(rows: Sequence[Row], unnamed: str) -> dict[str, list[Segment]]:
    """Raises SetupError."""
    found: dict[str, list[Segment]] = {}
    is_timed: dict[str, bool] = {}
    are_named = any(RECORDING in row.fields for row in rows)
    have_speakers = any(as_text(row.fields.get("speaker")) for row in rows)
    for row in rows:
        fields = raising_faults(row.fields)
        try:
            recording = as_text(fields.get(RECORDING)) if are_named else unnamed
            if not recording:
                raise ValueError(f"the {RECORDING!r} is missing")
            segment = segment_in(fields)
            if segment.start < 0:
                raise ValueError(f"the start ({segment.start:g} s) is before the recording begins")
            if are_named and have_speakers and not segment.label and (segment.text or segment.end > segment.start):
                raise ValueError("the 'speaker' is missing")
            if is_timed.setdefault(recording, states_times(fields)) != states_times(fields):
                raise ValueError(f"only some segments of {recording!r} have times. Give them to all, or to none.")
        except (ValueError, SampleError) as error:
            raise SetupError(f"{row.place}: {error}") from None
        found.setdefault(recording, []).append(segment)
    return found
