"""Draws the rows that a sample shows its model as examples."""

import random
from collections.abc import Iterator
from pathlib import Path

from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest, file_digest, rank

from .cache import replace_stored
from .dataset import Dataset, SampleRow
from .rows import fold


def candidates(pool: Dataset, dataset: Dataset, row: SampleRow, seed: int) -> Iterator[SampleRow]:
    """The pool's rows in an order of this row's own, without the row itself under whatever id."""
    generator = random.Random(rank(seed, "examples", dataset.split, row.id))
    # A shuffle that costs only as much as is taken from it.
    moved: dict[int, int] = {}
    for left in range(len(pool.sample_rows), 0, -1):
        drawn = generator.randrange(left)
        candidate = pool.sample_rows[moved.get(drawn, drawn)]
        moved[drawn] = moved.get(left - 1, left - 1)
        if not (_reads_alike(candidate, row, dataset) and _media(pool, candidate) == _media(dataset, row)):
            yield candidate


def _reads_alike(one: SampleRow, other: SampleRow, dataset: Dataset) -> bool:
    """Whether they agree in the columns that make the question and its answer. Under one id, the answer is enough."""
    benchmark = dataset.benchmark
    labels = {*map(fold, (benchmark.id, "split", *benchmark.tags, *benchmark.audio, *benchmark.image))}
    if one.id == other.id:
        columns = {*map(fold, benchmark.answer)}
    else:
        columns = {*map(fold, benchmark.columns + benchmark.answer)} if benchmark.columns else set(one.fields) - labels

    def cell(row: SampleRow, column: str) -> object:
        return replace_stored(row.fields[column], lambda each: each.path.name)

    shared = (column for column in columns if column in one.fields and column in other.fields)
    return all(cell(one, column) == cell(other, column) for column in shared)


def _media(dataset: Dataset, row: SampleRow) -> list[object]:
    """By content, since each split may have its own copy of a file."""
    found: list[object] = [row.span]
    for medium in dataset.benchmark.media_columns:
        for piece in dataset.pieces(row.fields, medium):
            try:
                source = dataset.source.locate(piece.cell)
                if isinstance(source, Path) and source.is_file():
                    found.append(file_digest(source))
                else:
                    found.append(digest(source) if isinstance(source, bytes) else source)
            except (SampleError, OSError):
                found.append(piece.cell)
    return found
