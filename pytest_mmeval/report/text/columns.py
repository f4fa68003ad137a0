"""Lines for a terminal, and tables in them."""

from collections.abc import Sequence

from pytest_mmeval.text import printable

# A line and its colour, or "bold", or "".
Line = tuple[str, str]


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Rows in columns; `align` has a < or > for each."""
    cells = [[" ".join(printable(cell).splitlines()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)).rstrip()
        for row in cells
    ]
