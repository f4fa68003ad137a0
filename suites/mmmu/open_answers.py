"""Our reading of a reply to an open question: one answer, which must be the right one."""

import re
from collections.abc import Sequence

from pytest_mmeval import boxed, tagged, without_thinking

_STATEMENT = re.compile(r"\banswer\b[* ]*(?:is\b[* ]*:?|:)[*\s]*", re.I)
_NUMBER = re.compile(r"(?<![\w.^])(?<!\^[{-])-?\$?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][+-]?\d+)?")
_WORD = re.compile(r"\w+(?:[./]\d+)*")
_HEDGES = {"or", "not", "no", "either", "neither", "cannot", "isn"}


def stated(reply: str, accepted: Sequence[str]) -> str | None:
    """What follows the last "Answer:", or else a marked answer, or else the last line. None if that hedges."""
    text = without_thinking(reply)
    *working, after = _STATEMENT.split(text)
    marked = boxed(after) or tagged(after, "answer")
    lines = after.strip().splitlines() or [""]
    answer = (marked or lines[0 if working else -1]).replace("−", "-").strip(" *")
    hedges = (_HEDGES - {word for each in accepted for word in _words(each)}) & set(_words(answer))
    wants_number = all(_NUMBER.fullmatch(each) for each in accepted)
    if not answer or (hedges and len(_words(answer)) > 1) or (wants_number and len(_numbers(answer)) != 1):
        return None
    return answer


def is_right(answer: str | None, accepted: Sequence[str]) -> bool:
    return answer is not None and any(_matches(answer, each) for each in accepted)


def _matches(answer: str, reference: str) -> bool:
    if _NUMBER.fullmatch(reference):
        return _numbers(answer) == _numbers(reference)
    said, wanted = _words(answer), _words(reference)
    if len(reference) == 1:
        # The label A ends its answer, as in "step A". The article does not.
        return [word for word in said if len(word) == 1] == wanted == said[-1:]
    return bool(wanted) and f" {' '.join(wanted)} " in f" {' '.join(said)} "


def _numbers(text: str) -> set[float]:
    """To two decimals, as the authors compare them. Only the last side of an equation counts."""
    return {round(float(re.sub("[$,]", "", each)), 2) for each in _NUMBER.findall(re.split("[=≈]", text)[-1])}


def _words(text: str) -> list[str]:
    return _WORD.findall(re.sub(r"\\[dt]?frac\{(\w+)\}\{(\w+)\}", r"\1/\2", text).casefold())
