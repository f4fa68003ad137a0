"""What a folder holds for a split: a subfolder, tables, or media sorted into labelled subfolders."""

import codecs
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.formats import MEDIA_SUFFIXES, recognise_file
from pytest_mmeval.text import listing

from . import packed
from .rows import Row, make_row
from .split_names import RequestedSplit, SplitNotFound, are_splits, purposes_in, several_splits, splits_among
from .tables.reader import TABLE_SUFFIXES

# Older versions of `datasets` add a digest to each shard's name.
_SHARD = re.compile(r"-\d{5}-of-(\d{5})(?:-[0-9a-f]{16})?")
_NUMBER = re.compile(r"\d+")
_PACKED_TABLES = (".arrow", *(table + suffix for table in TABLE_SUFFIXES for suffix in packed.SUFFIXES))
_NOT_ROWS = ("dataset_dict.json", "dataset_info.json", "dataset_infos.json")


def files_in(folder: Path) -> list[Path]:
    """At any depth, but for hidden ones. A link to a folder is followed, unless its files would then come twice."""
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


def subfolders_of(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__MACOSX")))


def named_folder(folder: Path, names: Sequence[str]) -> Path:
    return next((folder / name for name in names if (folder / name).is_dir()), folder)


def split_folder(folder: Path, wanted: RequestedSplit, *, all_are_splits: bool = False) -> Path | None:
    """The subfolder that stands for the split, where none has its very name. None if they are not splits."""
    names = [path.name for path in subfolders_of(folder)]
    if all_are_splits or are_splits(names) or any(map(wanted.split_called, names)):
        return folder / wanted.folder_among(names, folder)
    return None


def _ending_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    paths = (path for pattern in ("*", "data/*") for path in sorted(folder.glob(pattern)))
    return [
        path
        for path in paths
        if path.name.lower().endswith(suffixes)
        and path.name[0] != "."
        and path.name not in _NOT_ROWS
        and path.is_file()
    ]


def find_tables(folder: Path, wanted: RequestedSplit) -> list[Path]:
    """The files that make up a split; none if the folder has no table at all."""
    plain, others = _ending_in(folder, TABLE_SUFFIXES), _ending_in(folder, _PACKED_TABLES)
    if plain:
        # Beside plain tables, a compressed one counts only as a split that they lack.
        present = [(wanted.split_named_in(path.stem), purposes_in(path.name)) for path in plain] + [(None, set())]
        others = [path for path in others if (wanted.split_named_in(path.stem), purposes_in(path.name)) not in present]
    return _choose(folder, plain + others, wanted, _SHARD) if plain or others else []


def find_archives(folder: Path, wanted: RequestedSplit) -> list[Path]:
    archives = _ending_in(folder, packed.TAR_SUFFIXES)
    chosen = _choose(folder, archives, wanted, _NUMBER) if archives else []
    for column in zip(*(map(int, _NUMBER.findall(path.name)) for path in chosen), strict=True):
        numbers = set(column)
        gaps = [number + 1 for number in numbers if number + 1 not in numbers]
        if len(numbers) == len(chosen) and len(gaps) > 1:
            found = listing(path.name for path in chosen)
            raise SetupError(f"{folder}: shard {min(gaps)} is missing from {found}. Fetch it, or name one file.")
    return chosen


def better_than(table: Path, folder: Path, wanted: RequestedSplit) -> list[Path]:
    """If the folder's only table is named for another split: the archives, or subfolder with a table, of this one."""
    named = purposes_in(table.name)
    if not named or wanted.purpose in named or wanted.split_named_in(table.stem):
        return []
    if any(purposes_in(path.name) == {wanted.purpose} for path in _ending_in(folder, packed.TAR_SUFFIXES)):
        return find_archives(folder, wanted)
    own = [path for path in subfolders_of(folder) if purposes_in(path.name) == {wanted.purpose}]
    own = [path for path in own if _ending_in(path, TABLE_SUFFIXES + _PACKED_TABLES)]
    return [folder / wanted.folder_among([path.name for path in own], folder)] if own else []


def _choose(folder: Path, files: list[Path], wanted: RequestedSplit, numbering: re.Pattern[str]) -> list[Path]:
    """The names of one split's files differ only in their `numbering`."""

    def are_one(paths: list[Path]) -> bool:
        return len({(path.parent, numbering.sub("", path.name)) for path in paths}) == 1

    named = {path: wanted.split_named_in(path.stem) for path in files}
    unnamed = [path for path in files if named[path] is None]
    chosen = (
        [path for path in files if named[path] == wanted.split]
        or [path for path in unnamed if path.name.lower().partition(".")[0] == "metadata"]
        or unnamed
    )
    if not are_one(chosen):
        chosen = [path for path in chosen if purposes_in(path.name) == {wanted.purpose}]
    if not are_one(chosen):
        found = listing(path.relative_to(folder).as_posix() for path in files)
        raise SplitNotFound(f"{folder}: cannot tell which file is the {wanted.split} split ({found}). Name the file.")
    if (shard := _SHARD.search(chosen[0].name)) and int(shard[1]) != len(chosen):
        raise SetupError(f"{folder}: only {len(chosen)} of the {wanted.split} split's {int(shard[1])} files are there")
    return chosen


def check_unmixed(folder: Path, media: Sequence[Path]) -> None:
    """Refuse to take all media for one split, if folders further down keep it in several."""
    one_a_folder = {path.parent: path for path in media}.values()
    if mixed := splits_among(path.relative_to(folder) for path in one_a_folder):
        parent, names = next(iter(mixed.items()))
        raise several_splits(folder / parent, names)


def media_among(files: Sequence[Path], formats: Collection[str]) -> list[Path]:
    """By their suffix, or else by content in one of these formats."""
    return [path for path in files if path.suffix.lower() in MEDIA_SUFFIXES or _format_of(path) in formats]


def _format_of(path: Path) -> str | None:
    if path.suffix.lower() == ".txt" or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            # UTF-16 starts as MPEG audio does.
            return None if file.read(2) == codecs.BOM_UTF16_LE else recognise_file(file)
    except OSError:
        return None


def media_rows(folder: Path, media: Sequence[Path], column: str) -> list[Row]:
    """A row for each media file, whose `label` is the name of its subfolder."""
    rows = []
    for path in media:
        relative = path.relative_to(folder)
        cells = {"id": relative.with_suffix("").as_posix(), column: relative.as_posix()}
        if relative.parent.name:
            cells["label"] = relative.parent.name
        rows.append(make_row(cells, str(path)))
    return rows
