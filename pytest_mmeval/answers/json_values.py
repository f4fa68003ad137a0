"""Takes a reply's JSON out of a fence or a sentence. Nothing is repaired, and no value is picked from several."""

import contextlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .printed import read_printed

_FENCE = re.compile(r"^[ \t]*```[^\n`]*\n(.*?)```[ \t]*\r?$", re.DOTALL | re.MULTILINE)
# The start of something that is meant as JSON, even if badly. Prose has brackets too, as in "[sic]" and "{name}".
_OPENING = re.compile(r"""\{\s*(?:["'}]|\w+\s*:|//)|\[\s*(?:[\[\]{"'\d-]|true\b|false\b|null\b)""")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)
# What follows an object that a stray bracket has closed too soon.
_MORE_FIELDS = re.compile(r'\s*,\s*"[^"\n]*"\s*:')
_DEEPEST = 100


class UnreadableJson(ValueError):
    """Its text says why, to follow "the reply"."""


class _Candidate(NamedTuple):
    value: Any
    problem: str | None
    has_object: bool


def read_json(text: str, *, ignoring: Any = None) -> Any:
    """The one JSON value that the text gives. An object equal to `ignoring`, such as an echoed schema, is not one."""
    whole = _candidate(text)
    if whole.problem is None:
        return whole.value
    fenced = [candidate for block in _FENCE.findall(text) for candidate in _in_block(block)]
    if candidates := _answers_among(fenced, ignoring):
        candidates += _corrections_of(candidates[0].value, _FENCE.split(text)[-1])
    else:
        candidates = _answers_among(list(_in_prose(text)), ignoring)
    if not candidates:
        raise UnreadableJson("holds no JSON")
    for candidate in candidates:
        if candidate.problem:
            raise UnreadableJson(f"is not valid JSON ({candidate.problem})")
    if len({json.dumps(candidate.value, sort_keys=True) for candidate in candidates}) > 1:
        raise UnreadableJson("holds several different JSON values")
    return candidates[0].value


def lies_in_json(text: str, place: int) -> bool:
    """Whether this place is inside the brackets of an object or a list."""
    return any(start < place < end for start, end in _spans(text))


def structure_in(cell: Any) -> Any:
    """The object or list in a dataset's cell, which a CSV holds as JSON or as Python prints it.

    Raises ValueError, whose text says why, to follow "it".
    """
    value = cell.model_dump(mode="json", by_alias=True) if hasattr(cell, "model_dump") else cell
    if isinstance(cell, str) and cell.strip():
        value, problem, _ = _candidate(cell)
        if problem and "'" in cell:
            with contextlib.suppress(ValueError):
                value, problem = read_printed(cell), None
        if problem:
            raise ValueError(f"is not valid JSON ({problem})")
    if not isinstance(value, Mapping | list | tuple):
        raise ValueError(f"is no object or list, but {cell!r:.80}")
    return value


def _answers_among(candidates: list[_Candidate], ignoring: Any) -> list[_Candidate]:
    candidates = [each for each in candidates if ignoring is None or each.value != ignoring]
    # Beside an object, a plain list is a part of the sentence, such as the footnote "[1]".
    return [each for each in candidates if each.has_object] or candidates


def _in_block(block: str) -> list[_Candidate]:
    whole = _candidate(block)
    return [whole] if whole.problem is None else list(_in_prose(block))


def _corrections_of(value: Any, afterword: str) -> list[_Candidate]:
    """An object with the same keys, after the last fence, is a second answer and no remark on the first."""
    if not isinstance(value, dict):
        return []
    return [each for each in _in_prose(afterword) if isinstance(each.value, dict) and each.value.keys() == value.keys()]


def _in_prose(text: str) -> Iterator[_Candidate]:
    return (_candidate(text[start:end]) for start, end in _spans(text))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Only outermost brackets count: an object from within a broken one would be a repair."""
    position = 0
    while opening := _OPENING.search(text, position):
        position = _end_of_brackets(text, opening.start())
        if _MORE_FIELDS.match(text, position):
            position = len(text)
        yield opening.start(), position


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        if token[0] in ("{", "["):
            depth += 1
        elif token[0] in ("}", "]"):
            depth -= 1
        if depth == 0:
            return token.end()
    return len(text)


def _candidate(source: str) -> _Candidate:
    has_object = "{" in source
    try:
        value = json.loads(source, parse_constant=_finite, parse_float=_finite, object_pairs_hook=_one_value_a_key)
        _check_depth(value)
    except RecursionError:
        return _Candidate(None, "it is nested too deeply", has_object)
    except ValueError as error:
        return _Candidate(None, str(error), has_object)
    return _Candidate(value, None, has_object)


def _finite(written: str) -> float:
    number = float(written)
    if not math.isfinite(number):
        raise ValueError(f"{written:.20} is no number that JSON allows")
    return number


def _one_value_a_key(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Python would keep the last value, which is a guess."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        first = found.setdefault(key, value)
        # Python takes true for 1.
        if first != value or isinstance(first, bool) != isinstance(value, bool):
            raise ValueError(f"the key {key!r:.60} has two values")
    return found


def _check_depth(value: Any, depth: int = 0) -> None:
    """Whatever reads the value later, such as a scorer, must not overflow the stack on it."""
    if depth > _DEEPEST:
        raise RecursionError
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)
