"""The conventions in which models write a place. To add one, give it a row in the table."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

Size = tuple[float, float]

# Qwen2.5-VL's patch, and the defaults of its processor.
_QWEN_STEP, _QWEN_FEWEST_PIXELS, _QWEN_MOST_PIXELS = 28, 3136, 12_845_056


def _as_qwen_resizes(size: Size) -> Size:
    width, height = (max(1, round(side / _QWEN_STEP)) * _QWEN_STEP for side in size)
    area = size[0] * size[1]
    if width * height > _QWEN_MOST_PIXELS:
        shrink = math.sqrt(area / _QWEN_MOST_PIXELS)
        width, height = (max(1, math.floor(side / shrink / _QWEN_STEP)) * _QWEN_STEP for side in size)
    elif width * height < _QWEN_FEWEST_PIXELS:
        grow = math.sqrt(_QWEN_FEWEST_PIXELS / area)
        width, height = (math.ceil(side * grow / _QWEN_STEP) * _QWEN_STEP for side in size)
    return width, height


class Convention(NamedTuple):
    # From a picture's size, the numbers that stand for its right and bottom edges.
    edges: Callable[[Size], Size]
    is_y_first: bool = False


PIXELS = "pixels"
CONVENTIONS = {
    PIXELS: Convention(lambda size: size),
    "unit": Convention(lambda size: (1, 1)),
    "thousand": Convention(lambda size: (1000, 1000)),
    "gemini": Convention(lambda size: (1000, 1000), is_y_first=True),
    "qwen2.5": Convention(_as_qwen_resizes),
}


class Written(NamedTuple):
    """A place as a reply gives it: two numbers for a point, or four for a box."""

    numbers: tuple[float, ...]
    # If the reply says which number is x, that comes first under any convention.
    is_named: bool = False

    def in_pixels(self, coordinates: str, size: Size | None) -> tuple[float, ...]:
        """Without a size, the numbers must be pixels already."""
        if size is None:
            return self.numbers
        convention = CONVENTIONS[coordinates]
        right, bottom = convention.edges(size)
        pixels: list[float] = []
        for x, y in zip(self.numbers[::2], self.numbers[1::2], strict=True):
            if convention.is_y_first and not self.is_named:
                x, y = y, x
            pixels += [x * size[0] / right, y * size[1] / bottom]
        return tuple(pixels)


def centre(place: Sequence[float]) -> tuple[float, float]:
    """Of a box. A point is its own."""
    return (place[0] + place[-2]) / 2, (place[1] + place[-1]) / 2


def holds(box: Sequence[float], point: Sequence[float]) -> bool:
    """Edges count, even where scaling has left a point a rounding error beyond one."""
    return all(box[axis] - 1e-9 <= point[axis] <= box[axis + 2] + 1e-9 for axis in (0, 1))
