"""CSV as spreadsheets save it: any usual delimiter, a title above the header, blank rows."""

import contextlib
import csv
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from pytest_mmeval.data.rows import Fields, Row, fold
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import count

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 30
_MAX_CELL = 1 << 27
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# Common Voice never quotes, and many of its sentences are quotations.
_NEVER_QUOTED = {"client_id", "path", "sentence"}


def read_delimited(text: str, path: Path, expected: Collection[str]) -> list[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    wanted = {fold(name) for name in expected}
    (_, _, header_line), delimiter = max(
        ((_best_header(text, delimiter, wanted), delimiter) for delimiter in _DELIMITERS),
        key=lambda found: found[0][:2],
    )
    is_plain = delimiter == "\t" and is_unquoted(text, path, header_line)
    lines = _split_at_tabs(text, header_line) if is_plain else _lines(text, delimiter, path, header_line)
    header = [fold(name) for name in next(lines, (0, []))[1]]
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
    if any('"' in name for name in header) or any(
        len(cells) != len(header) for _, cells in _split_at_tabs(text, start)
    ):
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
            if any(stripped := [cell.strip() for cell in cells]):
                yield line, stripped
            line = start + reader.line_num
    except csv.Error as error:
        raise SetupError(f"{path}, line {line}: a quote is unclosed or out of place ({error})") from None


def _best_header(text: str, delimiter: str, wanted: set[str]) -> tuple[int, int, int]:
    """The likeliest header: how many expected columns it names, how many cells it fills, and its line."""
    candidates = []
    for line, raw in enumerate(itertools.islice(_raw_lines(text), _HEADER_WITHIN), 1):
        with contextlib.suppress(csv.Error):
            cells = next(csv.reader([raw], delimiter=delimiter, skipinitialspace=True), [])
            if filled := [fold(cell) for cell in cells if cell.strip()]:
                candidates.append((len(wanted.intersection(filled)), len(filled), line))
    if any(named for named, _, _ in candidates):
        return max(candidates, key=lambda found: found[:2])
    # With no name to go by, only a lone cell is taken for a title: a wider row might be the header.
    return next((found for found in candidates if found[1] > 1), candidates[0] if candidates else (0, 0, 1))
