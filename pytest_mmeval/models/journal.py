"""Replies, kept as they arrive so that none is paid for twice."""

from collections.abc import Iterable
from typing import Any, NamedTuple

# A line of `journal.jsonl`: key, sample, role, reply, tokens, seconds, usable.
Entry = dict[str, Any]


class Answer(NamedTuple):
    reply: Any
    tokens: dict[str, int]
    seconds: float


class Replies:
    """Earlier replies, by the digest of their request."""

    def __init__(self) -> None:
        self._own: dict[tuple[str, str], Entry] = {}
        self._anyones: dict[str, Entry] = {}

    def add(self, entries: Iterable[Entry], *, shared: bool) -> None:
        """`shared` lets one sample take the reply that another got to the same request."""
        for entry in entries:
            if entry["usable"]:
                self._own[entry["key"], entry["sample"]] = entry
                if shared:
                    self._anyones.setdefault(entry["key"], entry)

    def find(self, key: str, sample: str) -> Entry | None:
        return self._own.get((key, sample)) or self._anyones.get(key)
