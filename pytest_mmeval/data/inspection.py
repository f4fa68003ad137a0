"""Reads all the cells and media of a split, to say what it holds and what is wrong with it."""

import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.image import Image
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.media.transforms import Edited
from pytest_mmeval.text import count, listing

from .cache import ShowProgress
from .columns import known_columns, missing_column
from .dataset import Dataset, SampleRow
from .progress import with_progress
from .rows import FaultyCell, fold
from .sample import Sample, Variant, media_of
from .text_cells import QUESTION_COLUMNS


class Inspected(NamedTuple):
    """A piece of media that could be read. `facts` is what its kind found."""

    kind: str
    format: str
    facts: Any


@dataclass
class MediaInventory:
    readable: list[Inspected] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def summary(self, kind: str) -> str:
        pieces = [each for each in self.readable if each.kind == kind]
        if not pieces:
            return "none that can be read" if self.problems else "none"
        by_format = Counter(each.format for each in pieces)
        formats = ", ".join(f"{number:,} {format}" for format, number in by_format.most_common())
        return KINDS[kind].summarise([each.facts for each in pieces], count(len(pieces), KINDS[kind].noun), formats)


def inspect_media(dataset: Dataset, show: ShowProgress) -> MediaInventory:
    benchmark = dataset.benchmark
    if not benchmark.media_columns or not dataset.rows:
        return MediaInventory()
    if not any(dataset.pieces(row, kind) for row in dataset.rows for kind in benchmark.media_columns):
        return MediaInventory(problems=_problems_without_media(dataset))
    inventory = MediaInventory(notes=_notes_on_mixed_rows(dataset))
    variant = Variant(dataset, benchmark.modes[0], {}, None, 0)
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        inspected = pool.map(lambda row: _inspect_row(variant, row), dataset.sample_rows)
        for found in with_progress(inspected, len(dataset.rows), benchmark.name, "row", show):
            inventory.readable += found.readable
            inventory.problems += found.problems
    finally:
        pool.shutdown(cancel_futures=True)
    return inventory


def unusable_cells(dataset: Dataset) -> Iterator[str]:
    """Each cell that would be an error to a body which reads it."""
    variant = Variant(dataset, dataset.benchmark.modes[0], {}, None, 0)
    question = next((name for name in QUESTION_COLUMNS if name in dataset.columns), None)
    # An alias has the same cell, and its fault is named once.
    copies = (dataset.answer_columns - {*map(fold, dataset.benchmark.answer)}) | ({*QUESTION_COLUMNS} - {question})
    known = {*known_columns(dataset.benchmark), *QUESTION_COLUMNS}
    reads_only_known = dataset.benchmark.other_columns is not None
    for row in dataset.sample_rows:
        sample = Sample(variant, row)
        if question and row.fields.get(question) is None:
            yield f"{row.place}: it has no {question!r}"
        for column in (column for column in sample if column not in copies):
            if reads_only_known and column not in known and isinstance(row.fields[column], FaultyCell):
                continue
            try:
                sample[column]
            except SampleError as error:
                yield str(error)


def listed_transcripts(dataset: Dataset) -> Iterator[str]:
    """An error rate is against one reference. A benchmark that leaves its columns undeclared may choose one."""
    benchmark = dataset.benchmark
    if benchmark.other_columns is None or {"wer", "cer"}.isdisjoint(benchmark.metrics) or len(benchmark.answer) != 1:
        return
    variant, column = Variant(dataset, benchmark.modes[0], {}, None, 0), benchmark.answer[0]
    for row in dataset.sample_rows:
        with contextlib.suppress(SampleError):
            if isinstance(Sample(variant, row).get(column), list):
                yield f"{row.place}: the {column!r} is a list, and a transcript is scored against one text. Keep one."


def _problems_without_media(dataset: Dataset) -> list[str]:
    """Of a split in which no row has any media. That is no fault where transcripts stand in for clips."""
    if dataset.benchmark.media_is_optional:
        return []
    kind, columns = next(iter(dataset.benchmark.media_columns.items()))
    bare = [row for row in dataset.sample_rows if dataset.transcript(row.fields) is None]
    if len(bare) < len(dataset.rows):
        return [f"{row.place}: it has no {kind} and no transcript" for row in bare]
    others = {name: None for name in dataset.columns if name != fold(columns[0])}
    advice = dataset.source.layout.advice_on_media or missing_column(columns[0], dataset.source.name, others)
    return [f"no row has {kind}: {advice}"]


def _notes_on_mixed_rows(dataset: Dataset) -> list[str]:
    """Names the rows that have one of the declared kinds of media and lack another."""
    kinds = dataset.benchmark.media_columns
    ids_by_lack: dict[str, list[str]] = defaultdict(list)
    for row in dataset.sample_rows:
        present = [kind for kind in kinds if dataset.pieces(row.fields, kind)]
        absent = [kind for kind in kinds if kind not in present]
        if present and absent:
            ids_by_lack[f"{' and '.join(present)} but no {' or '.join(absent)}"].append(row.id)
    return [f"{count(len(ids), 'row')} with {lack}: {listing(ids)}" for lack, ids in ids_by_lack.items()]


def _inspect_row(variant: Variant, row: SampleRow) -> MediaInventory:
    found, dataset = MediaInventory(), variant.dataset
    pieces = media_of(Sample(variant, row))
    if not pieces and dataset.transcript(row.fields) is None:
        found.problems.append(f"{row.place}: it has no {' and no '.join(dataset.benchmark.media_columns)}")
    for media in pieces:
        try:
            facts = media.inspect()
            found.readable.append(Inspected(media.kind, _stored_format(media), facts))
        except SampleError as error:
            problem = str(error)
            found.problems.append(problem if problem.startswith(row.place) else f"{row.place}: {problem}")
    return found


def _stored_format(media: Media) -> str:
    """For a cut or a page, that of the file which it is from."""
    if isinstance(media, Image) and media.page and isinstance(media.source, Edited):
        return f"from {_stored_format(media.source.original)}"
    return _stored_format(media.source.original) if isinstance(media.source, Edited) else media.format
