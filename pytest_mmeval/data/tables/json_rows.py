"""Rows in JSON: a list of objects, an object that holds such a list, or one object after another."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_mmeval.data.rows import Row, make_row
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.errors import SetupError

MAX_NESTING = 100

_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
_NEXT_VALUE = re.compile(r"\S")
_NEXT_ITEM = re.compile(r"[^\s,\]]")
# pandas writes NaN for an empty cell.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


class LoneObject(Row):
    """A row that is its whole file. It may be no row at all, but a mapping from ids to rows."""


def read_json_rows(text: str, path: Path) -> list[Row]:
    values = list(_values(text, path))
    if len(values) > 1:
        return [_row(value, place) for value, place in values]
    value, place = values.pop()
    if isinstance(value, list):
        # The list is now known to be valid. It is read again item by item, since `json` does not tell their lines.
        del value
        return [_row(item, place) for item, place in _values(text, path, text.index("[") + 1, _NEXT_ITEM)]
    if wrapped := _wrapped_rows(value):
        return [_row(cells, f"{path}, row {number}") for number, cells in enumerate(wrapped, 1)]
    return [LoneObject(*_row(value, place))]


def read_json(path: Path) -> Any:
    """A file that holds one value."""
    values = list(_values(read_text(path), path))
    if len(values) != 1:
        raise SetupError(f"{path}: expected one JSON value, and found {len(values)}")
    value, place = values[0]
    _check_nesting(value, place)
    return value


def is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _values(
    text: str, path: Path, end: int = 0, next_start: re.Pattern[str] = _NEXT_VALUE
) -> Iterator[tuple[Any, str]]:
    """Each JSON value that follows `end` in the text, with its place."""
    line, start = 1, 0
    while following := next_start.search(text, end):
        line += text.count("\n", start, following.start())
        start, place = following.start(), f"{path}, line {line}"
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise SetupError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
        except ValueError as error:  # an integer with more digits than Python reads
            raise SetupError(f"{place}: {error}") from None
        except RecursionError:
            raise SetupError(f"{place}: {_TOO_DEEP}") from None
        yield value, place


def _wrapped_rows(value: Any) -> list[Any] | None:
    """The rows of `{"data": [{…}, …]}`. An object with an id is itself a row."""
    if not isinstance(value, dict) or "id" in value:
        return None
    lists = [cell for cell in value.values() if is_list_of_objects(cell)]
    return lists[0] if len(lists) == 1 else None


def _row(cells: Any, place: str) -> Row:
    _check_nesting(cells, place)
    return make_row(cells, place)


def _check_nesting(value: Any, place: str, depth: int = 1) -> None:
    """`json` reads deeper values than we could later copy and store."""
    if not isinstance(value, dict | list):
        return
    if depth > MAX_NESTING:
        raise SetupError(f"{place}: {_TOO_DEEP}")
    cells = value.values() if isinstance(value, dict) else value
    for cell in cells:
        if not isinstance(cell, str):
            _check_nesting(cell, place, depth + 1)
