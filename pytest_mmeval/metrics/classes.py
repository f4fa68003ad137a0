"""The classes of a classification, as text."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest
from pytest_mmeval.text import listing

_MOST_NAMED = 12
_TWINS = {"True": "1", "False": "0", "1": "True", "0": "False"}


class Classes(NamedTuple):
    names: frozenset[str]
    positive: str | None
    description: str

    def find(self, value: Any) -> str | None:
        """The class that a value names. A truth value is also 1 or 0, as in Python."""
        name = class_name(value)
        twin = _TWINS.get(name) if not isinstance(value, str) else None
        return next((each for each in (name, twin) if each in self.names), None) if value is not None else None


def class_name(value: Any) -> str:
    """A dataset's 4 or 4.0 and a reply's "4" are one class."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def read_classes(classes: Iterable[Any], positive: Any) -> Classes:
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        raise SetupError(f"score.classification needs a list of classes, not {classes!r}")
    return _checked(tuple(map(class_name, classes)), None if positive is None else class_name(positive))


@functools.lru_cache(maxsize=64)
def _checked(names: tuple[str, ...], positive: str | None) -> Classes:
    if len(names) < 2 or len(set(names)) < len(names) or "" in names:
        raise SetupError(f"score.classification needs two classes or more, each named once. It has: {listing(names)}")
    if positive is not None and positive not in names:
        raise SetupError(f"score.classification: positive={positive!r} is not among the classes: {listing(names)}")
    ordered = sorted(names)
    shown = ", ".join(ordered) if len(names) <= _MOST_NAMED else f"{listing(ordered, 3)} ({digest(ordered)[:8]})"
    return Classes(
        frozenset(names), positive, f"the classes {shown}" + (f"; {positive} is positive" if positive else "")
    )
