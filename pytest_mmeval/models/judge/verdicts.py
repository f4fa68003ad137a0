"""What a judge decides, and how that is read from its text. Nothing is guessed."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from pytest_mmeval.text import encodable

from .objects import objects_in

_T = TypeVar("_T")
Scale = tuple[float, float]
_Reader = Callable[[Mapping[str, Any]], _T | None]

_YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}
_WINNERS = {"first": 1.0, "second": 0.0, "tie": 0.5}
_FENCE = re.compile(r"\A```(?:json)?|```\Z", re.I)
_NUMBER = re.compile(r"(?:rating: *)?([-+]?\d{1,9}(?:\.\d+)?)(?: *(?:/|out of) *(\d{1,9}))?\.?", re.I)


@dataclass(frozen=True)
class Verdict:
    """The judge's decisions, by name. As a truth value it says whether all of them are yes."""

    decisions: Mapping[str, bool]
    reason: str = ""

    def __getitem__(self, name: str) -> bool:
        return self.decisions[name]

    def __bool__(self) -> bool:
        return all(self.decisions.values())

    def __float__(self) -> float:
        return float(bool(self))


class Rating(float):
    """The judge's number, which also has its `reason` and its `scale`."""

    reason: str
    scale: Scale

    def __new__(cls, value: float, reason: str = "", scale: Scale = (1, 5)) -> Self:
        rating = super().__new__(cls, value)
        rating.reason, rating.scale = reason, scale
        return rating

    @property
    def value(self) -> float:
        return float(self)

    @property
    def share(self) -> float:
        """Its place on the scale, from 0 to 1."""
        low, high = self.scale
        return (self - low) / (high - low)


class Preference(Rating):
    """Of two replies: 1 if the first is better, 0 if the second is, and 0.5 for neither."""

    def __new__(cls, value: float, reason: str = "", scale: Scale = (0, 1)) -> Self:
        return super().__new__(cls, value, reason, scale)


def read_preference(text: str, shown: Sequence[str]) -> Preference | None:
    """`shown` is all that the judge was shown."""

    def winner(found: Mapping[str, Any]) -> float | None:
        # An unknown word becomes NaN, so that it still contradicts any other choice in the text.
        return _WINNERS.get(str(found["better"]).strip().lower(), math.nan) if "better" in found else None

    statement = _only_statement(text, shown, winner)
    return None if statement is None or math.isnan(statement[0]) else Preference(*statement)


def read_verdict(text: str, names: Collection[str], graded: str = "", beside: Sequence[str] = ()) -> Verdict | None:
    """`graded` is the reply that the judge was shown, and `beside` what else it was shown."""

    def decisions(found: Mapping[str, Any]) -> dict[str, bool] | None:
        stated = {name: _YES_OR_NO.get(str(found.get(name)).lower()) for name in names}
        return None if None in stated.values() else {name: bool(yes) for name, yes in stated.items()}

    statement = _only_statement(text, [graded, *beside], decisions)
    return None if statement is None else Verdict(*statement)


def read_rating(text: str, scale: Scale, graded: str = "", beside: Sequence[str] = ()) -> Rating | None:
    """From a JSON object, or from a text that is only a number. One that is off the scale is none."""

    def number(found: Mapping[str, Any]) -> float | None:
        # A rating that is no number becomes NaN, so that it still contradicts any other rating in the text.
        if "rating" in found:
            return _number(found["rating"], scale)
        # In {"grammar": {"rating": 5}, "overall": 1}, the 5 is only a part's.
        has_parts = len(found.keys() - {"reason"}) > 1 and "'rating':" in repr(found)
        return math.nan if has_parts else None

    statement = _only_statement(text, [graded, *beside], number)
    # A number on its own counts, unless the judge only repeated the reply that it was to grade.
    if statement is None and (alone := text.strip()) != graded.strip():
        statement = _number(alone, scale), ""
    if statement is None or not scale[0] <= statement[0] <= scale[1]:
        return None
    return Rating(*statement, scale)


def _number(stated: Any, scale: Scale) -> float:
    """Reads forms such as 4 and "4 out of 5". Anything else gives NaN, which is on no scale."""
    found = _NUMBER.fullmatch(str(stated).strip())
    return float(found[1]) if found and (not found[2] or int(found[2]) == scale[1]) else math.nan


def _only_statement(text: str, shown: Sequence[str], read: _Reader[_T]) -> tuple[_T, str] | None:
    """The one decision in a judge's text, with its reason. Two that differ are none.

    A judge that writes more than its decision may be quoting what it was `shown`, so a decision found there too
    does not count.
    """
    bare = _FENCE.sub("", text.strip()).strip()
    found = [each for source, each in _statements(bare, read) if source == bare]
    if not found:
        planted = [each for quotable in shown for _, each in _statements(quotable, read)]
        found = [each for _, each in _statements(text, read) if each not in planted]
    decisions = [decision for decision, _ in found]
    if not decisions or any(decision != decisions[0] for decision in decisions):
        return None
    return found[-1]


def _statements(text: str, read: _Reader[_T]) -> Iterator[tuple[str, tuple[_T, str]]]:
    """For each JSON object that holds a decision: its source, and the decision with its reason."""
    for source, found in objects_in(text):
        if (decision := read(found)) is not None:
            yield source, (decision, encodable(str(found.get("reason") or "")))
