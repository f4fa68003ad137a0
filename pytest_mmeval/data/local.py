"""Reads a split from a file or a folder, in whichever layout it has."""

import dataclasses
import itertools
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.text import listing, short_path

from . import cache, packed, splits
from .cache import ShowProgress
from .layouts import media_folder, metadata, saved, webdataset
from .layouts.registry import first_to_read, with_table_layout
from .rows import Row, make_row
from .source import Source
from .splits import RequestedSplit, leading_purpose
from .tables.reader import read_table, why_no_table


class LocalReader:
    """Finds the split's file or folder, unpacks it if need be, and offers it to the layouts."""

    def __init__(
        self, benchmark: Benchmark, wanted: RequestedSplit, expected: Collection[str], show: ShowProgress
    ) -> None:
        self._benchmark, self._wanted, self._expected, self._show = benchmark, wanted, expected, show
        self._names = benchmark.split_names(wanted.split)
        self._media_columns = benchmark.all_media_columns

    def read(self, path: Path) -> Source:
        if not path.exists():
            raise SetupError(f"{self._benchmark.name}: there is no file or folder {path}")
        if self._benchmark.read:
            return self._with_own_reader(path, self._benchmark.read)
        source = self._folder(path) if path.is_dir() else self._file(path)
        return dataclasses.replace(source, name=str(path))

    def _with_own_reader(self, path: Path, read: Callable[[Path], Iterable[Mapping[str, Any]]]) -> Source:
        if path.is_dir():
            folder = splits.named_folder(path, self._names) or path
            found = read(folder)
        else:
            folder = path.parent
            found = read(path)
        return Source(str(path), [make_row(cells, f"{path}, row {n}") for n, cells in enumerate(found, 1)], folder)

    def _file(self, path: Path) -> Source:
        if source := self._in_own_layout(path):
            return source
        return self._archives([path]) if packed.is_tar(path) else self._tables([path])

    def _in_own_layout(self, path: Path) -> Source | None:
        source = first_to_read(self._benchmark, lambda layout: layout.from_file(path))
        return source and with_table_layout(source, self._benchmark)

    def _folder(self, folder: Path, *, is_split: bool = False) -> Source:
        """With `is_split`, the folder is known to be the split, so its subfolders are not taken for splits."""
        if not is_split and (named := splits.named_folder(folder, self._names)):
            return self._folder(named, is_split=True)
        if source := first_to_read(self._benchmark, lambda layout: layout.from_folder(folder)):
            return with_table_layout(source, self._benchmark)
        if tables := splits.find_tables(folder, self._wanted):
            return self._folder_with_tables(folder, tables)
        if not is_split and (split := self._split_folder(folder)):
            return self._folder(split, is_split=True)
        # Media alone cannot serve a benchmark that needs more columns, so its table may lie one folder further in.
        needs_table = set(self._benchmark.columns) - {"id", "label", *self._media_columns}
        if needs_table and (tables := splits.find_tables(_unwrapped(folder), self._wanted)):
            return self._rows_of_split(tables)
        return self._folder_without_table(folder)

    def _folder_with_tables(self, folder: Path, tables: Sequence[Path]) -> Source:
        # Beside `train.csv`, the test split may be in `test.tar` or in `test/`.
        if splits.is_named_for_another(tables[0], self._wanted):
            if splits.has_archive_for(folder, self._wanted):
                return self._archives(splits.find_archives(folder, self._wanted))
            if subfolder := splits.subfolder_with_table(folder, self._wanted):
                return self._folder(subfolder, is_split=True)
        return self._rows_of_split(tables)

    def _folder_without_table(self, folder: Path) -> Source:
        files = _files_in(folder)
        kind = next(iter(self._benchmark.media_columns), "image")
        media = media_folder.media_among(files, KINDS[kind].formats)
        if not media and (archives := splits.find_archives(folder, self._wanted)):
            return self._archives(archives)
        splits.check_unmixed(folder, media)
        if source := first_to_read(
            self._benchmark, lambda layout: layout.from_files(folder, files) if layout.suits(self._benchmark) else None
        ):
            return with_table_layout(source, self._benchmark)
        return media_folder.read(folder, files, media, self._media_columns[0] if self._media_columns else "file")

    def _rows_of_split(self, tables: Sequence[Path]) -> Source:
        """One `metadata.csv` may describe the media of all the split folders beside it."""
        if len(tables) == 1 and (source := self._in_own_layout(tables[0])):
            return source
        source, table = self._tables(tables), tables[0]
        column = metadata.media_column(source.rows)
        if column is None or not table.name.lower().startswith("metadata."):
            return source
        paths = [PurePosixPath(str(row.fields.get(column)).replace("\\", "/")) for row in source.rows]
        rows = itertools.compress(source.rows, self._wanted.holds(paths, table.parent))
        return dataclasses.replace(source, rows=list(rows))

    def _split_folder(self, folder: Path) -> Path | None:
        found = splits.split_folder(folder, self._wanted, all_are_splits=saved.has_splits(folder))
        if found is None and (folder / "data").is_dir():
            return splits.split_folder(folder / "data", self._wanted)
        return found

    def _tables(self, tables: Sequence[Path]) -> Source:
        rows = [row for table in tables for row in read_table(table, self._expected)]
        source = with_table_layout(Source(str(tables[0]), rows, tables[0].parent), self._benchmark)
        # A benchmark that prepares its rows and requires no column may make sense of anything.
        takes_anything = self._benchmark.prepare and not self._benchmark.columns
        if rows and not source.layout.name and not takes_anything and (reason := why_no_table(rows, self._expected)):
            raise SetupError(f"{tables[0]}: {reason}")
        return source

    def _archives(self, archives: Sequence[Path]) -> Source:
        """One packed folder, or WebDataset shards."""
        rows: list[Row] = []
        for archive in archives:
            folder = self._unpacked(archive)
            files = _files_in(folder)
            # The first archive decides, since the last shard may hold too little to look like one.
            if not rows and not webdataset.is_shard(folder, files):
                if len(archives) == 1:
                    return dataclasses.replace(self._folder(_unwrapped(folder)), confined_to=folder)
                names = listing(each.name for each in archives)
                raise SetupError(f"{archive.parent}: {names} are not WebDataset shards. Name one, or unpack them.")
            own = self._wanted.holds([path.relative_to(folder) for path in files], archive)
            rows += webdataset.read_shard(folder, list(itertools.compress(files, own)), archive)
        return with_table_layout(Source(str(archives[0]), rows, folder, confined_to=folder), self._benchmark)

    def _unpacked(self, archive: Path) -> Path:
        name = Path("archives", cache.file_version(archive))
        return cache.ensure(name, lambda target: packed.unpack(archive, target, short_path(archive), self._show))


def _unwrapped(folder: Path) -> Path:
    """Passes through folders that hold only one other folder, as most archives do."""
    inside = splits.subfolders_of(folder)
    is_wrapper = len(inside) == 1 and not any(path.is_file() and path.name[0] != "." for path in folder.iterdir())
    return _unwrapped(inside[0]) if is_wrapper and not leading_purpose(inside[0].name) else folder


def _files_in(folder: Path) -> list[Path]:
    """At any depth, without hidden ones. A link to a folder is followed, unless its files would then come twice."""
    found, entered = [], [folder.resolve()]

    def is_new(path: Path) -> bool:
        if not path.is_symlink():
            return True
        target = path.resolve()
        if any(target.is_relative_to(each) or each.is_relative_to(target) for each in entered):
            return False
        entered.append(target)
        return True

    def refuse(error: OSError) -> None:
        raise SetupError(f"cannot read {error.filename}: {error.strerror}")

    for parent, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        visible = (name for name in sorted(subfolders) if not name.startswith(".") and name != "__MACOSX")
        subfolders[:] = [name for name in visible if is_new(Path(parent, name))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)
