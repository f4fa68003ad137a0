"""A row of a table, and where it stands."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.errors import SampleError, SetupError

_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.I)
_AMOUNT = re.compile(r"[-+\d\s.,:%]+")


@functools.lru_cache(maxsize=4096)
def fold(column: str) -> str:
    """A column's name without case, and with spaces and hyphens as underscores."""
    return re.sub(r"[\s_-]+", "_", str(column).strip().strip("\ufeff\u200b").casefold())


class Fields(dict[str, Any]):
    """A row's cells, found by any spelling of their column's name."""

    __slots__ = ()

    def __missing__(self, column: str) -> Any:
        if fold(column) == column:
            raise KeyError(column)
        return self[fold(column)]

    def __contains__(self, column: object) -> bool:
        return isinstance(column, str) and dict.__contains__(self, fold(column))

    def get(self, column: str, default: Any = None, /) -> Any:
        return dict.get(self, fold(column), default)


class FaultyCell(SampleError):
    """Stands for a cell that has no value, such as a spreadsheet's #N/A. Only what reads that cell fails."""


class _RaisingFields(Fields):
    __slots__ = ()

    def __getitem__(self, column: str) -> Any:
        return _unless_faulty(super().__getitem__(column))

    def get(self, column: str, default: Any = None, /) -> Any:
        return _unless_faulty(super().get(column, default))


def _unless_faulty(cell: Any) -> Any:
    if isinstance(cell, FaultyCell):
        raise SampleError(str(cell))
    return cell


def raising_faults(fields: Fields) -> Fields:
    """The cells for a benchmark's own code, which would take a faulty one for a value."""
    return _RaisingFields(fields) if FaultyCell in map(type, fields.values()) else fields


class Row(NamedTuple):
    fields: Fields
    place: str


@functools.lru_cache(maxsize=256)
def _folded(columns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(fold, columns))


def make_row(cells: Any, place: str) -> Row:
    # Nearly every row is a dict, which is much quicker to test for than a Mapping.
    if not isinstance(cells, dict) and not isinstance(cells, Mapping):
        raise SetupError(f"{place}: expected an object with named fields, found {type(cells).__name__}")
    fields = Fields(zip(_folded(tuple(cells)), cells.values(), strict=True))
    if len(fields) < len(cells):
        twins = [column for column in cells if sum(fold(column) == fold(other) for other in cells) > 1]
        raise SetupError(f"{place}: the columns {twins[0]!r} and {twins[1]!r} have the same name")
    return Row(fields, place)


def is_total(row: Row, others: Sequence[Row]) -> bool:
    """Whether it is a spreadsheet's sum: the word, then only numbers, and a blank where every other row has a cell."""
    texts = [as_text(cell) for cell in row.fields.values() if isinstance(cell, str | int | float)]
    filled = [text for text in texts if text]
    if not others or not filled:
        return False
    word, *amounts = filled
    if not _TOTAL.fullmatch(word) or not all(map(_AMOUNT.fullmatch, amounts)):
        return False
    blank = (column for column in others[0].fields if not as_text(row.fields.get(column)))
    return any(all(as_text(other.fields.get(column)) for other in others) for column in blank)


def as_text(value: Any) -> str:
    """An id or a tag as text. A spreadsheet's 7.0 is 7."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()
