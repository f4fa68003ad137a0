"""Draws the rows that a sample shows its model as examples."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest, file_digest, rank
from pytest_mmeval.text import words

from .cache import replace_stored
from .dataset import Dataset, SampleRow
from .rows import as_text, fold


def candidates(pool: Dataset, dataset: Dataset, row: SampleRow, seed: int) -> Iterator[SampleRow]:
    """The pool's rows in an order of this row's own, without the row itself under whatever id."""
    generator = random.Random(rank(seed, "examples", dataset.split, row.id))
    # This is a Fisher-Yates shuffle that stores only its swaps, so a few draws from a large pool cost little.
    moved: dict[int, int] = {}
    for left in range(len(pool.sample_rows), 0, -1):
        drawn = generator.randrange(left)
        candidate = pool.sample_rows[moved.get(drawn, drawn)]
        moved[drawn] = moved.get(left - 1, left - 1)
        if not (_asks_alike(candidate, row, dataset) and _media(pool, candidate) == _media(dataset, row)):
            yield candidate


def _asks_alike(candidate: SampleRow, row: SampleRow, dataset: Dataset) -> bool:
    """Whether the candidate may be the row's question again, even with its answer worded otherwise.

    Only `columns=` says which cells make the question. Without it, the media stands for the question, and in a row
    without media the longest text does.
    """
    benchmark = dataset.benchmark
    media = {fold(column) for column in benchmark.all_media_columns}
    no_question = {*map(fold, (benchmark.id, *benchmark.answer)), *dataset.answer_columns, *media}

    def text(row: SampleRow, column: str) -> str:
        return words(as_text(replace_stored(row.fields.get(column), lambda each: each.path.name)))

    def agree(columns: Iterable[str]) -> bool:
        return all(text(candidate, column) == text(row, column) for column in columns if column in candidate.fields)

    if candidate.id == row.id and agree(column for column in map(fold, benchmark.answer) if column in row.fields):
        return True
    if benchmark.columns:
        return agree({*map(fold, benchmark.columns)} - no_question)
    if any(dataset.pieces(row.fields, medium) for medium in benchmark.media_columns):
        return True
    others = [column for column in row.fields if column not in {*no_question, *map(fold, benchmark.tags)}]
    if not others:
        return True
    longest = max(reversed(others), key=lambda column: len(text(row, column)))
    return agree([longest])


def _media(dataset: Dataset, row: SampleRow) -> list[object]:
    """What identifies a row's media. That is its content, since each split may have its own copy of a file."""
    found: list[object] = [row.span, row.channels]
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
