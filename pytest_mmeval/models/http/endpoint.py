"""One server: a careful first request, retries, and the point at which to give up on the run."""

from __future__ import annotations

import asyncio
import contextlib
import os
import random
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from pytest_mmeval import redaction
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.calls import Calls
from pytest_mmeval.text import count

from .faults import Peer, Transient, Unreachable

if TYPE_CHECKING:
    from .sdk import Transport

_T = TypeVar("_T")

# A refusal comes quickly, so after this long the first request is taken to be at work.
_FIRST_REPLY_SECONDS = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30
_LONGEST_RETRY_AFTER = 600
_OUTAGE_AFTER = 100


def read_key(variable: str | None, *, needed_by: str | None) -> str | None:
    """The key in an environment variable. It must be there if `needed_by` says what for."""
    key = os.environ.get(variable, "").strip() if variable else ""
    if needed_by and not key:
        raise SetupError(f"{needed_by} needs a key: set {variable}.")
    if not key.isascii() or not key.isprintable():
        raise SetupError(f"{variable} holds a line break or another character that no key has.")
    redaction.hide(key)
    return key or None


class Endpoint:
    def __init__(self, calls: Calls, peer: Peer, key: str | None, key_header: str | None = None) -> None:
        self._calls, self.peer = calls, peer
        self._key, self._key_header = key, key_header
        self._limiter = calls.limiter(peer.url)
        self._transport: Transport | None = None
        self._first_replies: dict[str, asyncio.Event] = {}
        self._reached = False
        self._failures_in_a_row = 0

    @classmethod
    def of(cls, calls: Calls, peer: Peer, *, needed_by: str | None, key_header: str | None = None) -> Endpoint:
        name = (peer.role, peer.url, peer.model or "")
        if name not in calls.endpoints:
            calls.endpoints[name] = cls(calls, peer, read_key(peer.key_variable, needed_by=needed_by), key_header)
        return calls.endpoints[name]

    async def post(
        self,
        path: str,
        payload: Callable[[], Mapping[str, Any]],
        read: Callable[[Any], _T],
        *,
        kind: str = "",
    ) -> tuple[_T, float]:
        """What `read` makes of the reply, and the seconds that the successful try took.

        `payload` runs once there is room, so that waiting calls hold no encoded media. `read` may raise
        Transient. Each `kind` of request is tried alone before others of its kind follow.
        """
        tries = failures = 0
        while True:
            tries += 1
            served = self._calls.served[self.peer.role]
            try:
                return await self._try_in_turn(path, payload, read, kind)
            except Transient as fault:
                # Turned away while others are served: our turn will come.
                failures += not (fault.crowded and self._calls.served[self.peer.role] > served)
                if failures > self._calls.retries:
                    raise self._give_up(fault, tries) from None
                pause = min(_LONGEST_PAUSE, _FIRST_PAUSE * 2 ** max(0, failures - 1)) * random.uniform(0.75, 1)
                await asyncio.sleep(pause if fault.wait is None else fault.wait + pause / 10)

    async def try_once(self, path: str, payload: Mapping[str, Any], read: Callable[[Any], _T]) -> tuple[_T, float]:
        """One request whose failure says nothing about the run."""
        async with self._limiter:
            return await self._send(path, payload, read)

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()

    async def _try_in_turn(
        self, path: str, payload: Callable[[], Mapping[str, Any]], read: Callable[[Any], _T], kind: str
    ) -> tuple[_T, float]:
        if first_reply := self._first_replies.get(kind):
            await first_reply.wait()
            return await self._try(path, payload, read)
        earlier = list(self._first_replies.values())
        first_reply = self._first_replies[kind] = asyncio.Event()

        def let_others_go() -> None:
            self._limiter.ramp_up()
            first_reply.set()

        with contextlib.ExitStack() as stack:
            stack.callback(let_others_go)
            for other_kind in earlier:
                await other_kind.wait()
            self._connect()
            stack.callback(asyncio.get_running_loop().call_later(_FIRST_REPLY_SECONDS, let_others_go).cancel)
            return await self._try(path, payload, read)

    async def _try(
        self, path: str, payload: Callable[[], Mapping[str, Any]], read: Callable[[Any], _T]
    ) -> tuple[_T, float]:
        async with self._limiter:
            try:
                result = await self._send(path, payload(), read)
            except Transient as fault:
                if isinstance(fault, Unreachable) and not self._reached:
                    raise self._fatal(f"{fault}\nIs the server running? Check {self.peer.option}.") from None
                if fault.wait and fault.wait > _LONGEST_RETRY_AFTER:
                    raise self._fatal(f"{fault}\nIt asks us to wait {fault.wait:,.0f} s. Resume then.") from None
                self._reached = True
                if fault.crowded:
                    self._limiter.refused()
                raise
            except SetupError as error:
                raise self._fatal(str(error)) from None
            self._reached = True
            self._calls.served[self.peer.role] += 1
            self._failures_in_a_row = 0
            self._limiter.accepted()
            return result

    async def _send(self, path: str, payload: Mapping[str, Any], read: Callable[[Any], _T]) -> tuple[_T, float]:
        self._calls.raise_if_stopped()
        transport = self._connect()
        start = time.perf_counter()
        body = await transport.post(path, payload)
        return read(body), round(time.perf_counter() - start, 4)

    def _connect(self) -> Transport:
        if self._transport is None:
            from .sdk import Transport

            self._transport = Transport(self.peer, self._key, self._key_header, self._calls.timeout)
        return self._transport

    def _give_up(self, fault: Transient, tries: int) -> Exception:
        self._failures_in_a_row += 1
        if isinstance(fault, Unreachable) or self._failures_in_a_row >= _OUTAGE_AFTER:
            return self._fatal(f"{fault}\nThe server seems to be down. Resume when it is back.")
        return SampleError(f"{fault} (asked {count(tries, 'time')})")

    def _fatal(self, message: str) -> SetupError:
        # At once, before the calls that wait behind this one go out.
        self._calls.stop(message)
        return SetupError(message)
