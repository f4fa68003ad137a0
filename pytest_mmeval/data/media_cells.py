"""The media that a row names, in one column or several, each alone or in a list."""

import ast
import binascii
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pybase64

from pytest_mmeval import cache_root
from pytest_mmeval.errors import SampleError
from pytest_mmeval.media import cache
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.formats import recognise

from .cache import Stored
from .rows import Fields

_BASE64 = re.compile(r"(?:data:[^,]{0,100};base64,)?([A-Za-z0-9+/]{44})")


@dataclass(frozen=True)
class Unreadable:
    """A layout's cell for media that it cannot give. Only the sample that needs it fails."""

    problem: str


class Piece(NamedTuple):
    """The cell, or the item of a cell's list, that names one piece of media."""

    cell: Any
    column: str
    # It counts from 1, and an empty cell uses up a number.
    number: int


def pieces(fields: Fields, columns: Sequence[str]) -> list[Piece]:
    found, number = [], 0
    for column in columns:
        for cell in _listed(fields.get(column)) or [None]:
            number += 1
            if not _is_empty(cell):
                found.append(Piece(cell, column, number))
    return found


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
    """Whether a cell holds media as base64."""
    start = _BASE64.match(cell) if isinstance(cell, str) else None
    if start is None:
        return False
    # A long path may look like base64 at its start, but it ends in a suffix, and base64 has no dots.
    has_suffix = "." in cell[start.end() :][-8:]
    return not has_suffix and recognise(pybase64.b64decode(start[1])) is not None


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
        raise SampleError(f"cannot write its media to {cache_root.root()}: {error.strerror}") from None
    return None
