"""One server: a careful first request, and the point at which to give up on the run."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.transport import Transport
from pytest_mmeval.text import count

from .faults import Rejected, Transient, Unreachable
from .health import Health
from .retries import OutOfTries, with_retries
from .traffic import Traffic

_T = TypeVar("_T")
Attempt = Callable[[Transport], Awaitable[_T]]

# A refusal comes quickly, so after this long the first request is taken to be at work.
_FIRST_REPLY_SECONDS = 3
_LONGEST_RETRY_AFTER = 600
# Samples wait for a control request, so it gets less patience than their own.
_ASIDE_RETRIES, _LONGEST_ASIDE_WAIT = 2, 30


class Endpoint:
    """Runs attempts against one server, within its limit and with retries.

    An attempt is any use of the transport that returns or raises one of the faults in `faults.py`. It starts only
    once there is room, so a waiting call holds no encoded media.

    The first attempt of each `kind` (say with audio, or with tools) goes alone. If the key or the model's name is
    wrong, the run then stops after one request, and not after a whole burst.
    """

    def __init__(self, remote: RemoteServer, traffic: Traffic) -> None:
        self._remote, self._traffic = remote, traffic
        self._transport = _transport_class(remote)(remote, remote.read_key(), traffic.timeout)
        self._limiter = traffic.limiter(remote.url)
        self._first_replies: dict[str, asyncio.Event] = {}
        self._reached = False
        self._health = Health(remote.role, traffic)

    async def call(self, attempt: Attempt[_T], *, kind: str = "") -> _T:
        traffic, role, number = self._traffic, self._remote.role, self._health.start()
        try:
            return await with_retries(
                lambda: self._try_in_turn(attempt, kind), traffic.retries, lambda: traffic.served[role]
            )
        except OutOfTries as last:
            is_gone = isinstance(last.fault, Unreachable)
            if reason := "The server seems to be down. Resume when it is back." if is_gone else self._health.failed():
                raise self._fatal(f"{last.fault}\n{reason}") from None
            raise SampleError(f"{last.fault} (asked {count(last.tries, 'time')})") from None
        except Rejected as fault:
            if reason := self._health.rejected(number, fault):
                raise self._fatal(f"{fault}\n{reason}") from None
            raise

    async def call_aside(self, attempt: Attempt[_T]) -> _T:
        """A call whose failure, a SampleError or a SetupError, says nothing about the run."""

        async def one_try() -> _T:
            async with self._limiter:
                self._traffic.raise_if_stopped()
                try:
                    return await attempt(self._transport)
                except Transient as fault:
                    if fault.wait and fault.wait > _LONGEST_ASIDE_WAIT:
                        raise SampleError(str(fault)) from None
                    raise

        try:
            return await with_retries(one_try, min(self._traffic.retries, _ASIDE_RETRIES), lambda: 0)
        except OutOfTries as last:
            raise SampleError(str(last.fault)) from None

    async def close(self) -> None:
        await self._transport.close()

    async def _try_in_turn(self, attempt: Attempt[_T], kind: str) -> _T:
        if first_reply := self._first_replies.get(kind):
            await first_reply.wait()
            return await self._try(attempt)
        earlier = list(self._first_replies.values())
        first_reply = self._first_replies[kind] = asyncio.Event()

        def let_others_go() -> None:
            self._limiter.ramp_up()
            first_reply.set()

        with contextlib.ExitStack() as stack:
            stack.callback(let_others_go)
            for other_kind in earlier:
                await other_kind.wait()
            stack.callback(asyncio.get_running_loop().call_later(_FIRST_REPLY_SECONDS, let_others_go).cancel)
            return await self._try(attempt)

    async def _try(self, attempt: Attempt[_T]) -> _T:
        async with self._limiter:
            self._traffic.raise_if_stopped()
            try:
                result = await attempt(self._transport)
            except Transient as fault:
                if isinstance(fault, Unreachable) and not self._reached:
                    raise self._fatal(f"{fault}\n{fault.advice}") from None
                if fault.wait and fault.wait > _LONGEST_RETRY_AFTER:
                    raise self._fatal(f"{fault}\nIt asks us to wait {fault.wait:,.0f} s. Resume then.") from None
                self._reached = True
                if fault.crowded:
                    self._limiter.refused()
                    if reason := self._health.turned_away(fault, others_in_flight=self._limiter.in_flight > 1):
                        raise self._fatal(f"{fault}\n{reason}") from None
                raise
            except Rejected as fault:
                self._reached = True
                # Decided here, and not in `call`, so that the calls behind a first request never go out.
                if fault.advice and not self._traffic.served[self._remote.role]:
                    raise self._fatal(f"{fault}\n{fault.advice}") from None
                raise
            except SetupError as error:
                raise self._fatal(str(error)) from None
            self._reached = True
            self._health.answered()
            self._limiter.accepted()
            return result

    def _fatal(self, message: str) -> SetupError:
        # Stop here and now, before the calls that wait behind this one go out.
        self._traffic.stop(message)
        return SetupError(message)


def _transport_class(remote: RemoteServer) -> type[Transport]:
    """Imported only now: the SDK takes a second to load, and a run that reuses its replies needs neither."""
    if remote.direct:
        from pytest_mmeval.models.http.direct import DirectTransport

        return DirectTransport
    from pytest_mmeval.models.http.sdk import SdkTransport

    return SdkTransport
