"""Decodes all the media of a split, to say what it holds and what is wrong with it."""

import os
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.image import Image
from pytest_mmeval.text import count, listing

from .cache import ShowProgress
from .columns import missing_column
from .dataset import Dataset, SampleRow
from .excerpt import Excerpt
from .progress import with_progress
from .rows import fold
from .sample import Sample, Variant


@dataclass
class MediaInventory:
    # For `audio` and `image`, the readable pieces in each format.
    formats: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    seconds: list[float] = field(default_factory=list)
    rates: set[int] = field(default_factory=set)
    largest: tuple[int, int] = (0, 0)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Clip(NamedTuple):
    format: str
    seconds: float
    rate: int


class _Picture(NamedTuple):
    format: str
    size: tuple[int, int]


def inspect_media(dataset: Dataset, show: ShowProgress) -> MediaInventory:
    inventory, benchmark = MediaInventory(), dataset.benchmark
    media = list(benchmark.media_columns)
    if not any(dataset.pieces(row, medium) for row in dataset.rows for medium in media):
        column = next(iter(benchmark.audio + benchmark.image), None)
        # Transcripts can stand in for clips.
        if column and dataset.rows and not any(dataset.transcript(row) is not None for row in dataset.rows):
            others = {name: None for name in dataset.columns if name != fold(column)}
            inventory.problems.append(f"no row has {media[0]}: {missing_column(column, dataset.source.name, others)}")
        elif column:
            silent = (row for row in dataset.sample_rows if dataset.transcript(row.fields) is None)
            inventory.problems += [f"{row.place}: it has no {media[0]} and no transcript" for row in silent]
        return inventory
    variant = Variant(dataset, benchmark.modes[0], {}, None, 0)
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        inspected = pool.map(lambda row: _inspect_row(variant, row), dataset.sample_rows)
        for found in with_progress(inspected, len(dataset.rows), benchmark.name, "row", show):
            for each in found:
                _add(inventory, each)
    finally:
        pool.shutdown(cancel_futures=True)
    if bare := [
        row.id for row in dataset.sample_rows if len({bool(dataset.pieces(row.fields, each)) for each in media}) > 1
    ]:
        inventory.notes.append(f"{count(len(bare), 'row')} with audio or an image, but not both: {listing(bare)}")
    return inventory


def _add(inventory: MediaInventory, found: _Clip | _Picture | str) -> None:
    if isinstance(found, str):
        inventory.problems.append(found)
    elif isinstance(found, _Clip):
        inventory.formats["audio"][found.format] += 1
        inventory.seconds.append(found.seconds)
        inventory.rates.add(found.rate)
    else:
        inventory.formats["image"][found.format] += 1
        inventory.largest = max(inventory.largest, found.size, key=lambda size: size[0] * size[1])


def _inspect_row(variant: Variant, row: SampleRow) -> list[_Clip | _Picture | str]:
    sample, benchmark = Sample(variant, row), variant.dataset.benchmark
    media: list[Audio | Image] = [
        *(sample.clips if benchmark.audio else ()),
        *(sample.images if benchmark.image else ()),
    ]
    if not media and variant.dataset.transcript(row.fields) is None:
        return [f"{row.place}: it has no {' and no '.join(benchmark.media_columns)}"]
    found: list[_Clip | _Picture | str] = []
    for each in media:
        try:
            found.append(_Picture(each.format, each.open().size) if isinstance(each, Image) else _decode(each))
        except SampleError as error:
            found.append(str(error) if str(error).startswith(row.place) else f"{row.place}: {error}")
    return found


def _decode(clip: Audio) -> _Clip:
    seconds, rate = 0.0, 0
    for piece, rate in clip.frames():
        seconds += len(piece) / rate
    return _Clip((clip.whole if isinstance(clip, Excerpt) else clip).format, seconds, rate)
