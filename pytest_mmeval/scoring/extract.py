"""Finds the marked answer in a reply."""

import re

_THINKING_END = re.compile(r"</(?:think|thinking|reasoning)>", re.I)
_THINKING_START = re.compile(r"<(?:think|thinking|reasoning)>", re.I)
# Some models double the backslash, as they would in JSON.
_BOX_TOKENS = re.compile(r"\\{1,2}boxed\s*\{|\\[{}\\]|[{}]")


def without_thinking(text: str) -> str:
    """The reply without its `<think>` block, be that closed, never closed, or opened by the chat template."""
    return _THINKING_START.split(_THINKING_END.split(text)[-1])[0]


def tagged(text: str, tag: str) -> str | None:
    """What the last `<tag>…</tag>` holds, or None."""
    found = start = None
    for match in re.finditer(rf"<(/?){re.escape(tag)}\s*>", text, re.I):
        if not match[1]:
            start = match.end()
        elif start is not None:
            found, start = text[start : match.start()].strip(), None
    return found


def boxed(text: str) -> str | None:
    r"""What the last balanced `\boxed{…}` holds, or None. Of a box within a box, the inner one counts."""
    open_braces: list[int | None] = []
    last = (-1, -1)
    for token in _BOX_TOKENS.finditer(text):
        if token[0] == "}":
            if open_braces and (start := open_braces.pop()) is not None:
                last = max(last, (start, token.start()))
        elif token[0] == "{" or "boxed" in token[0]:
            open_braces.append(None if token[0] == "{" else token.end())
    return text[last[0] : last[1]].strip() if last[0] >= 0 else None
