"""Reads a split from a file or a folder, in whichever layout it has."""

import dataclasses
import itertools
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.text import listing

from . import cache, folders, packed
from .cache import ShowProgress
from .layouts import kaldi, librispeech, metadata, saved, webdataset
from .layouts.layout import Layout
from .rows import Row, make_row
from .source import Source, layout_of
from .split_names import RequestedSplit, leading_purpose
from .tables.reader import read_table, why_no_table


class LocalReader:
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
            folder = folders.named_folder(path, self._names) if path.is_dir() else path.parent
            found = self._benchmark.read(folder if path.is_dir() else path)
            return Source(str(path), [make_row(cells, f"{path}, row {n}") for n, cells in enumerate(found, 1)], folder)
        return dataclasses.replace(self._folder(path) if path.is_dir() else self._file(path), name=str(path))

    def _file(self, path: Path) -> Source:
        folder = path.parent
        if path.name in kaldi.FILES and (folder / "wav.scp").is_file():
            return self._folder(folder)
        if path.name.endswith(librispeech.SUFFIX):
            own = [each for each in folders.files_in(folder) if each.name.startswith(path.name.partition(".")[0] + "-")]
            return Source("", librispeech.read(folder, [path, *own]), folder, librispeech.LAYOUT)
        return self._archives([path]) if packed.is_tar(path) else self._tables([path])

    def _folder(self, folder: Path, *, is_split: bool = False) -> Source:
        if not is_split and (named := folders.named_folder(folder, self._names)) != folder:
            return self._folder(named, is_split=True)
        if saved.is_dataset(folder):
            rows = saved.read(folder)
            return Source("", rows, folder, layout_of(rows, saved.LAYOUT))
        if (folder / "wav.scp").is_file():
            return Source("", kaldi.read(folder), folder, kaldi.LAYOUT)
        if tables := folders.find_tables(folder, self._wanted):
            if better := folders.better_than(tables[0], folder, self._wanted):
                return self._folder(better[0], is_split=True) if better[0].is_dir() else self._archives(better)
            return self._own_rows(self._tables(tables), tables[0])
        if not is_split and (split := self._split_folder(folder)):
            return self._folder(split, is_split=True)
        # Bare media cannot serve a benchmark that needs more columns, so a folder around a table is passed through.
        needs_table = set(self._benchmark.columns) - {"id", "label", *self._media_columns}
        if needs_table and (tables := folders.find_tables(_unwrapped(folder), self._wanted)):
            return self._own_rows(self._tables(tables), tables[0])
        files = folders.files_in(folder)
        kind = next(iter(self._benchmark.media_columns), "image")
        media = folders.media_among(files, KINDS[kind].formats)
        if not media and (archives := folders.find_archives(folder, self._wanted)):
            return self._archives(archives)
        folders.check_unmixed(folder, media)
        if any(path.name.endswith(librispeech.SUFFIX) for path in files):
            return Source("", librispeech.read(folder, files), folder, librispeech.LAYOUT)
        rows = folders.media_rows(folder, media, (*self._media_columns, "file")[0])
        left_out = tuple(path.relative_to(folder).as_posix() for path in sorted(set(files) - set(media)))
        return Source("", rows, folder, Layout("a folder of media"), left_out=left_out)

    def _own_rows(self, source: Source, table: Path) -> Source:
        """One `metadata.csv` may describe the media of all the split folders beside it."""
        column = metadata.column_of(source.rows) if table.name.lower().startswith("metadata.") else None
        if column is None:
            return source
        paths = [PurePosixPath(str(row.fields.get(column)).replace("\\", "/")) for row in source.rows]
        rows = itertools.compress(source.rows, self._wanted.holds(paths, table.parent))
        return dataclasses.replace(source, rows=list(rows))

    def _split_folder(self, folder: Path) -> Path | None:
        found = folders.split_folder(folder, self._wanted, all_are_splits=saved.has_splits(folder))
        if found is None and (folder / "data").is_dir():
            return folders.split_folder(folder / "data", self._wanted)
        return found

    def _tables(self, tables: Sequence[Path]) -> Source:
        rows = [row for table in tables for row in read_table(table, self._expected)]
        layout = layout_of(rows)
        # A benchmark that prepares its rows and requires no column may make sense of anything.
        knows_better = layout.name or (self._benchmark.prepare and not self._benchmark.columns)
        if rows and not knows_better and (reason := why_no_table(rows, self._expected)):
            raise SetupError(f"{tables[0]}: {reason}")
        return Source("", rows, tables[0].parent, layout)

    def _archives(self, archives: Sequence[Path]) -> Source:
        rows: list[Row] = []
        for archive in archives:
            folder = self._unpacked(archive)
            files = folders.files_in(folder)
            if len(archives) == 1 and not webdataset.is_in(folder, files):
                return dataclasses.replace(self._folder(_unwrapped(folder)), confined_to=folder)
            if not rows and not webdataset.is_in(folder, files):
                names = listing(each.name for each in archives)
                raise SetupError(f"{archive.parent}: {names} are not WebDataset shards. Name one, or unpack them.")
            own = self._wanted.holds([path.relative_to(folder) for path in files], archive)
            rows += webdataset.read(folder, list(itertools.compress(files, own)), archive)
        return Source("", rows, folder, layout_of(rows), confined_to=folder)

    def _unpacked(self, archive: Path) -> Path:
        name = Path("archives", cache.file_version(archive))
        return cache.ensure(name, lambda target: packed.unpack(archive, target, archive.name, self._show))


def _unwrapped(folder: Path) -> Path:
    """Most archives hold all in one folder."""
    inside = folders.subfolders_of(folder)
    is_wrapper = len(inside) == 1 and not any(path.is_file() and path.name[0] != "." for path in folder.iterdir())
    return _unwrapped(inside[0]) if is_wrapper and not leading_purpose(inside[0].name) else folder
