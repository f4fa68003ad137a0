"""A reply that is read as it arrives."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any, ClassVar

from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .remote_server import RemoteServer

_LINE_END = re.compile(rb"\r\n|\n|\r")


class StreamReader(ABC):
    """Gathers one attempt's stream into the body that the server would have sent whole.

    The transport feeds it each piece and keeps the clock. The protocol then reads that body like any other, so a
    reply means the same whether or not it was streamed. Each retry has a new reader.
    """

    def __init__(self, remote: RemoteServer) -> None:
        self._remote = remote
        # Set once the server has said that nothing more will come.
        self.is_done = False

    @abstractmethod
    def is_stream(self, content_type: str, opening: bytes) -> bool:
        """Whether a reply that starts so is for this reader. If not, it is read as a whole reply."""

    @abstractmethod
    def feed(self, piece: bytes) -> Collection[str]:
        """Which of FIRST_TOKEN, FIRST_AUDIO and FALSE_START the piece has, in order. An empty piece is the end."""

    @abstractmethod
    def body(self) -> Any:
        """Raises Transient unless the stream got to its proper end."""


class EventReader(StreamReader):
    """For server-sent events that hold JSON. A protocol implements `add` and `body`."""

    # The names of the events to read, where "" stands for those with none. None reads all.
    names: ClassVar[Collection[str] | None] = None

    def __init__(self, remote: RemoteServer) -> None:
        super().__init__(remote)
        self._events = ServerEvents()

    @abstractmethod
    def add(self, event: dict[str, Any]) -> Collection[str]:
        """Take one event, and return as `feed` does. An event that reports an error raises its fault."""

    def is_stream(self, content_type: str, opening: bytes) -> bool:
        return not opening.lstrip().startswith((b"{", b"[", b"<"))

    def feed(self, piece: bytes) -> Collection[str]:
        found: list[str] = []
        # Some servers leave out the blank line after the last event.
        for name, data in self._events.feed(piece or b"\n\n"):
            if self.is_done or (self.names is not None and name not in self.names):
                continue
            if data.strip() == b"[DONE]":
                self.is_done = True
            elif data.strip():
                found += self.add(self._parsed(name, data))
        return found

    def _parsed(self, name: str, data: bytes) -> dict[str, Any]:
        try:
            event = json.loads(data.decode())
        except (ValueError, RecursionError):
            event = None
        if name == "error" and not (isinstance(event, dict) and (event.get("error") or event.get("type") == name)):
            return {"type": name, "error": event or data.decode(errors="replace")}
        if not isinstance(event, dict):
            opening = one_line(redact(data.decode(errors="replace")), 120)
            raise Transient(f"{self._remote.url} streamed something other than a JSON object: {opening!r}")
        return event


class ServerEvents:
    """Cuts bytes into events, each a name and its data, wherever the pieces happen to end."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._name = ""
        self._data: list[bytes] = []
        self._after_return = False

    def feed(self, piece: bytes) -> Iterator[tuple[str, bytes]]:
        rest = piece.removeprefix(b"\n") if self._after_return else piece
        self._after_return = piece.endswith(b"\r")
        *lines, unfinished = _LINE_END.split(rest)
        if lines:
            lines[0] = bytes(self._unfinished) + lines[0]
            self._unfinished.clear()
        self._unfinished += unfinished
        for line in lines:
            field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
            if field == b"data":
                self._data.append(value.removeprefix(b" "))
            elif field == b"event":
                self._name = value.strip().decode(errors="replace")
            elif not line:
                if self._data:
                    yield self._name, b"\n".join(self._data)
                self._name, self._data = "", []
