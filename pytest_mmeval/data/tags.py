"""The values that results are sliced by."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from .rows import Row, as_text

Tags = dict[str, str | list[str]]


def read_tags(rows: Sequence[Row], names: Sequence[str], categories: Sequence[str]) -> list[Tags]:
    """Each row's tags. Rows with the same values share one mapping, and with it their markers."""
    if not names:
        return [{}] * len(rows)
    columns = [_column(rows, name, categories if name == "category" else ()) for name in names]
    combinations = list(zip(*columns, strict=True))
    shared = {cells: _tags(names, cells) for cells in set(combinations)}
    return [shared[cells] for cells in combinations]


def _tags(names: Sequence[str], cells: Sequence[tuple[str, ...]]) -> Tags:
    tags: Tags = {}
    for name, values in zip(names, cells, strict=True):
        if len(values) == 1:
            tags[name] = values[0]
        elif values:
            tags[name] = list(values)
    return tags


def _column(rows: Sequence[Row], name: str, declared: Sequence[str]) -> list[tuple[str, ...]]:
    """Each row's values in their usual case: a row tagged "Easy" must not drop out of the slice "easy"."""
    cells = [_texts(row.fields.get(name)) for row in rows]
    rows_with_cell = Counter(cells)
    rows_with_value: Counter[str] = Counter()
    for cell, times in rows_with_cell.items():
        for value in set(cell):
            rows_with_value[value] += times
    # A later spelling replaces an earlier one, so the commonest wins, unless the benchmark declares another.
    rarest_first = sorted(rows_with_value, key=lambda value: (rows_with_value[value], value))
    usual = {value.casefold(): value for value in (*rarest_first, *declared)}

    def respelled(cell: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(usual[value.casefold()] for value in cell if value))

    spelled = {cell: respelled(cell) for cell in rows_with_cell}
    return [spelled[cell] for cell in cells]


def _texts(cell: Any) -> tuple[str, ...]:
    return tuple(map(as_text, cell)) if isinstance(cell, list | tuple) else (as_text(cell),)
