"""JSON, JSON Lines, CSV, Parquet and Arrow files as rows, recognised by content."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pytest_mmeval.data import packed
from pytest_mmeval.data.rows import Row, fold, make_row
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media import unsupported
from pytest_mmeval.text import listing

from .delimited import read_delimited

MAX_NESTING = 100
TABLE_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet")

_BLANK = re.compile(r"\s*")
_STRINGS_AND_BRACKETS = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')
# pandas writes NaN for an empty cell.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


def read_rows(path: str | Path, columns: Collection[str] = ()) -> list[dict[str, Any]]:
    """Read a JSON, JSON Lines, CSV or Parquet file. The `columns` expected help to find a CSV's header."""
    return [row.fields for row in read_table(Path(path), columns)]


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(unsupported.HEAD_BYTES)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None


def read_table(path: Path, expected: Collection[str] = ()) -> list[Row]:
    head = _head(path)
    if head.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
        from .arrow import read_arrow, read_parquet

        return read_parquet(path) if head.startswith(b"PAR1") else read_arrow(path)
    if other := unsupported.describe(head):
        raise SetupError(f"{path}: this is {other}")
    text = read_text(path)
    if not text or text.isspace():
        raise SetupError(f"{path}: the file is empty")
    name = path.stem if path.suffix.lower() in packed.SUFFIXES else path.name
    if name.lower().endswith((".json", ".jsonl", ".ndjson")) or re.match(r'\s*(\{\s*"|\[\s*\{)', text):
        return list(_JsonReader(text, path).rows())
    return read_delimited(text, path, expected)


def read_json(path: Path) -> Any:
    """A file that holds one value."""
    return _JsonReader(read_text(path), path).only_value()


def why_no_table(rows: list[Row], expected: Collection[str]) -> str | None:
    """What a file really is, if advice on its columns would mislead."""
    if not rows:
        return "it has no rows, at most a header"
    fields = rows[0].fields
    if len(rows) > 1 or any(fold(name) in fields for name in expected):
        return None
    tables = [name for name, cell in fields.items() if isinstance(cell, list) and cell and isinstance(cell[0], dict)]
    advice = "Write one object for each sample, or read it with @benchmark(…, read=…)."
    if len(tables) > 1:
        kind = "COCO's format" if {"images", "annotations"} <= fields.keys() else "one object"
        return f"it is {kind}, with several lists ({listing(tables)}) and not one of rows. {advice}"
    is_json = rows[0].place.endswith(", line 1")
    if is_json and len(fields) > 1 and len({type(cell) for cell in fields.values()}) == 1:
        return f"it is one object, which seems keyed by id ({listing(fields, 3)}), and not a list of rows. {advice}"
    return None


class _JsonReader:
    """Reads value by value, so that each row knows its line."""

    def __init__(self, text: str, path: Path) -> None:
        self._text, self._path = text, str(path)
        self._at = self._counted = 0
        self._line = 1

    def rows(self) -> Iterator[Row]:
        if self._peek() == "[":
            yield from self._array()
            if self._peek():
                raise SetupError(f"{self._place()}: more text follows the list")
            return
        first, place = self._value()
        if not self._peek() and (wrapped := _wrapped_rows(first)) is not None:
            yield from (make_row(cells, f"{self._path}, row {n}") for n, cells in enumerate(wrapped, 1))
            return
        yield make_row(first, place)
        while self._peek():
            yield make_row(*self._value())

    def only_value(self) -> Any:
        self._peek()
        value, _ = self._value()
        if self._peek():
            raise SetupError(f"{self._place()}: more text follows the JSON value")
        return value

    def _array(self) -> Iterator[Row]:
        self._at += 1
        while self._peek() != "]":
            yield make_row(*self._value())
            if self._peek() == ",":
                self._at += 1
            elif self._peek() != "]":
                problem = "expected a comma" if self._peek() else "the file ends before its list does"
                raise SetupError(f"{self._place()}: not valid JSON: {problem}")
        self._at += 1

    def _peek(self) -> str:
        blank = _BLANK.match(self._text, self._at)
        self._at = blank.end() if blank else self._at
        return self._text[self._at : self._at + 1]

    def _place(self) -> str:
        self._line += self._text.count("\n", self._counted, self._at)
        self._counted = self._at
        return f"{self._path}, line {self._line}"

    def _value(self) -> tuple[Any, str]:
        place, start = self._place(), self._at
        try:
            value, self._at = _DECODER.raw_decode(self._text, start)
            too_deep = self._at - start > 2 * MAX_NESTING and _is_too_deep(self._text[start : self._at])
        except json.JSONDecodeError as error:
            raise SetupError(f"{self._path}, line {error.lineno}: not valid JSON: {error.msg}") from None
        except ValueError as error:
            raise SetupError(f"{place}: {error}") from None
        except RecursionError:
            too_deep = True
        if too_deep:
            raise SetupError(f"{place}: nested deeper than the limit of {MAX_NESTING} levels")
        return value, place


def _is_too_deep(text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return False
    depth = 0
    for token in _STRINGS_AND_BRACKETS.findall(text):
        depth += (token in "[{") - (token in "]}")
        if depth > MAX_NESTING:
            return True
    return False


def _wrapped_rows(value: Any) -> list[Any] | None:
    """The rows of `{"data": [{…}, …]}`. An object with an id is itself a row."""
    if not isinstance(value, dict) or "id" in value:
        return None
    lists = [cell for cell in value.values() if isinstance(cell, list) and cell and isinstance(cell[0], dict)]
    return lists[0] if len(lists) == 1 else None
