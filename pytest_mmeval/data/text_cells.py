"""Cells that must not be used as they stand: an answer that is a list written as text, and an empty question."""

import ast
import contextlib
import json
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.errors import SampleError
from pytest_mmeval.text import one_line

from .rows import Fields

QUESTION_COLUMNS = ("question", "query")
OPTION_COLUMNS = ("choices", "options")

_ITEM = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", re.S)
# NumPy writes no commas between the items.
_LIST_OF_TEXTS = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})\s*+,?\s*+)*+\]", re.S)
_LOOKS_LIKE_ONE = re.compile(r"""\[\s*+["'“‘„].*["'”’“]\s*+\]""", re.S)
_LONE_NUMBER = re.compile(r"\[\s*(-?\d+(?:\.\d+)?)\s*\]")


class ListColumn(NamedTuple):
    """A column of answers in which brackets mean a list."""

    name: str
    # If no list has more than one item, the brackets say nothing, and each cell is its item.
    has_several: bool

    def read(self, fields: Fields) -> Any:
        """Raises SampleError."""
        cell = fields[self.name]
        try:
            items = _items(cell) if _may_be_list(fields, self.name) else None
        except ValueError:
            raise SampleError(
                f"the {self.name!r} looks like a list, and cannot be read as one: {one_line(cell, 80)}. "
                'Write it as ["one", "another"], or one answer without brackets.'
            ) from None
        if items is None:
            return cell
        return items if self.has_several else "".join(items)


def find_list_columns(rows: Sequence[Fields], answers: Collection[str]) -> dict[str, ListColumn]:
    found = {}
    for name in answers:
        cells = [row[name] for row in rows if _may_be_list(row, name)]
        if any(map(_LOOKS_LIKE_ONE.fullmatch, cells)) or (cells and all(map(_LONE_NUMBER.fullmatch, cells))):
            found[name] = ListColumn(name, any(map(_has_several, cells)))
    return found


def _may_be_list(fields: Fields, column: str) -> bool:
    cell = fields.get(column)
    if not isinstance(cell, str) or not cell.startswith("[") or not cell.endswith("]"):
        return False
    # A question's options may themselves be written as lists, and then so is its answer.
    return not any(_offers(fields.get(name), cell) for name in OPTION_COLUMNS)


def _offers(options: Any, answer: str) -> bool:
    if isinstance(options, str):
        return answer in options and answer != options
    return isinstance(options, list) and answer in options


def _has_several(cell: str) -> bool:
    with contextlib.suppress(ValueError):
        return len(_items(cell) or ()) > 1
    return False


def _items(cell: str) -> list[str] | None:
    """None for bare words in brackets: `[0, 1]` may be an interval, and `[noise]` is a tag. Raises ValueError."""
    if number := _LONE_NUMBER.fullmatch(cell):
        return [number[1]]
    if _LIST_OF_TEXTS.fullmatch(cell):
        return [_unquoted(item) for item in _ITEM.findall(cell)]
    if not _LOOKS_LIKE_ONE.fullmatch(cell):
        return None
    try:
        return [str(item) for item in ast.literal_eval(cell) if item is not None]
    except (SyntaxError, TypeError, MemoryError, RecursionError):
        raise ValueError(cell) from None


def _unquoted(item: str) -> str:
    """From JSON's quotes or Python's."""
    with contextlib.suppress(ValueError):
        return str(json.loads(item, strict=False))
    try:
        return str(ast.literal_eval(item.replace("\n", "\\n")))
    except SyntaxError:
        raise ValueError(item) from None


def is_empty_question(column: str, cell: Any) -> bool:
    return column in QUESTION_COLUMNS and isinstance(cell, str) and not cell.strip()
