"""Small helpers for text that people and models wrote."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from .redaction import without_keys

# Control characters, bidirectional overrides, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_QUOTES = "\"'“”‘’*"
_SURROGATE = re.compile("[\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey or that XML forbids."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, width: int = 200) -> str:
    """Keys are hidden before the cut, which could otherwise leave part of one."""
    line = printable(" ".join(without_keys(text).split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry and UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def words(text: str) -> str:
    """The words of a text, without case, spacing or the punctuation around them."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(filter(None, (word.strip(_QUOTES).rstrip(_QUOTES + ".,;:!?") for word in folded.split())))


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun[:-1]}ies" if noun.endswith("y") else f"{number:,} {noun}s"


def listing(names: Iterable[object], most: int = 12, *, width: int = 60) -> str:
    shown = [one_line(str(name), width) for name in names]
    if not shown:
        return "none"
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def known(name: str, names: Iterable[str]) -> str:
    """The sentence that follows "unknown NAME": the nearest name, and all of them."""
    names = list(names)
    nearest = difflib.get_close_matches(name, names, n=1)
    return (f"Did you mean {nearest[0]!r}? " if nearest else "") + f"Known: {listing(names, 30)}."


def short_path(path: str | Path) -> str:
    path = Path(path)
    return os.path.relpath(path) if path.is_absolute() and path.is_relative_to(Path.cwd()) else str(path)
