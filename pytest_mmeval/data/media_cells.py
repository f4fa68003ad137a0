"""The clips or pictures that a row names, in one column or several, each alone or in a list."""

import ast
import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from .cache import Stored
from .rows import Fields


class Piece(NamedTuple):
    """What names one clip or picture. `number` counts from 1, and an empty cell uses one up."""

    cell: Any
    column: str
    number: int


def pieces(fields: Fields, columns: Sequence[str]) -> list[Piece]:
    slots = [(cell, column) for column in columns for cell in _listed(fields.get(column)) or [None]]
    return [Piece(cell, column, number) for number, (cell, column) in enumerate(slots, 1) if not _is_empty(cell)]


def _listed(cell: Any) -> Sequence[Any]:
    if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
        # A CSV holds a list as its text, in JSON's quotes or Python's.
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            cell = ast.literal_eval(cell)
    return cell if isinstance(cell, list | tuple) and not isinstance(cell, Stored) else [cell]


def _is_empty(cell: Any) -> bool:
    if isinstance(cell, dict) and ("bytes" in cell or "path" in cell):
        cell = cell.get("bytes") or cell.get("path")
    return cell is None or (isinstance(cell, str) and not cell.strip())
