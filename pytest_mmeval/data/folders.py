"""What a folder holds for a split: a subfolder, tables, or media sorted into labelled subfolders."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing

from . import packed
from .media.formats import MEDIA_SUFFIXES
from .rows import Row, make_row
from .tables import TABLE_SUFFIXES

_SHARD = re.compile(r"-\d{5}-of-(\d{5})")
_PACKED_TABLES = (".arrow", *(table + suffix for table in TABLE_SUFFIXES for suffix in packed.SUFFIXES))
_NOT_ROWS = ("dataset_dict.json", "dataset_info.json", "dataset_infos.json")
# The customary names of splits, by what they are for.
_PURPOSES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}


def _words(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower())


def _purpose(name: str) -> str | None:
    """Of a name such as `test-clean` or `val2017`."""
    return _PURPOSES.get(re.split(r"[^a-z]", name.lower())[0])


def is_split_name(name: str) -> bool:
    return _purpose(name) is not None


@dataclass(frozen=True)
class Wanted:
    """A split, with every spelling of all the benchmark's splits."""

    split: str
    spellings: Mapping[str, Sequence[str]]

    @property
    def purpose(self) -> str | None:
        """Which customary split may stand in for it: `test` for a default whose name says nothing."""
        purpose = _purpose(self.split) or ("test" if self.split == next(iter(self.spellings)) else None)
        others = (name for split, names in self.spellings.items() if split != self.split for name in names)
        return None if any(_PURPOSES.get(name) == purpose for name in others) else purpose

    @property
    def takes_any(self) -> bool:
        """Whether a dataset's only split will do, whatever it is called."""
        return _purpose(self.split) is None and self.purpose is not None


def files_in(folder: Path) -> list[Path]:
    """At any depth, but for hidden ones."""
    found = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name != "__MACOSX"]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def subfolders_of(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__MACOSX")))


def named_folder(folder: Path, names: Sequence[str]) -> Path:
    return next((folder / name for name in names if (folder / name).is_dir()), folder)


def _are_splits(names: Sequence[str]) -> bool:
    """Classes may be called `train` or `test_tube` too, but then they are a few among many."""
    customary = list(filter(None, map(_purpose, names)))
    if len({_PURPOSES[name.lower()] for name in names if name.lower() in _PURPOSES}) > 1:
        return True
    return len(customary) == len(names) > 0 or (len(set(customary)) > 1 and 2 * len(customary) >= len(names))


def split_folder(folder: Path, wanted: Wanted, *, all_are_splits: bool = False) -> Path | None:
    """The subfolder that stands for the split, where none has its very name. None if they are not splits."""
    names = [path.name for path in subfolders_of(folder)]
    spelled = {_words(name): split for split, spellings in wanted.spellings.items() for name in spellings}
    if not all_are_splits and not _are_splits(names) and not any(_words(name) in spelled for name in names):
        return None
    free = [name for name in names if _words(name) not in spelled]
    fitting = (
        [name for name in names if spelled.get(_words(name)) == wanted.split]
        or [name for name in free if wanted.purpose and _PURPOSES.get(name.lower()) == wanted.purpose]
        or [name for name in free if wanted.purpose and _purpose(name) == wanted.purpose]
        or (free if wanted.takes_any and len(names) == 1 else [])
    )
    if len(fitting) == 1:
        return folder / fitting[0]
    if fitting or wanted.takes_any:
        raise SetupError(f"{folder} has a folder for each of the splits {listing(names)}. Name the one to run.")
    raise SetupError(f"{folder} has folders for other splits, and none for {wanted.split}")


def _split_named_in(path: Path, spellings: Mapping[str, Sequence[str]]) -> str | None:
    """The longest name wins, so that `test_mini.json` is not the `test` split."""
    stem = f"_{_words(path.stem)}_"
    found = [(len(name), split) for split, names in spellings.items() for name in names if f"_{name}_" in stem]
    return max(found)[1] if found else None


def _purposes_in(path: Path) -> set[str]:
    return {_PURPOSES[word] for word in re.split(r"[^a-z]+", path.name.lower()) if word in _PURPOSES}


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


def find_tables(folder: Path, wanted: Wanted) -> list[Path]:
    """The files that make up a split; none if the folder has no table at all."""
    tables = _ending_in(folder, TABLE_SUFFIXES) or _ending_in(folder, _PACKED_TABLES)
    return _choose(folder, tables, wanted, _SHARD) if tables else []


def find_archives(folder: Path, wanted: Wanted) -> list[Path]:
    archives = _ending_in(folder, packed.TAR_SUFFIXES)
    return _choose(folder, archives, wanted, re.compile(r"\d+")) if archives else []


def _choose(folder: Path, files: list[Path], wanted: Wanted, numbering: re.Pattern[str]) -> list[Path]:
    """The names of one split's files differ only in their `numbering`."""

    def are_one(paths: list[Path]) -> bool:
        return len({numbering.sub("", path.name) for path in paths}) == 1

    named = {path: _split_named_in(path, wanted.spellings) for path in files}
    unnamed = [path for path in files if named[path] is None]
    chosen = (
        [path for path in files if named[path] == wanted.split]
        or [path for path in unnamed if path.name.lower().partition(".")[0] == "metadata"]
        or unnamed
    )
    if not are_one(chosen):
        chosen = [path for path in chosen if _purposes_in(path) == {wanted.purpose}]
    if not are_one(chosen):
        found = listing(path.name for path in files)
        raise SetupError(f"{folder}: cannot tell which file is the {wanted.split} split ({found}). Name the file.")
    if (shard := _SHARD.search(chosen[0].name)) and int(shard[1]) != len(chosen):
        raise SetupError(f"{folder}: only {len(chosen)} of the {wanted.split} split's {int(shard[1])} files are there")
    return chosen


def check_unmixed(folder: Path, media: Sequence[Path]) -> None:
    """Refuse to take all media for one split, if folders further down keep it in several."""
    children: dict[Path, set[str]] = {}
    for parent in {path.parent for path in media}:
        while parent != folder:
            children.setdefault(parent.parent, set()).add(parent.name)
            parent = parent.parent
    for parent, names in sorted(children.items()):
        if len(names) > 1 and _are_splits(sorted(names)):
            raise SetupError(
                f"{parent} has a folder for each of the splits {listing(sorted(names))}. Name the one to run."
            )


def media_among(files: Sequence[Path]) -> list[Path]:
    return [path for path in files if path.suffix.lower() in MEDIA_SUFFIXES]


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
