"""From a source's rows to a split's samples: columns found, ids checked, tags read."""

import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.hashing import digest
from pytest_mmeval.text import listing

from .cache import ShowProgress, Stored, replace_stored
from .media_cells import Piece, pieces
from .rows import Fields, Row, as_text, fold, make_row
from .sources import Source, open_source
from .tags import Tags, read_tags


class SampleRow(NamedTuple):
    """A row with its id and tags. The samples of every mode and repeat share it."""

    id: str
    fields: Fields
    place: str
    tags: Tags


class Dataset:
    def __init__(
        self,
        benchmark: Benchmark,
        split: str,
        choice: str | Path,
        renames: Mapping[str, str],
        show: ShowProgress,
    ) -> None:
        self.benchmark, self.split = benchmark, split
        source = open_source(benchmark, split, choice, _expected_columns(benchmark, renames), show)
        if not source.rows:
            raise SetupError(f"{benchmark.name}: {source.name} holds no samples")
        self.answer_columns = _answer_columns(benchmark, _find_columns(benchmark, source, renames))
        rows = [self._prepared(row) for row in source.rows] if benchmark.prepare else source.rows
        self.source = Source(source.name, [], source.media_folder, source.downloaded, source.commit)
        self.columns = _columns_of(rows)
        if benchmark.cluster and fold(benchmark.cluster) not in self.columns:
            raise SetupError(f"{benchmark.name}: {missing_column(benchmark.cluster, source.name, self.columns)}")
        described = zip(self._ids(rows), rows, read_tags(rows, benchmark.tags, benchmark.categories), strict=True)
        self.sample_rows = [SampleRow(id, row.fields, row.place, tags) for id, row, tags in described]
        self.rows = tuple(row.fields for row in self.sample_rows)
        _check_unique(self.sample_rows)

    def pieces(self, fields: Fields, medium: str) -> list[Piece]:
        """What a row names of `audio` or `image`."""
        return pieces(fields, self.benchmark.media_columns.get(medium, ()))

    def transcript(self, fields: Fields) -> str | None:
        """A row's own transcript, if a model may be given it. It cannot stand for several clips."""
        found = None if "transcript" in self.answer_columns else fields.get("transcript")
        return found if isinstance(found, str) and len(self.pieces(fields, "audio")) < 2 else None

    def cluster(self, fields: Fields) -> str | None:
        """A short name for the row's cluster. A row with an empty cell is a cluster of its own, and has none."""
        cell = as_text(fields.get(self.benchmark.cluster)).strip() if self.benchmark.cluster else ""
        return (cell if len(cell) <= 24 else digest(cell)[:12]) or None

    def fingerprint(self, fields: Fields) -> str:
        """Changes when the question or its answer does, but not when the files move."""
        benchmark = self.benchmark
        media = {fold(column) for column in benchmark.audio + benchmark.image}
        columns = map(fold, benchmark.columns + benchmark.answer) if benchmark.columns else fields
        kept = {name: fields.get(name) for name in columns if name not in media}
        return digest({name: replace_stored(cell, lambda each: each.path.name) for name, cell in kept.items()})[:12]

    def locate(self, cell: Any) -> Path | bytes | None:
        """Where a media cell's content is. Raises SampleError for a place that we do not read."""
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, Stored):
            return cell.path
        if cell is None or isinstance(cell, bytes):
            return cell
        if not isinstance(cell, str | os.PathLike):
            raise SampleError(f"expected the path of a media file, found {type(cell).__name__}")
        name = os.fspath(cell).strip().replace("\\", "/")
        if "://" in name or name.startswith("data:") or "\x00" in name:
            raise SampleError(f"media must be a file, not {name[:60]!r}")
        folder = self.source.media_folder
        if self.source.downloaded and not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise SampleError(f"a downloaded dataset may not name {name!r}, which is outside its own folder")
        return folder / name if name else None

    def _prepared(self, row: Row) -> Row:
        assert self.benchmark.prepare
        try:
            return make_row(self.benchmark.prepare(row.fields), row.place)
        except KeyError as error:
            raise SetupError(f"{row.place}: there is no field {error}") from None
        except (ValueError, SampleError) as error:
            raise SetupError(f"{row.place}: {error}") from None

    def _ids(self, rows: list[Row]) -> list[str]:
        column = self.benchmark.id
        if fold(column) in self.columns:
            ids = [_name_of(row.fields.get(column)) for row in rows]
            if "" in ids:
                raise SetupError(f"{rows[ids.index('')].place}: the {column!r} is empty")
            return ids
        media = self.benchmark.audio or self.benchmark.image
        names = ["+".join(filter(None, (_name_of(row.fields.get(column)) for column in media))) for row in rows]
        if all(names) and len(set(names)) == len(names):
            return names
        return [digest([name, self.fingerprint(row.fields)])[:12] for name, row in zip(names, rows, strict=True)]


def _name_of(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, Stored):
        return Path(cell.name).name if cell.name else cell.path.stem[:12]
    if isinstance(cell, list):
        return str([each if isinstance(each, str | int | float) else _name_of(each) for each in cell])
    if isinstance(cell, dict):
        return _name_of(cell.get("path") or cell.get("bytes"))
    return digest(cell)[:12] if isinstance(cell, bytes) else as_text(cell)


def _columns_of(rows: list[Row]) -> dict[str, None]:
    return dict.fromkeys(itertools.chain.from_iterable(row.fields for row in rows))


def _expected_columns(benchmark: Benchmark, renames: Mapping[str, str]) -> set[str]:
    return {
        benchmark.id,
        *benchmark.columns,
        *benchmark.answer,
        *benchmark.tags,
        *filter(None, [benchmark.cluster]),
        *benchmark.audio,
        *benchmark.image,
        *renames.values(),
        *(alias for aliases in benchmark.aliases.values() for alias in aliases),
    }


def missing_column(name: str, source: str, present: Mapping[str, None]) -> str:
    return (
        f"{source} has no column {name!r}. Its columns: {listing(present, 30)}. "
        f"If it has another name there, pass --set column.{name}=THEIRS."
    )


def _find_columns(benchmark: Benchmark, source: Source, renames: Mapping[str, str]) -> dict[str, str]:
    """Copy the columns that come under other names, and return those names by ours."""
    present = _columns_of(source.rows)
    theirs = {}
    for name, aliases in benchmark.aliases.items():
        if fold(name) not in present and (found := next((a for a in aliases if fold(a) in present), None)):
            theirs[fold(name)] = fold(found)
    for name, column in renames.items():
        if fold(column) not in present:
            raise SetupError(
                f"--set column.{name}={column}: {source.name} has no such column, only {listing(present, 30)}"
            )
        theirs[fold(name)] = fold(column)
    for name in benchmark.columns:
        if fold(name) not in present and fold(name) not in theirs:
            raise SetupError(f"{benchmark.name}: {missing_column(name, source.name, present)}")
    for row in source.rows if theirs else ():
        row.fields.update({name: row.fields.get(column) for name, column in theirs.items()})
    return theirs


def _answer_columns(benchmark: Benchmark, theirs: Mapping[str, str]) -> frozenset[str]:
    """Every name under which a row holds its answer."""
    names = {fold(name) for column in benchmark.answer for name in (column, *benchmark.aliases.get(column, ()))}
    names |= {column for name, column in theirs.items() if name in names}
    return frozenset(names | {name for name, column in theirs.items() if column in names})


def _check_unique(sample_rows: list[SampleRow]) -> None:
    first: dict[str, SampleRow] = {}
    repeated = [row for row in sample_rows if first.setdefault(row.id, row) is not row]
    if repeated:
        row = repeated[0]
        others = f" Also repeated: {listing({e.id: None for e in repeated[1:]})}." if repeated[1:] else ""
        raise SetupError(f"{row.place}: the id {row.id!r} is repeated from {first[row.id].place}.{others}")
