"""CSV as spreadsheets save it: any usual delimiter, a title above the header, blank rows."""

import contextlib
import csv
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.data.rows import Fields, Row, fold
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import count

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_MAX_CELL = 1 << 27
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# Common Voice never quotes, and many of its sentences are quotations.
_NEVER_QUOTED = {"client_id", "path", "sentence"}


class _Header(NamedTuple):
    """A line that may be the header, when it is split at this delimiter."""

    line: int
    delimiter: str
    expected_names: int
    filled_cells: int

    def likelihood(self) -> tuple[int, int]:
        return self.expected_names, self.filled_cells


def read_delimited(text: str, path: Path, expected: Collection[str]) -> list[Row]:
    # A cell may hold a picture as base64. The csv module has this limit only for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    wanted = {fold(name) for name in expected}
    best = max((_best_header(text, delimiter, wanted) for delimiter in _DELIMITERS), key=_Header.likelihood)
    header_line, delimiter = best.line, best.delimiter
    is_plain = delimiter == "\t" and is_unquoted(text, path, header_line)
    lines = _split_at_tabs(text, header_line) if is_plain else _lines(text, delimiter, path, header_line)
    _, names = next(lines, (header_line, []))
    header = [fold(name) for name in names]
    if twins := [name for name in header if name and header.count(name) > 1]:
        raise SetupError(f"{path}, line {header_line}: two columns are named {twins[0]!r}")
    width = max((index + 1 for index, name in enumerate(header) if name), default=0)
    rows = []
    for line, cells in lines:
        if len(cells) < width or any(cells[len(header) :]):
            raise SetupError(
                f"{path}, line {line}: {count(len(cells), 'cell')}, but the header on line {header_line} has {width}. "
                f"A cell that holds {delimiter!r} needs quotes."
            )
        # Files joined end to end repeat their header.
        if fold(cells[0]) != header[0] or [fold(cell) for cell in cells] != header:
            fields = Fields(zip(header, cells, strict=False))
            fields.pop("", None)
            rows.append(Row(fields, f"{path}, line {line}"))
    return rows


def _raw_lines(text: str) -> Iterator[str]:
    return (line[0] for line in _LINE.finditer(text))


def _split_at_tabs(text: str, start: int) -> Iterator[tuple[int, list[str]]]:
    numbered = enumerate(itertools.islice(_raw_lines(text), start - 1, None), start)
    return ((number, [cell.strip() for cell in line.split("\t")]) for number, line in numbered if not line.isspace())


def is_unquoted(text: str, path: Path, start: int = 1) -> bool:
    """Whether a TSV's quotes are its cells' own. Spreadsheets quote some cells, and most programs do not."""
    if '"' not in text:
        return False
    _, header = next(_split_at_tabs(text, start))
    if any('"' in name for name in header):
        return False
    if any(len(cells) != len(header) for _, cells in _split_at_tabs(text, start)):
        return False
    if _NEVER_QUOTED.issubset(header) and '""' not in text:
        return True
    # Every line is a whole row, so a quotation that runs over several would swallow rows.
    try:
        return any("\n" in cell for _, cells in _lines(text, "\t", path, start) for cell in cells)
    except SetupError:
        return True


def _lines(text: str, delimiter: str, path: Path, start: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line on which it starts."""
    source = itertools.islice(_raw_lines(text), start - 1, None)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield line, stripped
            line = start + reader.line_num
    except csv.Error as error:
        raise SetupError(f"{path}, line {line}: a quote is unclosed or out of place ({error})") from None


def _best_header(text: str, delimiter: str, wanted: set[str]) -> _Header:
    candidates = []
    for line, raw in enumerate(itertools.islice(_raw_lines(text), _HEADER_WITHIN), 1):
        with contextlib.suppress(csv.Error):
            cells = next(csv.reader([raw], delimiter=delimiter, skipinitialspace=True), [])
            if filled := [fold(cell) for cell in cells if cell.strip()]:
                candidates.append(_Header(line, delimiter, len(wanted.intersection(filled)), len(filled)))
    if not candidates:
        return _Header(1, delimiter, expected_names=0, filled_cells=0)
    if any(each.expected_names for each in candidates):
        return max(candidates, key=_Header.likelihood)
    # With no name to go by, only a lone cell is taken for a title: a wider row might be the header.
    return next((each for each in candidates if each.filled_cells > 1), candidates[0])
