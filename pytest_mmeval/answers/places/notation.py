"""Every box and point that a text writes, in its order."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .coordinates import Written

NUMBER = r"[-+]?(?:\d{1,9}(?:\.\d{0,30})?|\.\d{1,30})(?:e[-+]?\d{1,2})?"
_VALUE = rf"[\"']?{NUMBER}(?: ?px)?[\"']?"
_GAP = r"(?:\s*+[,;]\s*+|\s++)"
_TWO_OR_FOUR = rf"{_VALUE}{_GAP}{_VALUE}(?:{_GAP}{_VALUE}{_GAP}{_VALUE})?"
_TAG = r"(?:point|b?box|click)>"
_BRACKETED = re.compile(rf"(?:[\[({{]|<{_TAG})\s*+({_TWO_OR_FOUR})\s*+,?\s*+(?:[\])}}]|</{_TAG})", re.I)
# A line of its own, or all that follows a colon there.
_BARE = re.compile(rf"(?:^|(?<=\D:))[ \t*`]*+({_TWO_OR_FOUR})[ \t*`.]*+$", re.I | re.M)
_NAME = r"[xy]_?(?:[012]|min|max)?|left|top|right|bottom|w|h|width|height"
_NAMED = re.compile(rf"(?<![\w.])({_NAME})[\"'*]{{0,2}} ?[:=]\**+\s*+({_VALUE})", re.I)
# An object's keys come in any order, so others such as `"score": 0.9` may stand among those of its place.
_OTHER_FIELD = r"""\w+["']\s*:\s*(?:"[^"\n]*"|'[^'\n]*'|[\w.+-]+)\s*,\s*["']"""
_BETWEEN_NAMED = re.compile(rf"[\s,;*\"'-]*+(?:and\s[\s*]*+|(?:{_OTHER_FIELD})++)?")

# The names of a place's numbers, in our order.
_CORNERS = [
    ("x1", "y1", "x2", "y2"),
    ("x0", "y0", "x1", "y1"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("left", "top", "right", "bottom"),
]
_CORNER_AND_SIZE = [("x", "y", "width", "height"), ("x", "y", "w", "h"), ("left", "top", "width", "height")]
_POINT = [("x", "y"), ("x1", "y1")]

_BETWEEN_CORNERS = re.compile(r"\s*(?:,|-|–|to)\s*")
_BEFORE_SECOND_CORNER = re.compile(r"[^\d]{0,40}(?:bottom|lower)[ _-]?right[^\d]{0,30}", re.I)
_BEFORE_FIRST_CORNER = re.compile(r"(?:top|upper)[ _-]?left[^\d]{0,30}\Z", re.I)
_LABEL = re.compile(r'"(?:label|description|text|text_content|name)"\s*:\s*"(?:[^"\\\n]|\\.)*+"')
# No program could run a tool call whose arguments have no names.
_BEFORE_ARGUMENTS = re.compile(r'"arguments"\s*:\s*\Z')
_BEFORE_SIZE = re.compile(r"(?:size|resolution|dimensions)(?: is| of| are)?[\s\"':=]{0,4}\Z", re.I)
_BEFORE_RANGE = re.compile(r"\b(?:range|scale|interval|normali[sz]ed|in|to)(?: of)?[ :]{0,2}\Z", re.I)
_RANGES = ((0, 1), (0, 999), (0, 1000))
_LOOK_BACK = 50


class _Found(NamedTuple):
    start: int
    end: int
    place: Written


def places_in(text: str) -> list[Written]:
    text = _LABEL.sub("", unicodedata.normalize("NFKC", text).replace("−", "-"))
    found = sorted([*_listed(_BRACKETED, text), *_named(text)]) or list(_listed(_BARE, text))
    found = list(_with_corners_joined(found, text))
    # A reply may state the picture's size beside its answer. But what it looks for may be called "font size" too.
    others = [each for each in found if not _may_be_size(each, text)]
    return [each.place for each in others or found]


def numbers_in(text: str) -> tuple[float, ...]:
    return tuple(map(float, re.findall(NUMBER, text, re.I)))


def by_names(numbers: Mapping[str, float]) -> tuple[float, ...] | None:
    """A box's corners or a point, if the names are exactly those of one."""
    numbers = {name.lower().replace("_", ""): number for name, number in numbers.items()}
    for names in (*_CORNERS, *_CORNER_AND_SIZE, *_POINT):
        if numbers.keys() == set(names):
            found = tuple(numbers[name] for name in names)
            return from_corner_and_size(*found) if names in _CORNER_AND_SIZE else found
    return None


def from_corner_and_size(x: float, y: float, width: float, height: float) -> tuple[float, ...]:
    return x, y, x + width, y + height


def _listed(pattern: re.Pattern[str], text: str) -> Iterator[_Found]:
    for match in pattern.finditer(text):
        numbers, before = numbers_in(match[1]), _before(text, match.start())
        is_range = numbers in _RANGES and _BEFORE_RANGE.search(before)
        if len(numbers) in (2, 4) and not is_range and not _BEFORE_ARGUMENTS.search(before):
            yield _Found(*match.span(), Written(numbers))


def _named(text: str) -> Iterator[_Found]:
    """Such as `x=3, y=4` and `{"left": 1, "top": 2, …}`."""
    runs: list[dict[str, re.Match[str]]] = []
    end = 0
    for match in _NAMED.finditer(text):
        name = match[1].lower()
        if not runs or name in runs[-1] or not _BETWEEN_NAMED.fullmatch(text, end, match.start()):
            runs.append({})
        runs[-1][name], end = match, match.end()
    for run in runs:
        if numbers := by_names({name: numbers_in(match[2])[0] for name, match in run.items()}):
            matches = list(run.values())
            yield _Found(matches[0].start(), matches[-1].end(), Written(numbers, is_named=True))


def _with_corners_joined(found: list[_Found], text: str) -> Iterator[_Found]:
    index = 0
    while index < len(found):
        first = found[index]
        if _starts_box(found, index, text):
            second = found[index + 1]
            box = Written(first.place.numbers + second.place.numbers, first.place.is_named)
            yield _Found(first.start, second.end, box)
            index += 2
        else:
            yield first
            index += 1


def _may_be_size(found: _Found, text: str) -> bool:
    return len(found.place.numbers) == 2 and _BEFORE_SIZE.search(_before(text, found.start)) is not None


def _starts_box(found: list[_Found], index: int, text: str) -> bool:
    """Whether this point and the next are two corners, as in `(1,2),(3,4)`. Three or more in a row are a list."""

    def gap_after(first: int) -> str | None:
        pair = found[first : first + 2] if first >= 0 else []
        if len(pair) < 2 or any(len(each.place.numbers) != 2 for each in pair):
            return None
        return text[pair[0].end : pair[1].start]

    def is_joined(first: int) -> bool:
        return _BETWEEN_CORNERS.fullmatch(gap_after(first) or "") is not None

    if _BEFORE_SECOND_CORNER.fullmatch(gap_after(index) or ""):
        return _BEFORE_FIRST_CORNER.search(_before(text, found[index].start)) is not None
    return is_joined(index) and not is_joined(index - 1) and not is_joined(index + 1)


def _before(text: str, place: int) -> str:
    return text[max(0, place - _LOOK_BACK) : place]
