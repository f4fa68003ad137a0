"""The clips or pictures that a row names, in one column or several, each alone or in a list."""

import ast
import binascii
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pybase64

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.formats import recognise

from . import cache
from .cache import Stored
from .rows import Fields

_BASE64 = re.compile(r"(?:data:[^,]{0,100};base64,)?([A-Za-z0-9+/]{44})")


@dataclass(frozen=True)
class Unreadable:
    """A layout's cell for media that it cannot give. Only the sample that needs it fails."""

    problem: str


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
        cell = cell.get("bytes") or cell.get("path") or cell.get("array")
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_inline(cell: Any) -> bool:
    """Whether a cell is media as base64. No file's name starts so, and one would have a dot."""
    start = _BASE64.match(cell) if isinstance(cell, str) else None
    return bool(start and "." not in cell[start.end() :][-8:] and recognise(pybase64.b64decode(start[1])))


def inline_file(cell: Any) -> Path | None:
    """A file in the cache for media that the cell itself holds, as base64 or as decoded samples."""
    try:
        if is_inline(cell):
            return cache.keep(pybase64.b64decode(cell.rpartition(",")[2]))
        if isinstance(cell, dict) and cell.get("array") is not None and not cell.get("bytes"):
            return cache.keep(Audio.from_samples(cell["array"], cell["sampling_rate"]).data)
    except binascii.Error:
        raise SampleError("its base64 is damaged. A spreadsheet cuts cells at 32,767 characters.") from None
    except (KeyError, TypeError, ValueError, RuntimeError):
        raise SampleError("expected an `array` of samples and a `sampling_rate`") from None
    except OSError as error:
        raise SampleError(f"cannot write its media to {cache.root()}: {error.strerror}") from None
    return None
