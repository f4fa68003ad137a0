"""Finds the marked answer in a reply."""

import re
from typing import NamedTuple

# Some models double the backslash, as they would in JSON.
_BOX_TOKENS = re.compile(r"\\{1,2}boxed\s*\{|\\[{}\\]|[{}]")


class Marked(NamedTuple):
    """A text, cut at the marks around its answer."""

    before: str
    content: str
    after: str


class _Span(NamedTuple):
    """Where a marked answer's content lies, and where its marks do. The one that opens last is the greatest."""

    start: int
    end: int
    outer_start: int
    outer_end: int


def tagged(text: str, tag: str) -> str | None:
    """What the last `<tag>…</tag>` holds, or None."""
    return _content(text, _last_tag(text, tag))


def boxed(text: str) -> str | None:
    r"""What the last balanced `\boxed{…}` holds, or None. Of a box within a box, the inner one counts."""
    return _content(text, _last_box(text))


def last_marked(text: str) -> Marked | None:
    r"""The text around the last answer that is marked by `\boxed{}` or `<answer>`."""
    spans = (_last_box(text), _last_tag(text, "answer"))
    span = max(filter(None, spans), default=None)
    return span and Marked(text[: span.outer_start], text[span.start : span.end], text[span.outer_end :])


def _content(text: str, span: _Span | None) -> str | None:
    return span and text[span.start : span.end].strip()


def _last_tag(text: str, tag: str) -> _Span | None:
    found = opening = None
    for mark in re.finditer(rf"<(/?){re.escape(tag)}\s*>", text, re.I):
        if not mark[1]:
            opening = mark
        elif opening:
            found, opening = _Span(opening.end(), mark.start(), opening.start(), mark.end()), None
    return found


def _last_box(text: str) -> _Span | None:
    if "boxed" not in text:
        return None
    open_braces: list[re.Match[str]] = []
    boxes = []
    for token in _BOX_TOKENS.finditer(text):
        if token[0] == "{" or "boxed" in token[0]:
            open_braces.append(token)
        elif token[0] == "}" and open_braces:
            opening = open_braces.pop()
            if "boxed" in opening[0]:
                boxes.append(_Span(opening.end(), token.start(), opening.start(), token.end()))
    return max(boxes, default=None)
