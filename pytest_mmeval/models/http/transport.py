"""What the two ways of sending a request share: the clock, the time limit, and the meaning of what comes back."""

import asyncio
import contextlib
import dataclasses
import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from typing import Any, NamedTuple

from pytest_mmeval.models.calls.faults import ModelFault, Transient
from pytest_mmeval.models.reply_size import MOST_BULKY_BYTES, MOST_REPLY_BYTES, check_size
from pytest_mmeval.models.timing.holds import HOLDS, Period, spoils
from pytest_mmeval.models.timing.loops import NETWORK, run_on
from pytest_mmeval.models.timing.time_limit import OutOfTime, TimeLimit
from pytest_mmeval.models.timing.times import DIGITS, StreamTimer, Times
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .complaints import classify
from .remote_server import RemoteServer
from .request import Request
from .stream import StreamReader

CONNECT_SECONDS = 10
# How long we go on reading after a stream's last event, since a connection that is left unread cannot be used again.
_CLOSING_SECONDS = 0.25
_WEB_PAGE = re.compile(rb"\s*<(!doctype|html|head|body|h1|title|\?xml)\b", re.I)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    pieces: AsyncIterable[bytes]


class Received(NamedTuple):
    body: Any
    times: Times
    # Whether only the end of the connection marked its end, so that a break would look the same.
    is_open_ended: bool = False
    # What the exchange showed against the reply, by the kind's name.
    doubts: Mapping[str, str] = {}


class Transport(ABC):
    """Sends, reads and times on the network's own loop, where no body can keep a reply waiting.

    Follows no redirect, since that could carry a key to another host.
    """

    def __init__(self, remote: RemoteServer, key: str | None, timeout: float) -> None:
        self._remote, self._timeout = remote, timeout
        self._starting = asyncio.Lock()

    async def fetch(self, request: Request) -> Any:
        """The reply's JSON, for a request whose time is no part of a reply's."""
        return (await self.exchange(request, None)).body

    async def exchange(self, request: Request, reader: StreamReader | None) -> Received:
        """Raises one of the faults in `calls/faults.py`.

        A `reader` gets the reply as it arrives. The time limit is on the whole of it.
        """

        async def timed() -> Received:
            # Requests start one at a time, with a turn of the loop between them. So a burst queues here, before its
            # clocks start.
            async with self._starting:
                await asyncio.sleep(0)
            start = time.perf_counter()
            try:
                return await self._exchange(request, reader, start)
            except ModelFault as fault:
                fault.times = with_hold(Times(_since(start)), start, self._remote)
                raise

        return await run_on(NETWORK.loop, timed)

    async def close(self) -> None:
        await run_on(NETWORK.loop, self._close)

    async def _exchange(self, request: Request, reader: StreamReader | None, start: float) -> Received:
        def spent() -> float:
            now = time.perf_counter()
            return now - start - HOLDS.of_request(Period(start, now))

        is_streaming = False
        most = MOST_BULKY_BYTES if request.is_bulky or reader else MOST_REPLY_BYTES
        try:
            async with contextlib.AsyncExitStack() as connection:
                async with TimeLimit(self._timeout, spent):
                    response = await connection.enter_async_context(self._open(request))
                    pieces, is_ok = self._within_limit(response.pieces, most), 200 <= response.status < 300
                    content_type = response.headers.get("content-type", "").lower()
                    opening = await anext(pieces, b"")
                    if reader and is_ok and reader.is_stream(content_type, opening):
                        is_streaming = True
                        received = await _stream(reader, opening, pieces, start)
                    else:
                        body = b"".join([opening, *[piece async for piece in pieces]])
                        received = Received(body, Times(_since(start)))
                if is_streaming:
                    await _drain(pieces)
        except (OutOfTime, TimeoutError):
            what = "did not end its stream" if is_streaming else "gave no reply"
            raise Transient(f"{self._remote.url} {what} in {self._timeout:g} s (--request-timeout)") from None
        if not is_ok:
            raise classify(self._remote, response.status, body.decode(errors="replace"), response.headers)
        content = received.body
        if not is_streaming and not (request.wants_file and is_file(content_type)):
            content = self._parsed(request, body)
        return Received(content, with_hold(received.times, start, self._remote), _is_open_ended(response.headers))

    def _parsed(self, request: Request, body: bytes) -> Any:
        try:
            return (_from_text if request.wants_text and not _WEB_PAGE.match(body) else json.loads)(body)
        except (ValueError, RecursionError):
            opening = one_line(redact(body.decode(errors="replace")), 120)
            wanted = "audio" if request.wants_file else "JSON"
            raise Transient(f"{self._remote.url} answered with something other than {wanted}: {opening!r}") from None

    async def _within_limit(self, pieces: AsyncIterable[bytes], most: int = MOST_REPLY_BYTES) -> AsyncIterator[bytes]:
        size = 0
        async for piece in pieces:
            size += len(piece)
            check_size(size, most, self._remote.url)
            if piece:
                yield piece

    @abstractmethod
    def _open(self, request: Request) -> contextlib.AbstractAsyncContextManager[Response]:
        """Raises what `connection_fault` makes of a connection that fails, be that while the reply is read."""

    @abstractmethod
    async def _close(self) -> None: ...


def with_hold(times: Times, start: float, remote: RemoteServer) -> Times:
    """Marks times that run from `start` on the network's loop, if that loop was held up meanwhile."""
    for seconds in (times.seconds, *times.firsts.values()):
        if spoils(HOLDS.of_request(Period(start, start + seconds)), seconds):
            hold = f"Code that kept Python's GIL held up replies of {remote.url} while they were being timed."
            return dataclasses.replace(times, hold=hold)
    return times


def is_file(content_type: str) -> bool:
    return "json" not in content_type and not content_type.startswith("text/")


def _is_open_ended(headers: Mapping[str, str]) -> bool:
    return "content-length" not in headers and "chunked" not in headers.get("transfer-encoding", "").lower()


async def _stream(reader: StreamReader, piece: bytes, rest: AsyncIterator[bytes], start: float) -> Received:
    timer = StreamTimer()
    while True:
        seconds = _since(start)
        timer.note(reader.feed(piece), seconds)
        if reader.is_done or not piece:
            return Received(reader.body(), timer.ended(seconds))
        piece = await anext(rest, b"")


async def _drain(pieces: AsyncIterator[bytes]) -> None:
    """The reply is whole, so nothing that goes wrong now matters."""
    with contextlib.suppress(Exception):
        async with asyncio.timeout(_CLOSING_SECONDS):
            async for _ in pieces:
                pass


def _since(start: float) -> float:
    return round(time.perf_counter() - start, DIGITS)


def _from_text(body: bytes) -> Any:
    """Some servers answer in JSON whatever they were asked for, and so do errors."""
    text = body.decode()
    with contextlib.suppress(ValueError):
        found = json.loads(text)
        if isinstance(found, dict):
            return found
        # Without an escape, the quotes may as well be the transcript's own.
        if isinstance(found, str) and "\\" in text:
            return {"text": found}
    return {"text": text}
