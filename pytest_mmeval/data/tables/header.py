"""From lines of cells to rows, by the names in the first line. Text tables and workbooks share it."""

from collections.abc import Iterable, Sequence

from pytest_mmeval.data.rows import Fields, Row, fold
from pytest_mmeval.errors import SetupError

# Title rows may come before the header, up to this line.
HEADER_WITHIN = 30


def named_rows(names: Sequence[str], place: str, lines: Iterable[tuple[Sequence[str], str]]) -> list[Row]:
    """The header and each line come with their place. A column without a name is left out."""
    header = [fold(name) for name in names]
    if twins := [name for name in header if name and header.count(name) > 1]:
        raise SetupError(f"{place}: two columns are named {twins[0]!r}")
    rows = []
    for cells, line_place in lines:
        # Files joined end to end repeat their header.
        if fold(cells[0]) != header[0] or [fold(cell) for cell in cells] != header:
            fields = Fields(zip(header, cells, strict=False))
            fields.pop("", None)
            rows.append(Row(fields, line_place))
    return rows
