"""A time limit that goes by a call's own clock."""

import asyncio
from collections.abc import Callable
from types import TracebackType

_SHORTEST_WAIT = 0.02


class OutOfTime(Exception):
    """Not a TimeoutError, which the call may raise for reasons of its own."""


class TimeLimit:
    """Cancels its `async with` block once `spent()` reaches `seconds`, which may be later than on the wall clock."""

    def __init__(self, seconds: float, spent: Callable[[], float]) -> None:
        self._seconds, self._spent = seconds, spent
        self._loop = asyncio.get_running_loop()
        self._deadline = asyncio.timeout(None)

    async def __aenter__(self) -> None:
        await self._deadline.__aenter__()
        self._timer = self._loop.call_later(self._seconds, self._check)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._timer.cancel()
        try:
            await self._deadline.__aexit__(kind, error, traceback)
        except TimeoutError:
            raise OutOfTime from None
        if isinstance(error, TimeoutError) and self._deadline.expired():
            raise OutOfTime from None

    def _check(self) -> None:
        if (left := self._seconds - self._spent()) > 0:
            self._timer = self._loop.call_later(max(left, _SHORTEST_WAIT), self._check)
        else:
            self._deadline.reschedule(self._loop.time())
