"""Replies, kept as they arrive so that none is paid for twice."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypedDict, cast

from pytest_mmeval.jsonio import read_lines

# By kind, as `wire/usage.py` names them. All are whole numbers but `audio_seconds`.
Tokens = dict[str, float]


class CallResult(NamedTuple):
    """What one call gave. `reply` is plain JSON, in a shape that the caller chooses."""

    reply: Any
    tokens: Tokens
    seconds: float


class JournalLine(TypedDict):
    """A line of `journal.jsonl`. docs/runs.md describes the fields."""

    key: str
    sample: str
    role: str
    reply: Any
    tokens: Tokens
    seconds: float
    usable: bool


def read_journal(path: Path) -> list[JournalLine]:
    return [cast(JournalLine, line) for line in read_lines(path)]


class EarlierReplies:
    """Earlier replies, by the digest of their request."""

    def __init__(self) -> None:
        self._own: dict[tuple[str, str], JournalLine] = {}
        self._anyones: dict[str, JournalLine] = {}

    def add(self, lines: Iterable[JournalLine], *, shared: bool) -> None:
        """`shared` lets one sample take the reply that another got to the same request."""
        for line in lines:
            if line["usable"]:
                self._own[line["key"], line["sample"]] = line
                if shared:
                    self._anyones.setdefault(line["key"], line)

    def find(self, key: str, sample: str) -> JournalLine | None:
        return self._own.get((key, sample)) or self._anyones.get(key)
