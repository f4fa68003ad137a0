"""One place that takes calls: its limit, a careful first try, retries, and when to give up on the run."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.text import count

from .faults import Rejected, Transient, Unreachable
from .health import Health
from .retries import OutOfTries, with_retries
from .traffic import Traffic

_T = TypeVar("_T")
Attempt = Callable[[], Awaitable[_T]]

# A refusal comes quickly. If the first request has had none after this long, the others may go too.
_FIRST_REPLY_SECONDS = 3
_LONGEST_RETRY_AFTER = 600
# Samples wait for a control request, so it gets less patience than their own.
_ASIDE_RETRIES, _LONGEST_ASIDE_WAIT = 2, 30


class Endpoint:
    """Runs attempts against one server, or one model in this process, within its limit and with retries.

    An attempt returns, or raises one of the faults in `faults.py`. How it gets its reply is the backend's business.

    The first attempt of each `kind` (say with audio, or with tools) goes alone. If the key or the model's name is
    wrong, the run then stops after one request, and not after a whole burst.
    """

    def __init__(self, role: str, address: str, traffic: Traffic) -> None:
        """Endpoints with the same `address` share one limit on the calls in flight."""
        self._role, self._traffic = role, traffic
        self._limiter = traffic.limiter(address)
        self._first_replies: dict[str, asyncio.Event] = {}
        self._reached = False
        self._health = Health(role, traffic)

    async def call(self, attempt: Attempt[_T], *, kind: str = "") -> _T:
        traffic, number = self._traffic, self._health.start()
        try:
            return await with_retries(
                lambda: self._try_in_turn(attempt, kind), traffic.retries, lambda: traffic.served[self._role]
            )
        except OutOfTries as last:
            if isinstance(last.fault, Unreachable):
                raise self._fatal(f"{last.fault}\nThe server seems to be down. Resume when it is back.") from None
            if reason := self._health.failed():
                raise self._fatal(f"{last.fault}\n{reason}") from None
            raise SampleError(f"{last.fault} (asked {count(last.tries, 'time')})") from None
        except Rejected as fault:
            if reason := self._health.rejected(number, fault):
                raise self._fatal(f"{fault}\n{reason}") from None
            raise

    async def call_aside(self, attempt: Attempt[_T]) -> _T:
        """For a control request. It may raise a SampleError or a SetupError, but its failure never stops the run."""

        async def one_try() -> _T:
            async with self._limiter:
                self._traffic.raise_if_stopped()
                try:
                    return await attempt()
                except Transient as fault:
                    if fault.wait and fault.wait > _LONGEST_ASIDE_WAIT:
                        raise SampleError(str(fault)) from None
                    raise

        try:
            return await with_retries(one_try, min(self._traffic.retries, _ASIDE_RETRIES), lambda: 0)
        except OutOfTries as last:
            raise SampleError(str(last.fault)) from None

    async def _try_in_turn(self, attempt: Attempt[_T], kind: str) -> _T:
        if first_reply := self._first_replies.get(kind):
            await first_reply.wait()
            return await self._try(attempt)
        earlier = list(self._first_replies.values())
        first_reply = self._first_replies[kind] = asyncio.Event()
        start = time.monotonic()

        def let_others_go() -> None:
            self._limiter.ramp_up(time.monotonic() - start)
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
                result = await attempt()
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
                # This is decided here and not in `call`, by when the requests behind the first would have gone out.
                if fault.advice and not self._traffic.served[self._role]:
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
