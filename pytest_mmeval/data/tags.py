"""The values that results are sliced by."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from .rows import Row, as_text, fold

Tags = dict[str, str | list[str]]


def read_tags(rows: Sequence[Row], names: Sequence[str], categories: Sequence[str]) -> list[Tags]:
    """Each row's tags. Rows with the same values share one mapping, and with it their markers."""
    if not names:
        return [{}] * len(rows)
    columns = [_column(rows, name, categories if name == "category" else ()) for name in names]
    combinations = list(zip(*columns, strict=True))
    shared: dict[Any, Tags] = {
        cells: {
            name: cell[0] if len(cell) == 1 else list(cell) for name, cell in zip(names, cells, strict=True) if cell
        }
        for cells in set(combinations)
    }
    return [shared[cells] for cells in combinations]


def _column(rows: Sequence[Row], name: str, declared: Sequence[str]) -> list[tuple[str, ...]]:
    """Each row's values in their usual case: a row tagged "Easy" must not drop out of the slice "easy"."""
    column = fold(name)
    raw = (dict.get(row.fields, column) for row in rows)
    cells = [(cell,) if type(cell) is str else _texts(cell) for cell in raw]
    counts: Counter[str] = Counter()
    for cell, times in Counter(cells).items():
        counts.update(dict.fromkeys(map(str.strip, cell), times))
    usual = {value.casefold(): value for value in (*sorted(sorted(counts), key=counts.__getitem__), *declared)}
    spelled = {cell: tuple({usual[v.strip().casefold()]: None for v in cell if v.strip()}) for cell in set(cells)}
    return [spelled[cell] for cell in cells]


def _texts(cell: Any) -> tuple[str, ...]:
    return tuple(map(as_text, cell)) if isinstance(cell, list | tuple) else (as_text(cell),)
