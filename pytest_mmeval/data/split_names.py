"""Tells by their names which files and folders are splits, and which of them is wanted."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing

# The customary names of splits, by what they are for.
_PURPOSES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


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
        for folder in (parent, *parent.parents)[:-1]:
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
        purpose = leading_purpose(self.split) or ("test" if self.split == next(iter(self.spellings)) else None)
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
        free, purpose = [name for name in names if self.split_called(name) is None], self.purpose
        fitting = (
            [name for name in names if self.split_called(name) == self.split]
            or [name for name in free if purpose and _PURPOSES.get(name.lower()) == purpose]
            or [name for name in free if purpose and leading_purpose(name) == purpose]
            or [name for name in free if purposes_in(name) == {purpose}]
            or (free if self.takes_any and len(names) == 1 else [])
        )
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
