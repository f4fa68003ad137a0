"""Tells by their names which files and folders are splits, and which of them is wanted."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing

from . import packed
from .tables.reader import TABLE_SUFFIXES

# The customary names of splits, by what they are for.
_PURPOSES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

# Older versions of `datasets` add a digest to each shard's name.
_SHARD = re.compile(r"-\d{5}-of-(\d{5})(?:-[0-9a-f]{16})?")
_NUMBER = re.compile(r"\d+")
# Beside a plain table, one of these is most likely its cache, its copy or what it was exported from.
_PACKED_TABLES = (".arrow", ".xlsx", *(table + suffix for table in TABLE_SUFFIXES for suffix in packed.SUFFIXES))
_NOT_ROWS = ("dataset_dict.json", "dataset_info.json", "dataset_infos.json")


class SplitNotFound(SetupError):
    """The data has no such split, or several that it might be. Nothing in it need be broken."""


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower())


def leading_purpose(name: str) -> str | None:
    """Of a name such as `test-clean` or `val2017`."""
    return _PURPOSES.get(re.split(r"[^a-z]", name.lower())[0])


def purposes_in(name: str) -> set[str]:
    """Wherever they stand, as in `seg_test`, `testA` or `noisy_testset_wav`."""
    words = (word.lower().removesuffix("set") for word in _WORD.findall(name))
    return {_PURPOSES[word] for word in words if word in _PURPOSES}


def are_splits(names: Collection[str]) -> bool:
    """Classes may be called `train`, `test_tube` or `freight_train` too, but then they are a few among many."""
    if len({_PURPOSES[name.lower()] for name in names if name.lower() in _PURPOSES}) > 1:
        return True
    customary = [frozenset(found) for found in map(purposes_in, names) if found]
    is_mostly_splits = len(set(customary)) > 1 and 2 * len(customary) >= len(names)
    return is_mostly_splits or (bool(names) and all(map(leading_purpose, names)))


def splits_among(paths: Iterable[PurePath]) -> dict[PurePath, list[str]]:
    """Each folder in which these files part into several splits, with the names of those."""
    children = defaultdict(set)
    for parent in {path.parent for path in paths}:
        for folder in (parent, *parent.parents):
            if folder.name:
                children[folder.parent].add(folder.name)
    return {parent: sorted(names) for parent, names in sorted(children.items()) if len(names) > 1 and are_splits(names)}


def several_splits(place: object, names: Iterable[str]) -> SplitNotFound:
    return SplitNotFound(f"{place} has a folder for each of the splits {listing(names)}. Name the one to run.")


@dataclass(frozen=True)
class RequestedSplit:
    """A split, with every spelling of all the benchmark's splits."""

    split: str
    spellings: Mapping[str, Sequence[str]]

    @property
    def purpose(self) -> str | None:
        """Which customary split may stand in for it: `test` for a default whose name says nothing."""
        purpose = leading_purpose(self.split)
        is_default = self.split == next(iter(self.spellings))
        if purpose is None and is_default:
            purpose = "test"
        # It cannot stand in if the benchmark has another split of that name.
        others = (name for split, names in self.spellings.items() if split != self.split for name in names)
        return None if any(_PURPOSES.get(name) == purpose for name in others) else purpose

    @property
    def takes_any(self) -> bool:
        """Whether a dataset's only split will do, whatever it is called."""
        return leading_purpose(self.split) is None and self.purpose is not None

    def split_called(self, name: str) -> str | None:
        """The benchmark's split that has this very name."""
        return next((split for split, names in self.spellings.items() if _plain(name) in map(_plain, names)), None)

    def split_named_in(self, name: str) -> str | None:
        """The longest name wins, so that `test_mini` is not the `test` split."""
        text = f"_{_plain(name)}_"
        found = [(len(each), split) for split, names in self.spellings.items() for each in names if f"_{each}_" in text]
        return max(found)[1] if found else None

    def folder_among(self, names: Sequence[str], place: object) -> str:
        """Which of these folders, each a split, stands for this one."""
        purpose = self.purpose
        free = [name for name in names if self.split_called(name) is None]
        # From the surest match to the loosest.
        fitting = (
            [name for name in names if self.split_called(name) == self.split]
            or [name for name in free if purpose and _PURPOSES.get(name.lower()) == purpose]
            or [name for name in free if purpose and leading_purpose(name) == purpose]
            or [name for name in free if purposes_in(name) == {purpose}]
        )
        if not fitting and self.takes_any and len(names) == 1:
            fitting = free
        if len(fitting) == 1:
            return fitting[0]
        if fitting or self.takes_any:
            raise several_splits(place, names)
        raise SplitNotFound(f"{place} has folders for other splits, and none for {self.split}")

    def holds(self, paths: Sequence[PurePath], place: PurePath) -> list[bool]:
        """For each of these files under `place`, whether it is outside the folders of the other splits."""
        others = set()
        for parent, names in splits_among(paths).items():
            own = self.folder_among(names, place / parent)
            others |= {parent / name for name in names if name != own}
        return [not others or others.isdisjoint(path.parents) for path in paths]


def subfolders_of(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith((".", "__MACOSX")))


def named_folder(folder: Path, names: Sequence[str]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_dir()), None)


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
        # Excel keeps a lock file such as ~$rows.xlsx beside an open workbook.
        and not path.name.startswith((".", "~$"))
        and path.name not in _NOT_ROWS
        and path.is_file()
    ]


def find_tables(folder: Path, wanted: RequestedSplit) -> list[Path]:
    """The files that make up a split; none if the folder has no table at all."""
    plain, others = _ending_in(folder, TABLE_SUFFIXES), _ending_in(folder, _PACKED_TABLES)

    def split_of(path: Path) -> tuple[str | None, set[str]]:
        return wanted.split_named_in(path.stem), purposes_in(path.name)

    if plain:
        # Beside plain tables, a compressed one counts only if it is named for a split that they lack.
        present = [split_of(path) for path in plain]
        others = [path for path in others if any(split_of(path)) and split_of(path) not in present]
    return _choose(folder, plain + others, wanted, _SHARD) if plain or others else []


def find_archives(folder: Path, wanted: RequestedSplit) -> list[Path]:
    archives = _ending_in(folder, packed.TAR_SUFFIXES)
    if not archives:
        return []
    shards = _choose(folder, archives, wanted, _NUMBER)
    # A name such as `v2-003.tar` has several numbers. The one that differs from shard to shard counts them.
    numbers_by_shard = [[int(number) for number in _NUMBER.findall(path.name)] for path in shards]
    for at_one_position in zip(*numbers_by_shard, strict=True):
        numbers = set(at_one_position)
        before_gaps = [number for number in numbers if number + 1 not in numbers and number != max(numbers)]
        if len(numbers) == len(shards) and before_gaps:
            missing, found = min(before_gaps) + 1, listing(path.name for path in shards)
            raise SetupError(f"{folder}: shard {missing} is missing from {found}. Fetch it, or name one file.")
    return shards


def is_named_for_another(table: Path, wanted: RequestedSplit) -> bool:
    """Whether it has the customary name of another split, as `train.csv` has when `test` is wanted."""
    purposes = purposes_in(table.name)
    return bool(purposes) and wanted.purpose not in purposes and not wanted.split_named_in(table.stem)


def has_archive_for(folder: Path, wanted: RequestedSplit) -> bool:
    return any(purposes_in(path.name) == {wanted.purpose} for path in _ending_in(folder, packed.TAR_SUFFIXES))


def subfolder_with_table(folder: Path, wanted: RequestedSplit) -> Path | None:
    names = [
        path.name
        for path in subfolders_of(folder)
        if purposes_in(path.name) == {wanted.purpose} and _ending_in(path, TABLE_SUFFIXES + _PACKED_TABLES)
    ]
    return folder / wanted.folder_among(names, folder) if names else None


def _choose(folder: Path, files: list[Path], wanted: RequestedSplit, numbering: re.Pattern[str]) -> list[Path]:
    """The files of the wanted split. If there are several, their names differ only in their `numbering`."""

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
