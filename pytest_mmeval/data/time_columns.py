"""Finds the columns that say which stretch of its recording a row means."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError

from .channel_column import layout_chooses_channels
from .excerpt import TimeRange, seconds_in, seconds_or_none, span_of
from .media_cells import pieces
from .recording_facts import is_at_hand, measured
from .rows import Fields, Row, as_text, fold
from .shared_recordings import conflicts
from .source import Source

TIME_COLUMNS = ("start", "offset", "end", "duration")
# Sets of clips that are cut already keep such columns as a record. They count only where rows share a recording, or
# the files are longer than their stretches.
_OTHER_START = re.compile(
    r"(?:(?:seg(?:ment)?|clip|t|time)_?)?(?:start|begin|onset|offset|from)(?:time|m?s|m?secs?|seconds|[\W_].*)?|stime|tmin"
)
_IN_SECONDS = re.compile(r"(?:start|begin)(?:[\W_]*time)?(?:[\W_]*(?:s|secs?|seconds)[)\]]?)?|stime|tmin")
_IN_MILLISECONDS = re.compile(r".*(?:ms|msecs?|millis\w*)[)\]]?")
_ENDS = [
    *((start, end) for start in ("start", "begin") for end in ("end", "stop")),
    ("onset", "offset"),
    ("from", "to"),
    ("stime", "etime"),
    ("tmin", "tmax"),
]
# A clip that was cut beforehand may be this much longer or shorter than its row's times say.
PADDING_SECONDS = 0.5


class TimeColumns(NamedTuple):
    start: str | None
    end: str | None
    duration: str | None = None
    # The benchmark did not declare them, and no file has two stretches. So each file may be its stretch already.
    may_be_cut_already: bool = False

    @property
    def names(self) -> list[str]:
        return [name for name in (self.start, self.end, self.duration) if name]

    def span(self, fields: Fields) -> TimeRange | None:
        """Raises ValueError."""
        start, end = _time_in(fields, self.start), _time_in(fields, self.end)
        if end is None and (duration := _time_in(fields, self.duration)) is not None:
            end = round((start or 0) + duration, 6)
        return span_of(start, end)


def _time_in(fields: Fields, column: str | None) -> float | None:
    return seconds_in(fields.get(column)) if column else None


def takes_times_from_data(benchmark: Benchmark) -> bool:
    """Only where every column that the body reads is declared is it certain that the times are not the body's own."""
    return _leaves_times_undeclared(benchmark) and benchmark.other_columns is not None


def _leaves_times_undeclared(benchmark: Benchmark) -> bool:
    return bool(benchmark.recording_columns) and not benchmark.start and not benchmark.end


def unclaimed_times(
    benchmark: Benchmark, source: Source, rows: Sequence[Row], present: Collection[str], answers: Collection[str]
) -> dict[str, str]:
    """Columns that look like the starts of stretches and cut nothing, each with what is wrong if no body reads it."""
    if not _leaves_times_undeclared(benchmark) or takes_times_from_data(benchmark) or _layout_cuts(source):
        return {}
    starts = dict(_differing_starts(benchmark, rows, present))
    for conflict in () if starts else conflicts(benchmark, rows, answers, ()):
        # Any other difference may be what the body asks about.
        if not conflict.others and (pair := conflict.start_and_end):
            starts = {pair[0]: conflict.second}
            break
    return {
        start: (
            f"{row.place}: rows share a recording and differ in {start!r}, which {benchmark.name} never read, so each "
            f"got the whole recording. To cut it, declare start={start!r} and end= in @benchmark. To send it whole, "
            f"declare other_columns=[{start!r}]."
        )
        for start, row in starts.items()
    }


def check_whole_recordings(
    benchmark: Benchmark, source: Source, answers: Collection[str], in_use: Collection[str]
) -> list[str]:
    """For data that nothing cuts. Refuses rows that must mean parts of one recording, and notes those that may."""
    if not takes_times_from_data(benchmark) or _layout_cuts(source) or layout_chooses_channels(source):
        return []
    read = {fold(name) for name in benchmark.other_columns or ()}
    notes: list[str] = []
    for conflict in conflicts(benchmark, source.rows, answers, in_use):
        row, pair = conflict.second, conflict.start_and_end
        is_same_question = read.isdisjoint(conflict.others)
        # Beside a file of answers, the rows may all name one recording that is not there.
        if not (pair or is_same_question) or (notes and not conflict.times) or not is_at_hand(benchmark, source, row):
            continue
        if conflict.times:
            start, end = pair or (conflict.times[0], None)
            raise _uncut(row, f"rows share a recording and differ in their answer and in {start!r}", start, end)
        places = " and ".join(each.place.rpartition(", ")[2] for each in (conflict.first, row))
        notes.append(f"{benchmark.name}: rows expect different answers for the whole of one recording, as {places} do.")
    return notes


def _uncut(row: Row, finding: str, start: str, end: str | None) -> SetupError:
    if end:
        mapping = f"if {start!r} and {end!r} are in seconds, pass {_mapping('start', start)} {_mapping('end', end)}"
    else:
        mapping = (
            "name two columns of seconds with --set column.start=THEIRS and --set column.end=THEIRS "
            "(or column.duration)"
        )
    return SetupError(
        f"{row.place}: {finding}, yet each would get its whole recording. To cut it, {mapping}. "
        f"To send it whole, take the times out of the table."
    )


def _mapping(ours: str, theirs: str) -> str:
    return f"--set {shlex.quote(f'column.{ours}={theirs}')}"


def find_time_columns(
    benchmark: Benchmark, source: Source, present: Collection[str], mapped: Collection[str]
) -> TimeColumns | None:
    """The declared ones, or else those that the data has by name or by `--set`."""
    if not takes_times_from_data(benchmark):
        return TimeColumns(benchmark.start, benchmark.end) if benchmark.start or benchmark.end else None
    is_mapped = any(name in mapped for name in ("start", "offset", "end"))
    start = _start_column(present, mapped)
    end, duration = (name if name in present else None for name in ("end", "duration"))
    if "duration" in mapped and "end" not in mapped:
        end = None
    if not is_mapped and _layout_cuts(source):
        return None
    if is_mapped or (start and (end or duration)):
        if _is_benchmarks_own(benchmark, start or "end"):
            return None
        is_shared = _second_stretch(benchmark, source.rows, start or "end") is not None
        if is_mapped or is_shared or any(_is_time(row.fields.get(start or "end")) for row in source.rows):
            return TimeColumns(start, end, duration, may_be_cut_already=not is_shared)
        return None
    return _under_other_names(benchmark, source, present)


def _start_column(present: Collection[str], mapped: Collection[str]) -> str | None:
    # Beside an onset, the offset is where a sound ends.
    usual = ("start",) if "onset" in present else ("start", "offset")
    found = [name for name in ("start", "offset") if name in mapped] or [name for name in usual if name in present]
    return found[0] if found else None


def _under_other_names(benchmark: Benchmark, source: Source, present: Collection[str]) -> TimeColumns | None:
    for start, row in _differing_starts(benchmark, source.rows, present):
        end = _end_for(start, present)
        if end and _IN_SECONDS.fullmatch(start):
            return TimeColumns(start, end)
        raise _uncut(row, f"rows share a recording and differ in {start!r}", start, end)
    for start in filter(_OTHER_START.fullmatch, present):
        end = _end_for(start, present)
        longer = _longer_file(benchmark, source, start, end) if end else None
        if longer is None or _is_benchmarks_own(benchmark, start):
            continue
        if _IN_SECONDS.fullmatch(start):
            return TimeColumns(start, end, may_be_cut_already=True)
        raise _uncut(longer, f"the recordings are longer than the stretches that begin at {start!r}", start, end)
    return None


def _end_for(start: str, present: Collection[str]) -> str | None:
    ends = (start.replace(word, opposite) for word, opposite in _ENDS if word in start)
    return next((end for end in ends if end in present), None)


def _longer_file(benchmark: Benchmark, source: Source, start: str, end: str) -> Row | None:
    """A row whose file holds its stretch and more, if that is usual. A set of clips may have the odd one too."""
    scale = 1000 if _IN_MILLISECONDS.fullmatch(start) else 1
    longer, others = [], 0
    for row, seconds in measured(benchmark, source, source.rows, lambda audio: audio.seconds):
        begins, ends = (seconds_or_none(row.fields.get(name)) for name in (start, end))
        if begins is None or ends is None or ends <= begins:
            continue
        if ends / scale <= seconds + PADDING_SECONDS and (ends - begins) / scale < seconds - PADDING_SECONDS:
            longer.append(row)
        else:
            others += 1
    return longer[0] if 3 * len(longer) > others else None


def _differing_starts(benchmark: Benchmark, rows: Sequence[Row], present: Collection[str]) -> Iterator[tuple[str, Row]]:
    """Each column of starts in which two rows of one recording differ, with the second of those rows."""
    for start in filter(_OTHER_START.fullmatch, present):
        row = _second_stretch(benchmark, rows, start)
        if row and _is_time(row.fields.get(start)) and not _is_benchmarks_own(benchmark, start):
            yield start, row


def _is_benchmarks_own(benchmark: Benchmark, column: str) -> bool:
    """A benchmark that asks when something happens has times in its rows too, and needs the whole recording."""
    return column in map(fold, benchmark.declared_columns)


def _layout_cuts(source: Source) -> bool:
    try:
        return source.layout.span is not None and any(source.layout.span(row.fields) for row in source.rows)
    except ValueError:
        return True


def _second_stretch(benchmark: Benchmark, rows: Sequence[Row], start: str) -> Row | None:
    """The first row that names the file of an earlier one, with another start. Embedded clips are each row's own."""
    first_starts: dict[str, str] = {}
    for row in rows:
        time = as_text(row.fields.get(start))
        for cell, _, _ in pieces(row.fields, benchmark.recording_columns):
            if isinstance(cell, str | Path) and first_starts.setdefault(str(cell), time) != time:
                return row
    return None


def _is_time(cell: object) -> bool:
    return seconds_or_none(cell) is not None
