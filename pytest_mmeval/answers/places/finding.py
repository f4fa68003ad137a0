"""`find_box` and `find_point`."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from pytest_mmeval.answers.box_tokens import BoxedText
from pytest_mmeval.answers.marked import last_marked
from pytest_mmeval.answers.wrappers import without_thinking
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.media.image import Image
from pytest_mmeval.text import known

from .cells import read_size
from .coordinates import CONVENTIONS, PIXELS, Size, Written, centre, holds
from .notation import places_in

Pick = Literal["only", "first", "last"]


class Reading(NamedTuple):
    """How a place was read, for the scorer and the page."""

    written: Written
    coordinates: str
    pick: Pick
    size: Size | None
    # The digest of the picture, if one was given.
    picture: str | None


class _Corners(NamedTuple):
    x1: float
    y1: float
    x2: float
    y2: float


class _Position(NamedTuple):
    x: float
    y: float


class Box(_Corners):
    """The top left and bottom right corners, in pixels of the upright picture."""

    reading: Reading | None = None

    def __repr__(self) -> str:
        return f"Box{tuple(self)}"


class Point(_Position):
    """In pixels of the upright picture."""

    reading: Reading | None = None

    def __repr__(self) -> str:
        return f"Point{tuple(self)}"


def find_box(text: object, picture: Any = None, *, coordinates: str, pick: Pick = "only") -> Box | None:
    """The box that a reply gives, in pixels, or None.

    Args:
        text: A reply's text, its JSON, or the arguments of a tool call.
        picture: The picture that the model got, or its width and height. `pixels` needs neither.
        coordinates: How the model writes a place: `pixels`, `unit`, `thousand`, `gemini` or `qwen2.5`.
        pick: Which of several different places counts. By default none does, since such a reply hedges.
    """
    __tracebackhide__ = True
    reading = _read(text, picture, coordinates, pick, _boxes_among)
    if reading is None:
        return None
    box = Box(*reading.written.in_pixels(coordinates, reading.size))
    box.reading = reading
    return box


def find_point(text: object, picture: Any = None, *, coordinates: str, pick: Pick = "only") -> Point | None:
    """The point that a reply gives, or the centre of its box, in pixels, or None. The arguments are `find_box`'s."""
    __tracebackhide__ = True
    reading = _read(text, picture, coordinates, pick, _targets_among)
    if reading is None:
        return None
    point = Point(*centre(reading.written.in_pixels(coordinates, reading.size)))
    point.reading = reading
    return point


def _read(
    text: object, picture: Any, coordinates: str, pick: Pick, choose: Callable[[list[Written]], list[Written]]
) -> Reading | None:
    __tracebackhide__ = True
    if coordinates not in CONVENTIONS:
        raise SetupError(f"unknown coordinates {coordinates!r}. {known(str(coordinates), CONVENTIONS)}")
    if pick not in get_args(Pick):
        raise SetupError(f"unknown pick {pick!r}. {known(str(pick), get_args(Pick))}")
    # The size comes first, so that whether a sample is an error does not depend on its reply.
    size = _size_of(picture, coordinates)
    places = _answers(text, choose)
    if not places or (pick == "only" and len({each.numbers for each in places}) > 1):
        return None
    digest = picture.digest if size and isinstance(picture, Image) else None
    return Reading(places[-1 if pick == "last" else 0], coordinates, pick, size, digest)


def _answers(text: object, choose: Callable[[list[Written]], list[Written]]) -> list[Written]:
    """Those in the part that the reply marks as its answer, or else in all of it."""
    if isinstance(text, Mapping | list | tuple):
        text = dumps(text).decode()
    whole = text if isinstance(text, BoxedText) else without_thinking(str(text))
    final = whole.final if isinstance(whole, BoxedText) else None
    if final is None and (marked := last_marked(whole)):
        final = marked.content
    return choose(places_in(final or "")) or choose(places_in(whole))


def _boxes_among(places: list[Written]) -> list[Written]:
    return [each for each in places if len(each.numbers) == 4]


def _targets_among(places: list[Written]) -> list[Written]:
    """A reply may give a box, and then repeat its corners or say where in it to click. That is one place."""
    boxes = list(dict.fromkeys(each.numbers for each in _boxes_among(places)))
    if len(boxes) != 1:
        return places
    (box,) = boxes
    places = [each for each in places if each.numbers not in (box[:2], box[2:])]
    points = [each for each in places if len(each.numbers) == 2]
    return points if points and all(holds(box, each.numbers) for each in points) else places


def _size_of(picture: Any, coordinates: str) -> Size | None:
    __tracebackhide__ = True
    if coordinates == PIXELS:
        # The size only helps to draw and to check, so a row may lack its picture.
        with contextlib.suppress(SampleError):
            return _measured(picture)
        return None
    return _measured(picture, coordinates)


def _measured(picture: Any, coordinates: str = PIXELS) -> Size:
    __tracebackhide__ = True
    if picture is None:
        raise SampleError(f"coordinates={coordinates!r} needs the picture, or its width and height")
    if isinstance(picture, Image):
        return picture.size
    if hasattr(picture, "getexif"):
        from pytest_mmeval.media.image.appearance import upright_size

        return upright_size(picture)
    return read_size(picture)
