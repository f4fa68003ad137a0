"""Excel's .xlsx: the one sheet that holds the table, with every cell as text, as a CSV would have it."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval.data import packed
from pytest_mmeval.data.rows import FaultyCell, Row, fold
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing

from .header import HEADER_WITHIN, named_rows

# A number format such as `000`, `0.0%` or `"$"#,##0.00`: what stands before its digits, the digits, and what follows.
_NUMBER_FORMAT = re.compile(r'((?:"[^"]*"|\\.|[$€£¥])*)[#,]*(0+)(?:\.(0*)#*)?(%?)((?:"[^"]*"|\\.|[ $€£¥])*)(?:;.*)?')
_CURRENCY = re.compile(r"\[\$([^\]-]*)[^\]]*\]")


class _Sheet(NamedTuple):
    name: str
    # The rows that hold anything, by their number.
    rows: dict[int, list[str]]
    # Why a cell has no value, by its row's number and its place in the row.
    faults: dict[tuple[int, int], str]

    def header(self, wanted: set[str]) -> tuple[int, int]:
        """How many of the wanted names its header has, and the header's row."""
        first = list(self.rows.items())[:HEADER_WITHIN]
        found = {number: len(wanted.intersection(map(fold, cells))) for number, cells in first}
        if any(found.values()):
            best = max(found, key=lambda number: (found[number], sum(map(bool, self.rows[number]))))
            return found[best], best
        # With no name to go by, only a lone cell is taken for a title.
        return 0, next((number for number, cells in first if sum(map(bool, cells)) > 1), first[0][0])


def is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def read_workbook(path: Path, expected: Collection[str]) -> list[Row]:
    wanted = {fold(name) for name in expected}
    sheet = _table_sheet(path, wanted)
    _, top = sheet.header(wanted)
    names, place = sheet.rows[top], f"{path}, sheet {sheet.name!r}, row"
    faults = []
    for (number, index), fault in sheet.faults.items():
        if number < top or index >= len(names) or not names[index]:
            continue
        if number == top or not wanted or fold(names[index]) in wanted:
            raise SetupError(f"{place} {number}: {fault}")
        faults.append((f"{place} {number}", fold(names[index]), fault))
    lines = (
        ((cells + [""] * len(names))[: len(names)], f"{place} {number}")
        for number, cells in sheet.rows.items()
        if number > top and any(cell for name, cell in zip(names, cells, strict=False) if name)
    )
    rows = named_rows(names, f"{place} {top}", lines)
    fields_at = {row.place: row.fields for row in rows}
    for row_place, column, fault in faults:
        if row_place in fields_at:
            fields_at[row_place][column] = FaultyCell(fault)
    return rows


def workbook_as_text(path: Path) -> str:
    """Its one sheet, with tabs between the cells."""
    sheet, text = _table_sheet(path, set()), io.StringIO()
    for (number, _), fault in sheet.faults.items():
        raise SetupError(f"{path}, sheet {sheet.name!r}, row {number}: {fault}")
    width = max(map(len, sheet.rows.values()))
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number in range(1, max(sheet.rows) + 1):
        cells = sheet.rows.get(number)
        writer.writerow(cells + [""] * (width - len(cells)) if cells else [])
    return text.getvalue()


def _table_sheet(path: Path, wanted: set[str]) -> _Sheet:
    sheets = [sheet for sheet in _visible_sheets(path) if sheet.rows]
    if not sheets:
        raise SetupError(f"{path}: the workbook is empty")
    names_found = [sheet.header(wanted)[0] for sheet in sheets]
    # A sheet of notes, or of other facts by id, has few of the columns. One of another split has most of them.
    most = max(names_found)
    tables = [sheet for sheet, found in zip(sheets, names_found, strict=True) if found > most / 2 or not most]
    if len(tables) > 1:
        raise SetupError(
            f"{path}: cannot tell which of the sheets {listing(repr(sheet.name) for sheet in tables)} to read. "
            "Hide the others, or give each a file of its own."
        )
    return tables[0]


def _visible_sheets(path: Path) -> list[_Sheet]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            packed.check_size(path, sum(member.file_size for member in archive.infolist()))
        # It warns of the styles and extensions that it would drop on saving, and we only read.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            # It gives either a formula's stored result or the formula, and it takes both to tell that one is missing.
            values, formulas = (openpyxl.load_workbook(file, read_only=True, data_only=each) for each in (True, False))
            visible = (sheet for sheet in values.worksheets if sheet.sheet_state == "visible")
            return [_read_sheet(sheet, formulas[sheet.title]) for sheet in visible]
    except SetupError:
        raise
    except Exception as error:  # The zip, XML and workbook layers each have errors of their own.
        raise SetupError(f"{path}: cannot read it as a workbook: {error}") from None


def _read_sheet(values: Any, formulas: Any) -> _Sheet:
    sheet = _Sheet(values.title, {}, {})
    for number, (row, written) in enumerate(zip(_every_row(values), _every_row(formulas), strict=True), 1):
        texts = [_as_text(cell.value, cell.number_format or "") for cell in row]
        for index, (cell, source) in enumerate(zip(row, written, strict=True)):
            if cell.data_type == "e":
                sheet.faults[number, index] = f"the cell {cell.coordinate} holds the error {cell.value}"
            elif source.data_type == "f" and cell.value is None and cell.data_type != "str":
                texts[index] = "="
                sheet.faults[number, index] = (
                    f"the formula in {cell.coordinate} was never calculated. Save the file from a spreadsheet."
                )
        if any(texts):
            sheet.rows[number] = texts
    return sheet


def _every_row(sheet: Any) -> Iterator[Any]:
    # Some programs state a wrong size for the sheet, which would cut it short.
    sheet.reset_dimensions()
    yield from sheet.iter_rows()


def _as_text(value: Any, format: str) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, format)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.time | datetime.timedelta):
        return _clock(value, format.lower())
    return "" if value is None else str(unescape(str(value))).replace("\r\n", "\n").strip()


def _number(value: float, format: str) -> str:
    """With the zeros and signs that its format adds, since the id 007 may be the number 7. It is never rounded."""
    # A spreadsheet keeps 15 digits, so 0.1 + 0.2 is 0.3 to its user.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    shape = _NUMBER_FORMAT.fullmatch(_CURRENCY.sub(r'"\1"', format))
    if shape is None:
        return f"{number:f}"
    before, least_whole, least_fraction, percent, after = (re.sub(r'["\\]', "", each) for each in shape.groups(""))
    whole, _, fraction = f"{abs(number).scaleb(2 if percent else 0):f}".partition(".")
    digits = f"{whole.zfill(len(least_whole))}.{fraction.ljust(len(least_fraction), '0')}".rstrip(".")
    return f"{'-' if number < 0 else ''}{before}{digits}{percent}{after}".strip()


def _clock(value: datetime.time | datetime.timedelta, format: str) -> str:
    """In the units that the cell shows. A spreadsheet stores a typed 1:30 as hours and minutes, whatever was meant."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    minutes, rest = divmod(round(value.total_seconds() * 1000), 60_000)
    hours, seconds = minutes // 60, f"{rest / 1000:06.3f}".rstrip("0").rstrip(".")
    if "h" not in format:
        return f"{minutes}:{seconds}"
    half_of_day = ""
    if "am/pm" in format:
        hours, half_of_day = hours % 12 or 12, " AM" if hours < 12 else " PM"
    clock = f"{hours:02}:{minutes % 60:02}" if "hh" in format else f"{hours}:{minutes % 60:02}"
    return (f"{clock}:{seconds}" if rest or "s" in format else clock) + half_of_day
