"""The offline baseline. It cannot read, so all it has to go on is a cover's colours."""

import json
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping

from pytest_mmeval import Image

from .latex import in_box

_BLIND_GUESS = "Various - Greatest Hits"
_COLOURS = {
    "black": (0, 0, 0),
    "white": (255, 255, 255),
    "grey": (128, 128, 128),
    "red": (210, 30, 30),
    "orange": (245, 140, 20),
    "yellow": (245, 220, 50),
    "green": (40, 140, 60),
    "blue": (30, 70, 180),
    "purple": (110, 40, 140),
    "pink": (245, 160, 190),
    "brown": (110, 70, 40),
}


async def search_by_colour(image: Image | None, tools: Mapping[str, Callable[..., Awaitable[str]]]) -> str:
    """Search for the cover's two main colours and name the first hit. Without search, make one fixed guess."""
    if image is None or "web_search" not in tools:
        return in_box(_BLIND_GUESS)
    found = await tools["web_search"](" ".join(main_colours(image)))
    return in_box(json.loads(found)[0]["title"] if found.startswith("[") else _BLIND_GUESS)


def main_colours(image: Image) -> list[str]:
    pixels = image.open().convert("RGB").resize((24, 24), resample=0).tobytes()
    names = Counter(
        min(_COLOURS, key=lambda name: math.dist(_COLOURS[name], pixels[start : start + 3]))
        for start in range(0, len(pixels), 3)
    )
    return [name for name, _ in names.most_common(2)]
