"""CSV and TSV with or without a header, which takes in Audacity labels and DCASE event lists."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..labels import AUDIO_NAME
from .columns import Column, find_columns
from .reading import Reading, is_comment
from .times import is_time, is_unknown, seconds
from .typed import Line, is_blank, read_stray

_DELIMITERS = "\t;|, "
_HEADER_WITHIN = 50
# In 00:01:03,000,00:01:25,000,news two of the commas are decimal.
_COMMA_CLOCKS = re.compile(r"(\d:\d\d),(\d+)\s*,\s*(\d+:[\d:]+),(\d+)(?=\s*(?:,|$))")
# A spreadsheet's last row of sums.
_TOTAL = re.compile(
    r'(?:[^\t,;|]*[\t,;|])*?\s*"?(?:(?:grand )?totals?|sum|somme|mean|average):?"?\s*(?:[\t,;|]|$)', re.I
)
_TYPED_RANGE = re.compile(r"\d\]?\s*(?:-+>?|[–—→\t])\s*\[?\d+:\d\d")


class _TableRow(NamedTuple):
    line: int
    text: str
    cells: list[str]


class _Header(NamedTuple):
    line: int
    delimiter: str
    # How many of its names we know, such as start and label.
    roles: int


def read_table(lines: Sequence[Line], reading: Reading) -> bool:
    """False if the lines are not a table."""
    # Under a label, Audacity may give its frequencies.
    lines = [(number, text) for number, text in lines if not text.startswith("\\\t")]
    total = lines.pop() if len(lines) > 2 and _TOTAL.match(lines[-1][1]) else None
    is_table = _read_rows(lines, reading)
    if is_table and total:
        reading.leave_out(*total, may_be_row=False)
    return is_table


def _read_rows(lines: Sequence[Line], reading: Reading) -> bool:
    candidates = (_find_header(lines, delimiter) for delimiter in _DELIMITERS)
    if headers := [header for header in candidates if header]:
        best = max(headers, key=lambda header: (header.roles, -header.line))
        _read_headed(lines, best.line, best.delimiter, reading)
        return True
    return any(_read_headless(list(_rows(lines, delimiter)), delimiter, reading) for delimiter in _DELIMITERS)


def _cells(text: str, delimiter: str) -> list[str]:
    if delimiter == ",":
        text = _COMMA_CLOCKS.sub(r"\1.\2,\3.\4", text)
    elif delimiter == "|":
        text = text.strip().strip("|")
    elif delimiter == " ":
        text = text.strip().replace("\t", " ")
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True), [])
    except csv.Error:  # a label such as "Live" at five
        cells = [re.sub(r'^"([^"]*)"$', r"\1", cell.strip()) for cell in text.split(delimiter)]
    return [cell.strip() for cell in cells]


def _rows(lines: Sequence[Line], delimiter: str) -> Iterator[_TableRow]:
    """A quoted cell may go on over lines, up to one that has times of its own."""
    opens = re.compile(rf'(?:^|{re.escape(delimiter)})"(?:[^"]|"")*$')
    at = 0
    while at < len(lines):
        number, text = lines[at]
        at += 1
        if text.count('"') % 2 and opens.search(text):
            for last, (_, more) in enumerate(lines[at : at + 20], at):
                if sum(map(is_time, more.partition('"')[0].split(delimiter))) > 1:
                    break
                if more.count('"') % 2:
                    text, at = " ".join([text, *(each for _, each in lines[at : last + 1])]), last + 1
                    break
        yield _TableRow(number, text, _cells(text, delimiter))


def _find_header(lines: Sequence[Line], delimiter: str) -> _Header | None:
    for at, (number, text) in enumerate(lines[:_HEADER_WITHIN]):
        names = _cells(text.lstrip("#"), delimiter)
        columns = find_columns(names)
        if "start" not in columns or len(columns) < 2 or any(map(is_time, names)):
            continue
        # The rows below must fit it. Above a typed list, a line such as `start - end label` is only a note.
        below = [row.cells for row in _rows(lines[at + 1 : at + 21], delimiter)]
        start = columns["start"].position
        fits = any(len(cells) > 1 and any(map(is_time, cells[start : start + 1])) for cells in below)
        if delimiter == " ":
            fits = fits and len(columns) == len(names) and not any("-" in cells or "-->" in cells for cells in below)
        if fits or (len(columns) > 2 and (delimiter != " " or not below)):
            return _Header(number, delimiter, len(columns))
    return None


def _read_headed(lines: Sequence[Line], header_line: int, delimiter: str, reading: Reading) -> None:
    for number, text in lines:
        if number < header_line and not text.lower().startswith("sep="):
            read_stray(number, text, reading)
    names = _cells(dict(lines)[header_line].lstrip("#"), delimiter)
    width = max(at for at, name in enumerate(names) if name) + 1
    rows = list(_rows([line for line in lines if line[0] > header_line], delimiter))
    columns = _completed(names, rows)
    ends_in_label = width == len(names) and "label" in columns and columns["label"].position == width - 1
    times = [columns[role].position for role in ("start", "end", "duration") if role in columns]
    for number, text, cells in rows:
        if [cell.lower() for cell in cells] == [name.lower() for name in names]:
            continue  # files joined end to end repeat their header
        given = [cells[at] if at < len(cells) else "" for at in times]
        is_row = any(map(is_time, given)) or (len(cells) > max(times) and all(map(is_unknown, given)))
        if text.lstrip().startswith(("# ", "//")) or (is_comment(text) and not is_row):
            reading.leave_out(number, text)
        elif not is_row and sum(map(bool, cells)) < max(2, len(columns)) and not _names_only_a_clip(cells, columns):
            read_stray(number, text, reading)
        else:
            if any(cells[len(names) :]):
                if not ends_in_label or (delimiter == "," and cells[width - 1].isdigit()):
                    problem = f"{len(cells)} cells, but the header on line {header_line} has {width}."
                    reading.fail(number, f"{problem} A cell that holds {delimiter!r} needs quotes.")
                cells[width - 1] = _rejoined(cells[width - 1 :], delimiter)
            reading.add_cells(number, cells, columns)


def _names_only_a_clip(cells: list[str], columns: dict[str, Column]) -> bool:
    filled = [at for at, cell in enumerate(cells) if cell]
    return (
        "recording" in columns
        and filled == [columns["recording"].position]
        and bool(AUDIO_NAME.search(cells[filled[0]]))
    )


def _completed(names: list[str], rows: list[_TableRow]) -> dict[str, Column]:
    """The named columns. Where none is known as the label, it is the first other one that holds words."""
    columns = dict(find_columns(names))
    if "label" in columns:
        return columns
    taken = {column.position for column in columns.values()}
    for at in range(len(names)):
        if at not in taken and any(cell and not is_time(cell) for cell in _column(rows, at)):
            return columns | {"label": Column(at)}
    if "recording" in columns and len(set(clips := _column(rows, columns["recording"].position))) == len(clips):
        columns["label"] = columns.pop("recording")
    return columns


def _column(rows: Sequence[_TableRow], at: int) -> list[str]:
    return [row.cells[at] if at < len(row.cells) else "" for row in rows]


def _first_times(cells: list[str]) -> int | None:
    return next((at for at, pair in enumerate(itertools.pairwise(cells)) if all(map(is_time, pair))), None)


def _read_headless(rows: list[_TableRow], delimiter: str, reading: Reading) -> bool:
    data = [row for row in rows if not is_comment(row.text) and _first_times(row.cells) is not None]
    if not data or 2 * len(data) < sum(bool(re.search(r"\d:\d\d|\d[.,]\d", row.text)) for row in rows):
        return False
    start = Counter(_first_times(row.cells) or 0 for row in data).most_common(1)[0][0]
    is_numbered = start == 0 and _is_numbered(data)
    if is_numbered:
        start = 1
    names_files = start > 0 and all(AUDIO_NAME.search(cell) for cell in _column(data, 0))
    if delimiter == " " and not (is_numbered or (names_files and start == 1)):
        return False
    if 2 * sum(bool(_TYPED_RANGE.search(delimiter.join(row.cells[:start]))) for row in data) >= len(data):
        return False
    if delimiter == "," and all(re.fullmatch(r"\d+(,\d+){3}", ",".join(row.cells[start : start + 4])) for row in data):
        reading.fail(data[0].line, "these commas may be decimal ones. Use decimal points, or name the columns.")

    columns, runs_on = _guess_columns(data, start, is_numbered, delimiter, reading)
    for number, text, cells in rows:
        given = cells[start : start + 2]
        is_row = len(cells) > start + 1 and (any(map(is_time, given)) or all(map(is_unknown, given)))
        if is_comment(text) and not (is_row and start and text[0] != "#"):
            reading.leave_out(number, text)
        elif is_row or ("recording" in columns and AUDIO_NAME.search(cells[0])):
            if runs_on:
                at = columns["label"].position
                cells[at:] = [_rejoined(cells[at:], delimiter)]
            reading.add_cells(number, cells, columns)
        elif not is_blank(text):
            _check_not_header(number, cells, start, reading)
            read_stray(number, text, reading)
    return True


def _guess_columns(
    data: list[_TableRow], start: int, is_numbered: bool, delimiter: str, reading: Reading
) -> tuple[dict[str, Column], bool]:
    """The columns of a table without a header, and whether its label runs on to the end of the row."""
    width = max(len(row.cells) for row in data)
    first_column = 1 if is_numbered else 0
    others = [at for at in range(first_column, width) if at not in (start, start + 1) and any(_column(data, at))]
    words = [at for at in others if any(cell and not is_time(cell) for cell in _column(data, at))]
    after = [at for at in words if at > start]
    columns = {"start": Column(start), "end": Column(start + 1)}
    doubts = []
    # Words on both sides of the times may be a recording's name and a label.
    leading = set(_column(data, words[0])) if after and words[0] < start else set()
    are_files = bool(leading) and all(map(AUDIO_NAME.search, leading))
    if are_files or len(leading) == 1:
        columns |= {"recording": Column(words[0]), "label": Column(after[0])}
        if not are_files:
            doubts.append(f"took column {after[0] + 1} for the label")
    elif words or (len(others) == 1 and "".join(_column(data, others[0])).isdecimal()):
        columns["label"] = Column((words or others)[0])
    is_last = bool(after) and columns["label"].position == after[0] and after == [*range(after[0], width)]
    # After commas, a last column that every row fills is a column, and not more of the label.
    runs_on = is_last and (delimiter == " " or (delimiter == "," and not all(_column(data, width - 1))))
    used = {column.position for column in columns.values()}
    if runs_on:
        used.update(after)
    doubts += [f"ignored column {at + 1}" for at in others if at not in used]
    if doubts:
        advice = "Name the columns in a first row, such as label,start,end,detected_at,confidence"
        reading.doubt(data[0].line, ", ".join(doubts), advice)
    return columns, runs_on


def _rejoined(cells: list[str], delimiter: str) -> str:
    return f"{delimiter} ".join(filter(None, cells))


def _check_not_header(number: int, cells: list[str], start: int, reading: Reading) -> None:
    """A header that we understand only in part must not be passed over for a guess."""
    named = find_columns(cells)
    for role, position in (("end", start + 1), ("duration", None)):
        if role in named and named[role].position != position and len(cells) > start + 1:
            reading.fail(number, f"this header has a column for the {role}, but none named start")


def _is_numbered(data: list[_TableRow]) -> bool:
    """Whether the first of three numbers counts the rows."""
    if not all(len(row.cells) > 2 and row.cells[0].isdecimal() and all(map(is_time, row.cells[1:3])) for row in data):
        return False
    if all(":" in row.cells[1] and ":" in row.cells[2] for row in data):
        return True
    numbers = sorted(int(row.cells[0]) for row in data)
    try:
        ordered = 2 * sum(seconds(row.cells[1]) < seconds(row.cells[2]) for row in data) > len(data)
    except ValueError:
        ordered = True
    first = numbers[0]
    # In a lone row, a 0 is more likely its start.
    counts_from_first = first == 1 or (first == 0 and len(data) > 1)
    return ordered and counts_from_first and numbers == list(range(first, first + len(data)))
