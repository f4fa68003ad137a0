"""Finds the JSON objects in a judge's text, even where a bad escape or a bare quote in the reason breaks one."""

import json
import re
from collections.abc import Iterator
from typing import Any

_OBJECT_START = re.compile(r'\{\s*"')
_KEY, _VALUE = r'"(?!reason")[^"\n]{1,80}"', r'(?:[\w.+-]{1,20}|"[\w./ +-]{1,20}")'
# "true or false" is the blank form, which a judge may repeat.
_FIELD = re.compile(rf"({_KEY})\s*:\s*((?>{_VALUE}))(?! or )")
_LONGEST_REASON = 4000
# A reason that holds another object is not mended, as that may be a quotation of the reply.
_NEARLY_JSON = re.compile(
    rf'\{{(?P<before>(?:\s*{_KEY}\s*:\s*{_VALUE}\s*,)++)?\s*"reason"\s*:\s*'
    rf'"(?P<reason>(?:(?!\{{\s*").){{0,{_LONGEST_REASON}}}?)"'
    r'(?(before)|(?=\s*,\s*"))'
    rf"(?P<after>(?:\s*,\s*{_KEY}\s*:\s*{_VALUE})*+)\s*,?\s*\}}",
    re.S,
)
_ESCAPE = re.compile(r"""\\(["'\\$])""")


def objects_in(text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each with its source.

    Where broken JSON gives one of an object's keys a second value, the object comes once more with that value. So a
    second verdict contradicts the first, however badly it is written.
    """
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_contradictions)
    objects: list[tuple[str, dict[str, Any]]] = []
    outside, read_to = [], 0
    for brace in _OBJECT_START.finditer(text):
        start = brace.start()
        try:
            found, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            found, end = {}, start
        # A bare quote before a brace makes the object seem to end with its reason.
        if found.keys() - {"reason"}:
            objects.append((text[start:end], found))
            outside.append(text[read_to:start])
            read_to = max(read_to, end)
        elif nearly := _NEARLY_JSON.match(text, start):
            objects.append((nearly[0], _mended(nearly)))
    strays = dict.fromkeys(_fields("\n".join([*outside, text[read_to:]])))
    for source, found in objects:
        yield source, found
        for key, value in strays:
            if key in found and value.lower() != str(found[key]).lower():
                yield source, {**found, key: value}


def _mended(nearly: re.Match[str]) -> dict[str, Any]:
    fields = _without_contradictions(_fields((nearly["before"] or "") + nearly["after"]))
    return {**fields, "reason": _ESCAPE.sub(r"\1", nearly["reason"])}


def _fields(text: str) -> list[tuple[str, Any]]:
    """Each value stays text, which a verdict and a rating are read from too."""
    return [(key.strip('"'), value.strip('"')) for key, value in _FIELD.findall(text)]


def _without_contradictions(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that is given two values has none. Python would keep the last."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        found[key] = value if found.get(key, value) == value else None
    return found
