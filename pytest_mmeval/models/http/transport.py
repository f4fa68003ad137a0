"""What the two ways of sending a request share: the time limit, and the meaning of what comes back."""

import asyncio
import contextlib
import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from typing import Any, NamedTuple

from pytest_mmeval.errors import SampleError
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .complaints import classify
from .faults import Transient
from .peer import Peer
from .request import Request

CONNECT_SECONDS = 10
MOST_REPLY_BYTES = 16 << 20
_WEB_PAGE = re.compile(rb"\s*<(!doctype|html|head|body|h1|title|\?xml)\b", re.I)


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Transport(ABC):
    """Follows no redirect, since that could carry a key to another host."""

    def __init__(self, peer: Peer, key: str | None, timeout: float) -> None:
        self._peer, self._timeout = peer, timeout

    async def post(self, request: Request) -> tuple[Any, float]:
        """The reply's JSON, and the seconds that it took. Raises one of the faults in `faults.py`."""
        peer, start = self._peer, time.perf_counter()
        try:
            async with asyncio.timeout(self._timeout):
                response = await self._send(request)
        except TimeoutError:
            raise Transient(f"{peer.url} gave no reply in {self._timeout:g} s (--request-timeout)") from None
        self._check_size(len(response.body))
        seconds = round(time.perf_counter() - start, 4)
        if not 200 <= response.status < 300:
            raise classify(peer, response.status, response.body.decode(errors="replace"), response.headers)
        try:
            is_text = request.wants_text and not _WEB_PAGE.match(response.body)
            return (_from_text if is_text else json.loads)(response.body), seconds
        except (ValueError, RecursionError):
            opening = one_line(redact(response.body.decode(errors="replace")), 120)
            raise Transient(f"{peer.url} answered with something other than JSON: {opening!r}") from None

    async def _within_limit(self, pieces: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        size = 0
        async for piece in pieces:
            self._check_size(size := size + len(piece))
            yield piece

    def _check_size(self, size: int) -> None:
        if size > MOST_REPLY_BYTES:
            raise SampleError(f"{self._peer.url} sent a reply over the limit of {MOST_REPLY_BYTES >> 20} MiB")

    @abstractmethod
    async def _send(self, request: Request) -> Response:
        """Raises what `connection_fault` makes of a connection that failed."""

    @abstractmethod
    async def close(self) -> None: ...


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
