"""Replies, kept as they arrive so that none is paid for twice."""

from collections.abc import Iterable
from typing import Any, NamedTuple

# A line of `journal.jsonl`: key, sample, role, reply, tokens, seconds, usable.
JournalLine = dict[str, Any]


class CallResult(NamedTuple):
    reply: Any
    tokens: dict[str, int]
    seconds: float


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
