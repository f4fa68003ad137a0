"""A time limit that goes by a call's own clock."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

_SHORTEST_WAIT = 0.02


class OutOfTime(Exception):
    """Not a TimeoutError, which the call may raise for reasons of its own."""


@contextlib.asynccontextmanager
async def time_limit(seconds: float, spent: Callable[[], float]) -> AsyncIterator[None]:
    """Cancels the block once `spent()` reaches `seconds`, which may be later than on the wall clock."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def check() -> None:
        nonlocal timer
        if (left := seconds - spent()) > 0:
            timer = loop.call_later(max(left, _SHORTEST_WAIT), check)
        else:
            deadline.reschedule(loop.time())

    timer = loop.call_later(seconds, check)
    try:
        async with asyncio.timeout(None) as deadline:
            yield
    except TimeoutError:
        if not deadline.expired():
            raise
        raise OutOfTime from None
    finally:
        timer.cancel()
