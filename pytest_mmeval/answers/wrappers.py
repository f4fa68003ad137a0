"""Finds the marked answer in a reply."""

import re
from typing import NamedTuple

THINKING_TAGS = ("think", "thinking", "reasoning")
THINKING_END = re.compile(f"</(?:{'|'.join(THINKING_TAGS)})>", re.I)
_THINKING_START = re.compile(f"<(?:{'|'.join(THINKING_TAGS)})>", re.I)
# Some models double the backslash, as they would in JSON.
_BOX_TOKENS = re.compile(r"\\{1,2}boxed\s*\{|\\[{}\\]|[{}]")
# GLM models put their answer between these tokens.
_SPECIAL_TOKENS = re.compile(r"<\|(?:begin|(end))_of_box\|>")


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


def without_thinking(text: str) -> str:
    """The reply without its `<think>` block, be that closed, never closed, or opened by the chat template."""
    return _THINKING_START.split(THINKING_END.split(text)[-1])[0]


def tagged(text: str, tag: str) -> str | None:
    """What the last `<tag>…</tag>` holds, or None."""
    return _content(text, _last_tag(text, tag))


def boxed(text: str) -> str | None:
    r"""What the last balanced `\boxed{…}` holds, or None. Of a box within a box, the inner one counts."""
    return _content(text, _last_box(text))


def last_marked(text: str) -> Marked | None:
    r"""The text around the last answer that is marked in any way: by `\boxed{}`, `<answer>` or special tokens."""
    spans = (_last_box(text), _last_tag(text, "answer"), _last_pair(text, _SPECIAL_TOKENS))
    span = max(filter(None, spans), default=None)
    return span and Marked(text[: span.outer_start], text[span.start : span.end], text[span.outer_end :])


def _content(text: str, span: _Span | None) -> str | None:
    return span and text[span.start : span.end].strip()


def _last_tag(text: str, tag: str) -> _Span | None:
    return _last_pair(text, re.compile(rf"<(/?){re.escape(tag)}\s*>", re.I))


def _last_pair(text: str, marks: re.Pattern[str]) -> _Span | None:
    """The first group of `marks` matches only in a closing one."""
    found = opening = None
    for mark in marks.finditer(text):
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
