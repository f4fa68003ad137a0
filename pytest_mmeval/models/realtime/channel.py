"""An open WebSocket, as events that go out and events that come in with the time of their arrival."""

import asyncio
import json
import time
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from pytest_mmeval.jsonio import dumps
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.protocols.realtime_events import Event
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line


class Arrival(NamedTuple):
    at: float
    message: bytes


class Channel(ABC):
    """A subclass keeps reading into `_arrivals`, so that an event is timed even while we are sending."""

    def __init__(self, remote: RemoteServer) -> None:
        self._remote = remote
        # The last entry is the fault that ended the connection.
        self._arrivals: asyncio.Queue[Arrival | Exception] = asyncio.Queue()
        # Since the turn began, for the limit on a reply's size.
        self.bytes_read = 0

    async def send(self, kind: str, **fields: Any) -> None:
        await self._write(dumps({"type": kind, **fields}).decode())

    async def receive(self, until: float | None = None) -> tuple[Event, float] | None:
        """The next event and when it came, or None if there is none by that moment on `time.perf_counter`."""
        if not self._arrivals.empty():
            arrival = self._arrivals.get_nowait()
        else:
            try:
                async with asyncio.timeout(None if until is None else until - time.perf_counter()):
                    arrival = await self._arrivals.get()
            except TimeoutError:
                return None
        if isinstance(arrival, Exception):
            raise arrival
        return self._parsed(arrival.message), arrival.at

    def _parsed(self, message: bytes) -> Event:
        try:
            event = json.loads(message)
        except (ValueError, RecursionError):
            event = None
        if not isinstance(event, dict):
            opening = one_line(redact(message.decode(errors="replace")), 120)
            raise Transient(f"{self._remote.url} sent something other than a JSON object: {opening!r}")
        return event

    @abstractmethod
    async def _write(self, text: str) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...
