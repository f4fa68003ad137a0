"""Boxes and sizes as datasets hold them: a list, a mapping, or the text of either in a CSV."""

import math
import re
from collections.abc import Mapping
from typing import Any

from pytest_mmeval.errors import SampleError

from .coordinates import Size
from .notation import NUMBER, by_names, from_corner_and_size, numbers_in

_SEPARATORS = re.compile(r"[\s,;x×\[\]()\"']+")
_NAME_AND_NUMBER = re.compile(rf"(?<!\w)(\w+)[\"']?\s*[:=]\s*[\"']?({NUMBER})", re.I)


def read_box(cell: Any, *, has_size: bool) -> tuple[float, ...]:
    """Its corners. With `has_size`, a list is of x, y, width and height. Raises SampleError."""
    named, box = _named(cell), listed_numbers(cell)
    if named:
        box = by_names(named)
    elif box and len(box) == 4 and has_size:
        box = from_corner_and_size(*box)
    if box is None or len(box) != 4:
        raise SampleError(f"the true box must be four numbers, and is {cell!r:.80}")
    if box[0] >= box[2] or box[1] >= box[3]:
        hint = "" if named or has_size else ' If it is x, y, width and height, pass expected_as="xywh".'
        raise SampleError(f"the true box {cell!r:.80} has no area.{hint}")
    return box


def read_size(cell: Any) -> Size:
    """Raises SampleError."""
    named = {name.lower(): number for name, number in _named(cell).items()}
    size = (named["width"], named["height"]) if {"width", "height"} <= named.keys() else listed_numbers(cell)
    if size is None or len(size) != 2 or min(size) <= 0:
        raise SampleError(f"a picture's size must be its width and height, and is {cell!r:.80}")
    return size[0], size[1]


def place_in(value: Any) -> tuple[float, ...] | None:
    """The numbers of a list, or those of a mapping by their names."""
    return by_names(_named(value)) if isinstance(value, Mapping) else listed_numbers(value)


def listed_numbers(cell: Any, depth: int = 0) -> tuple[float, ...] | None:
    """None unless it holds finite numbers and nothing else. Two corners may each have a list of their own."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, str):
        pieces = list(filter(None, _SEPARATORS.split(cell)))
        are_numbers = all(re.fullmatch(NUMBER, piece, re.I) for piece in pieces)
        return numbers_in(" ".join(pieces)) if are_numbers else None
    if isinstance(cell, list | tuple) and depth < 2:
        items = [listed_numbers(item, depth + 1) for item in cell]
        return tuple(number for item in items for number in item or ()) if all(items) else None
    try:
        return None if isinstance(cell, bool | bytes) or not math.isfinite(cell) else (float(cell),)
    except (TypeError, OverflowError):
        return None


def _named(cell: Any) -> dict[str, float]:
    if isinstance(cell, str):
        pairs = _NAME_AND_NUMBER.findall(cell)
        # A name that comes twice belongs to a second box.
        return {name: float(number) for name, number in pairs} if len(dict(pairs)) == len(pairs) else {}
    if not isinstance(cell, Mapping):
        return {}
    numbers = {str(name): listed_numbers(value) for name, value in cell.items()}
    return {name: found[0] for name, found in numbers.items() if found and len(found) == 1}
