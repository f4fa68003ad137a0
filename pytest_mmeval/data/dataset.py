"""From a source's rows to a split's samples: columns found, ids checked, tags read."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.hashing import digest
from pytest_mmeval.media.audio.channels import Channels
from pytest_mmeval.text import listing

from .cache import ShowProgress, Stored, replace_stored
from .channel_column import CHANNEL, find_channel_column, unclaimed_channel
from .columns import columns_of, expected_columns, find_columns, known_columns, missing_column, unclaimed_mappings
from .excerpt import TimeRange
from .hub.copies import CommitCheck
from .media_cells import Piece, is_inline, pieces
from .opening import open_source
from .rows import Fields, Row, as_text, fold, is_total, make_row, raising_faults
from .source import Source
from .tags import Tags, read_tags
from .text_cells import find_list_columns
from .time_columns import check_whole_recordings, find_time_columns, unclaimed_times


class SampleRow(NamedTuple):
    """A row with its id and tags, and its clip's span and channels. The samples of every mode and repeat share it."""

    id: str
    fields: Fields
    place: str
    tags: Tags
    span: TimeRange | None = None
    channels: Channels | None = None


class Dataset:
    """A faulty row raises SetupError, unless there is an `on_fault` to be told of each."""

    def __init__(
        self,
        benchmark: Benchmark,
        split: str,
        choice: str | Path,
        renames: Mapping[str, str],
        show: ShowProgress,
        on_fault: Callable[[str], None] | None = None,
        check: CommitCheck | None = None,
    ) -> None:
        self.benchmark, self.split, self._on_fault = benchmark, split, on_fault
        source = open_source(
            benchmark, split, choice, expected_columns(benchmark, renames), show, check or CommitCheck()
        )
        if not source.rows:
            raise SetupError(f"{benchmark.name}: {source.name} holds no samples")
        if is_total(source.rows[-1], source.rows[:-1]):
            self._fault(f"{source.rows.pop().place}: this row is a total of the others, and no sample. Delete it.")
        self.answer_columns, self._added = find_columns(benchmark, source, renames)
        # By our name for a column, the source's own that `--set` maps to it.
        self.mapped = {fold(name): fold(column) for name, column in renames.items()}
        present = columns_of(source.rows)
        self.times = find_time_columns(benchmark, source, present, self.mapped)
        self._channel = find_channel_column(benchmark, source, present, self.mapped)
        notes = [*source.notes, *self._notes_on_cuts()]
        if not self.times:
            # A mapping of any other name is for the prompt, or is refused as a slip.
            in_use = [name for name in self.mapped if name not in known_columns(benchmark)]
            if self._channel:
                in_use.append(CHANNEL)
            notes += check_whole_recordings(benchmark, source, self.answer_columns, in_use)
        self.source = dataclasses.replace(source, rows=[], notes=notes)
        rows = source.rows
        spans: list[TimeRange | None] = [None] * len(rows)
        channels: list[Channels | None] = [None] * len(rows)
        if benchmark.prepare or self.times or self._channel or source.layout.span or source.layout.channels:
            prepared = list(self._prepared(source))
            rows = [row for row, _, _ in prepared]
            spans = [span for _, span, _ in prepared]
            channels = [kept for _, _, kept in prepared]
        self.columns = columns_of(rows)
        if rows:
            self._check_columns()
        tags = read_tags(rows, benchmark.tags, benchmark.categories)
        described = zip(self._ids(rows, spans, channels), rows, tags, spans, channels, strict=True)
        self.sample_rows = [
            SampleRow(id, row.fields, row.place, tags, span, kept) for id, row, tags, span, kept in described
        ]
        self.rows = tuple(row.fields for row in self.sample_rows)
        self._check_unique()
        self.list_columns = find_list_columns(self.rows, self.answer_columns)
        # Columns that some body has to read, each with what is wrong if none does. Reading one takes it out.
        self.unread = {
            **unclaimed_times(benchmark, source, rows, self.columns, self.answer_columns),
            **unclaimed_channel(benchmark, source, rows, self.columns),
            **unclaimed_mappings(benchmark, self.mapped),
        }

    @functools.cached_property
    def kinds_with_media(self) -> set[str]:
        """The declared kinds of which any row names a piece."""
        return {kind for kind in self.benchmark.media_columns if any(self.pieces(row, kind) for row in self.rows)}

    def pieces(self, fields: Fields, medium: str) -> list[Piece]:
        """What a row names of one kind of media."""
        return pieces(fields, self.benchmark.media_columns.get(medium, ()))

    def transcript(self, fields: Fields) -> str | None:
        """A row's own transcript, if a model may be given it. It cannot stand for several clips."""
        found = None if "transcript" in self.answer_columns else fields.get("transcript")
        return found if isinstance(found, str) and len(self.pieces(fields, "audio")) < 2 else None

    def cluster(self, fields: Fields) -> str | None:
        """A short name for the row's cluster. A row with an empty cell is a cluster of its own, and has none."""
        found = fields.get(self.benchmark.cluster) if self.benchmark.cluster else None
        # Stored media goes by its digest, which is the same in any cache.
        cell = as_text(replace_stored(found, lambda each: each.path.name)).strip()
        return (cell if len(cell) <= 24 else digest(cell)[:12]) or None

    def fingerprint(self, fields: Fields) -> str:
        """Changes when the question or its answer does, but not when the files move."""
        columns = self._declared_columns if self.benchmark.columns else fields.keys() - self._added
        kept = {name: fields.get(name) for name in columns if name not in self._media_columns}
        return digest(replace_stored(kept, lambda each: each.path.name))[:12]

    @functools.cached_property
    def _media_columns(self) -> set[str]:
        return {fold(column) for column in self.benchmark.all_media_columns}

    @functools.cached_property
    def _declared_columns(self) -> list[str]:
        declared = [*self.benchmark.columns, *self.benchmark.answer]
        if self.times:
            declared += self.times.names
        if self._channel:
            declared.append(CHANNEL)
        return [fold(column) for column in declared]

    def _fault(self, problem: str) -> None:
        if self._on_fault is None:
            raise SetupError(problem) from None
        self._on_fault(problem)

    def _notes_on_cuts(self) -> Iterator[str]:
        if self.times and not (self.benchmark.start or self.benchmark.end):
            theirs = " and ".join(repr(self.mapped.get(name, name)) for name in self.times.names[:2])
            yield f"{self.benchmark.name}: each clip is the stretch of its recording that the row gives in {theirs}."
        if self._channel:
            column = self.mapped.get(CHANNEL, CHANNEL)
            yield f"{self.benchmark.name}: each clip is the channel of its recording that the row gives in {column!r}."

    def _check_columns(self) -> None:
        benchmark = self.benchmark
        needed = [benchmark.cluster]
        # A layout such as Kaldi's gives the times itself.
        if not self.source.layout.span:
            needed += [benchmark.start, benchmark.end]
        for column in needed:
            if column and fold(column) not in self.columns:
                raise SetupError(f"{benchmark.name}: {missing_column(column, self.source.name, self.columns)}")

    def _prepared(self, source: Source) -> Iterator[tuple[Row, TimeRange | None, Channels | None]]:
        prepare, times = self.benchmark.prepare, self.times
        channels_of = self._channel.read if self._channel else source.layout.channels
        for row in source.rows:
            try:
                channels = channels_of(row.fields) if channels_of else None
                span = source.layout.span(row.fields) if source.layout.span else None
                row = make_row(prepare(raising_faults(row.fields)), row.place) if prepare else row
                if times and any(name in row.fields for name in times.names):
                    span = times.span(row.fields)
            except KeyError as error:
                self._fault(f"{row.place}: there is no field {error}")
            except (ValueError, SampleError) as error:
                self._fault(f"{row.place}: {error}")
            else:
                yield row, span, channels

    def _ids(
        self, rows: list[Row], spans: Sequence[TimeRange | None], channels: Sequence[Channels | None]
    ) -> list[str]:
        column = self.benchmark.id
        if fold(column) in self.columns:
            ids = [_name_of(row.fields.get(column)) for row in rows]
            for id, row in zip(ids, rows, strict=True):
                if not id:
                    self._fault(f"{row.place}: the {column!r} is empty")
            return ids
        # Without ids, a row is named for its media of the first kind.
        media = next(iter(self.benchmark.media_columns.values()), ())
        names = ["+".join(filter(None, (_name_of(row.fields.get(column)) for column in media))) for row in rows]
        if len(set(names)) < len(names):
            names = [f"{name}@{span}" if name and span else name for name, span in zip(names, spans, strict=True)]
        if len(set(names)) < len(names):
            names = [
                f"{name}#{kept.label}" if name and kept else name for name, kept in zip(names, channels, strict=True)
            ]
        if all(names) and len(set(names)) == len(names):
            return names
        ids = [digest([name, self.fingerprint(row.fields)])[:12] for name, row in zip(names, rows, strict=True)]
        return list(_numbered(ids)) if self.benchmark.repeated_rows else ids

    def _check_unique(self) -> None:
        first: dict[str, SampleRow] = {}
        repeated = []
        for row in self.sample_rows:
            if row.id in first:
                repeated.append(row)
            elif row.id:
                first[row.id] = row
        # Without an `on_fault` only the first fault is seen, so that one names the others.
        others = {} if self._on_fault else dict.fromkeys(row.id for row in repeated[1:])
        for row in repeated:
            also = f" Also repeated: {listing(others)}." if others else ""
            self._fault(f"{row.place}: the id {row.id!r} is repeated from {first[row.id].place}.{also}")


def _numbered(ids: list[str]) -> Iterator[str]:
    seen: dict[str, int] = {}
    for id in ids:
        seen[id] = seen.get(id, 0) + 1
        yield id if seen[id] == 1 else f"{id}-{seen[id]}"


def _name_of(cell: Any) -> str:
    if isinstance(cell, str):
        return digest(cell)[:12] if len(cell) > 44 and is_inline(cell) else cell.strip()
    if isinstance(cell, Stored):
        return Path(cell.name).name if cell.name else cell.path.stem[:12]
    if isinstance(cell, list):
        return str([each if isinstance(each, int | float) else _name_of(each) for each in cell])
    if isinstance(cell, dict):
        return _name_of(cell.get("path") or cell.get("bytes"))
    return digest(cell)[:12] if isinstance(cell, bytes) else as_text(cell)
