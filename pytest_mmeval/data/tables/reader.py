"""JSON, JSON Lines, CSV, Excel, Parquet and Arrow files as rows, recognised by content."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval.data import packed, text_files
from pytest_mmeval.data.rows import Row, fold, raising_faults
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media import unsupported
from pytest_mmeval.text import listing

from .arrow import read_arrow, read_parquet
from .delimited import read_delimited
from .json_rows import LoneObject, is_list_of_objects, read_json_rows
from .workbook import is_workbook, read_workbook, workbook_as_text


class _BinaryFormat(NamedTuple):
    # What such a file may start with.
    starts: tuple[bytes, ...]
    # By which it is found in a folder.
    suffixes: tuple[str, ...]
    # Gets the file, and the names of the columns that are expected in it.
    read: Callable[[Path, Collection[str]], list[Row]]


_BINARY_FORMATS = (
    _BinaryFormat((b"PAR1",), (".parquet",), lambda path, expected: read_parquet(path)),
    # An .arrow file may be only a cache of the table beside it, so `splits.py` ranks it with the compressed ones.
    _BinaryFormat((b"ARROW1", b"\xff\xff\xff\xff"), (), lambda path, expected: read_arrow(path)),
)
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_START_OF_JSON = re.compile(r'\s*(\{\s*"|\[\s*\{)')
TABLE_SUFFIXES = (*_JSON_SUFFIXES, ".csv", ".tsv", *(suffix for each in _BINARY_FORMATS for suffix in each.suffixes))


def read_rows(path: str | Path, columns: Collection[str] = ()) -> list[dict[str, Any]]:
    """Read a JSON, JSON Lines, CSV, Excel or Parquet file. The `columns` expected help to find the header."""
    return [raising_faults(row.fields) for row in read_table(Path(path), columns)]


def read_text(path: str | Path) -> str:
    """Read a text file in Unicode, compressed or not, or a workbook's sheet as tab-separated lines."""
    return workbook_as_text(Path(path)) if is_workbook(Path(path)) else text_files.read_text(path)


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(unsupported.HEAD_BYTES)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None


def read_table(path: Path, expected: Collection[str] = ()) -> list[Row]:
    head = _head(path)
    for format in _BINARY_FORMATS:
        if head.startswith(format.starts):
            return format.read(path, expected)
    if is_workbook(path):
        return read_workbook(path, expected)
    if other := unsupported.describe(head):
        raise SetupError(f"{path}: this is {other}")
    text = text_files.read_text(path)
    if not text or text.isspace():
        raise SetupError(f"{path}: the file is empty")
    name = path.stem if path.suffix.lower() in packed.SUFFIXES else path.name
    if name.lower().endswith(_JSON_SUFFIXES) or _START_OF_JSON.match(text):
        return read_json_rows(text, path)
    return read_delimited(text, path, expected)


def why_no_table(rows: list[Row], expected: Collection[str]) -> str | None:
    """What a file really is, if advice on its columns would mislead."""
    if not rows:
        return "it has no rows, at most a header"
    fields = rows[0].fields
    if len(rows) > 1 or any(fold(name) in fields for name in expected):
        return None
    tables = [name for name, cell in fields.items() if is_list_of_objects(cell)]
    advice = "Write one object for each sample, or read it with @benchmark(…, read=…)."
    if len(tables) > 1:
        kind = "COCO's format" if {"images", "annotations"} <= fields.keys() else "one object"
        return f"it is {kind}, with several lists ({listing(tables)}) and not one of rows. {advice}"
    are_cells_alike = len({type(cell) for cell in fields.values()}) == 1
    if isinstance(rows[0], LoneObject) and len(fields) > 1 and are_cells_alike:
        return f"it is one object, which seems keyed by id ({listing(fields, 3)}), and not a list of rows. {advice}"
    return None
