"""Our reading of a reply to an open question: one answer, which must be the right one."""

import math
import re
from collections.abc import Sequence

from pytest_mmeval import boxed, tagged

from .typesetting import untypeset

_STATEMENT = re.compile(r"(?<!this )(?<!wrong )\banswer\b[* ]*(?:is\b[* ]*:?|:)[*\s]*", re.I)
_NUMBER = re.compile(r"(?<![\w.^])(?<!\^[{-])-?\$?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][+-]?\d+)?")
# What makes a number another one: a root, a power, a multiple of π, a bound or a word such as "million".
_ALTERED = re.compile(
    r"√|\\sqrt|\d ?(?:\^\{?-?\d|[²³π]|\\pi)|[<>≤≥] ?[-$\d]"
    r"|\b(?:(?:less|more|greater|fewer) than|thousand|[mb]illion)\b",
    re.I,
)
_FRACTION = re.compile(r"\\[dt]?frac\{(\w+)\}\{(\w+)\}")
_RATIO = re.compile(r"(?<![\w.])(\d{1,9}) ?/ ?([1-9]\d{0,8})(?!\w|\.\d)")
_MINUS = re.compile(r"−|(?<![\w ])–|(?<= )–(?=\d)")
_WORD = re.compile(r"\w+(?:[./]\d+)*")
_HEDGES = {"or", "not", "no", "either", "neither", "cannot", "isn"}


def stated(reply: str, accepted: Sequence[str]) -> str | None:
    """What follows the last "Answer:", or else a marked answer, or else the last line. None if that hedges."""
    text = untypeset(reply)
    *working, after = _STATEMENT.split(text)
    marked = boxed(after) or tagged(after, "answer")
    lines = after.strip().splitlines() or [""]
    answer = _MINUS.sub("-", marked or lines[0 if working else -1]).strip(" *")
    hedges = (_HEDGES - {word for each in accepted for word in _words(each)}) & set(_words(answer))
    wants_number = all(_NUMBER.fullmatch(each) for each in accepted)
    if not answer or (hedges and len(_words(answer)) > 1) or (wants_number and len(_numbers(answer)) != 1):
        return None
    return answer


def is_right(answer: str | None, accepted: Sequence[str]) -> bool:
    return answer is not None and any(_matches(answer, each) for each in accepted)


def _matches(answer: str, reference: str) -> bool:
    if _NUMBER.fullmatch(reference):
        (wanted_number,) = _numbers(reference)
        numbers = _numbers(answer)
        return len(numbers) == 1 and _is_close(numbers.pop(), wanted_number)
    said, wanted = _words(answer), _words(reference)
    if len(reference) == 1:
        # The label A ends its answer, as in "step A". The article does not.
        letters = [word for word in said if len(word) == 1]
        return letters == wanted and said[-1:] == wanted
    return bool(wanted) and f" {' '.join(wanted)} " in f" {' '.join(said)} "


def _is_close(number: float, wanted: float) -> bool:
    """To two decimals, as the authors compare them. That alone would take 0 for 0.004, so also within 5%."""
    return round(number, 2) == round(wanted, 2) and math.isclose(number, wanted, rel_tol=0.05)


def _numbers(text: str) -> set[float]:
    """Only the last side of an equation counts. A plain fraction is one number, and any other formula is none."""
    side = _FRACTION.sub(r"\1/\2", re.split("[=≈]", text)[-1])
    side = _RATIO.sub(lambda ratio: repr(int(ratio[1]) / int(ratio[2])), side)
    return set() if _ALTERED.search(side) else {float(re.sub("[$,]", "", each)) for each in _NUMBER.findall(side)}


def _words(text: str) -> list[str]:
    return _WORD.findall(_FRACTION.sub(r"\1/\2", text).casefold())
