"""What the rows of a table and the headers of their files tell about the recordings that they name."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.video import Video

from .media_cells import pieces
from .rows import Row, as_text
from .source import Source

_T = TypeVar("_T")
_MOST_FILES = 20


def sharing_a_recording(benchmark: Benchmark, rows: Sequence[Row], alike_in: Sequence[str] = ()) -> list[list[Row]]:
    """The groups of rows that name the same files, and agree in these columns. Embedded clips are each row's own."""
    groups = defaultdict(list)
    for row in rows:
        cells = [piece.cell for piece in pieces(row.fields, benchmark.recording_columns)]
        if cells and all(isinstance(cell, str | Path) for cell in cells):
            groups[*map(str, cells), *(as_text(row.fields.get(name)) for name in alike_in)].append(row)
    return [group for group in groups.values() if len(group) > 1]


def measured(
    benchmark: Benchmark, source: Source, rows: Sequence[Row], measure: Callable[[Any], _T]
) -> Iterator[tuple[Row, _T]]:
    """Some rows from all over the table, each with a fact about its recording, if that is at hand and readable."""
    for row in rows[:: max(1, len(rows) // _MOST_FILES)]:
        for piece in pieces(row.fields, benchmark.recording_columns)[:1]:
            with contextlib.suppress(SampleError, OSError, StopIteration):
                file = source.locate(piece.cell)
                if isinstance(file, Path) and file.is_file():
                    yield row, measure(Audio(file) if "audio" in benchmark.media_columns else Video(file))


def is_at_hand(benchmark: Benchmark, source: Source, row: Row) -> bool:
    return any(measured(benchmark, source, [row], lambda audio: True))
