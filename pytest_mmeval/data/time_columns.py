"""Finds the columns that say which stretch of its recording a row means."""

import contextlib
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError

from .excerpt import TimeRange, seconds_in, span_of
from .media_cells import pieces
from .rows import Fields, Row, as_text, fold
from .source import Source

TIME_COLUMNS = ("start", "offset", "end", "duration")
# Sets of clips that are cut already keep such columns as a record. They count only where rows share a recording.
_OTHER_START = re.compile(r"(?:(?:seg(?:ment)?|clip|t|time)_?)?(?:start|begin|onset|offset|from)(?:_?time|_.*)?")
_IN_SECONDS = re.compile(r"(?:start|begin)(_?time|_s|_sec|_seconds|_\(s\))?")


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
    return "audio" in benchmark.media_columns and not benchmark.start and not benchmark.end


def unclaimed_times(
    benchmark: Benchmark, source: Source, rows: Sequence[Row], present: Collection[str]
) -> dict[str, str]:
    """Columns that look like the starts of stretches and cut nothing, each with what is wrong if no body reads it."""
    if not _leaves_times_undeclared(benchmark) or takes_times_from_data(benchmark) or _layout_cuts(source):
        return {}
    return {
        start: (
            f"{row.place}: rows share a recording and differ in {start!r}, which {benchmark.name} never read, so each "
            f"got the whole recording. To cut it, declare start={start!r} and end= in @benchmark. To send it whole, "
            f"declare other_columns=[{start!r}]."
        )
        for start, row in _differing_starts(benchmark, rows, present)
    }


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
        if (seconds := _IN_SECONDS.fullmatch(start)) and (end := f"end{seconds[1] or ''}") in present:
            return TimeColumns(start, end)
        raise SetupError(
            f"{row.place}: rows share a recording and differ in {start!r}, yet each would get the whole of it. "
            "To cut it, name two columns of seconds with --set column.start=THEIRS and --set column.end=THEIRS "
            f"(or column.duration). To send it whole, rename the column {start!r}."
        )
    return None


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
        for cell, _, _ in pieces(row.fields, benchmark.media_columns["audio"]):
            if isinstance(cell, str | Path) and first_starts.setdefault(str(cell), time) != time:
                return row
    return None


def _is_time(cell: object) -> bool:
    with contextlib.suppress(ValueError):
        return seconds_in(cell) is not None
    return False
