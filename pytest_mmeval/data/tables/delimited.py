"""CSV as spreadsheets save it: any usual delimiter, a title above the header, blank rows."""

import contextlib
import csv
import functools
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.data.rows import Row, fold
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import count

from .header import HEADER_WITHIN, named_rows

_DELIMITERS = ",;\t|"
_MAX_CELL = 1 << 27
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_QUOTED = re.compile(r'"[^"]*(?:"|$)')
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
    checked = _checked(lines, names, best, text, path)
    return named_rows(names, f"{path}, line {header_line}", checked)


def _checked(
    lines: Iterator[tuple[int, list[str]]], names: list[str], header: _Header, text: str, path: Path
) -> Iterator[tuple[list[str], str]]:
    """Each line's cells and place. A delimiter that was meant as text would cut its cell short, so that is refused."""
    delimiter = header.delimiter
    width = max((index + 1 for index, name in enumerate(names) if fold(name)), default=0)
    raw = functools.cache(lambda: text.split("\n"))

    def has_spaced_delimiter(line: int) -> bool:
        return bool(re.search(rf"{re.escape(delimiter)} +\w", _QUOTED.sub("", raw()[line - 1])))

    # No sentence holds a tab, so after one a cell without a name is only a remark in the margin.
    is_in_sentences = delimiter != "\t"
    for line, cells in lines:
        overflow = cells[width:] if is_in_sentences else cells[len(names) :]
        # The rest of a sentence may also land in a last column that was empty, and leave a blank cell over.
        has_blank_over = is_in_sentences and len(cells) > len(names)
        is_shifted = has_blank_over and has_spaced_delimiter(line) and not has_spaced_delimiter(header.line)
        if len(cells) < width or any(overflow) or is_shifted:
            also = ", and a column needs a name" if width < len(cells) <= len(names) else ""
            raise SetupError(
                f"{path}, line {line}: {count(len(cells), 'cell')}, but the header on line {header.line} has {width}. "
                f"A cell that holds {delimiter!r} needs quotes{also}."
            )
        yield cells, f"{path}, line {line}"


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
    for line, raw in enumerate(itertools.islice(_raw_lines(text), HEADER_WITHIN), 1):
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
