"""Tries again after a passing fault."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from .faults import Transient

_T = TypeVar("_T")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30
_JITTER = 0.75


class OutOfTries(Exception):
    def __init__(self, fault: Transient, tries: int) -> None:
        self.fault, self.tries = fault, tries


async def with_retries(attempt: Callable[[], Awaitable[_T]], retries: int, served: Callable[[], int]) -> _T:
    """Run `attempt` until it raises no Transient. `served` counts the replies that other calls are getting."""
    tries = failures = 0
    while True:
        tries += 1
        served_before = served()
        try:
            return await attempt()
        except Transient as fault:
            # A server that turns us away while it serves others is only busy, so that does not use up a try.
            is_only_busy = fault.crowded and served() > served_before
            if not is_only_busy:
                failures += 1
            if failures > retries:
                raise OutOfTries(fault, tries) from None
            pause = _longest_pause(failures) * random.uniform(_JITTER, 1)
            await asyncio.sleep(pause if fault.wait is None else fault.wait + pause / 10)


def seconds_of_retries(retries: int) -> float:
    """The least time that so many retries take."""
    return _JITTER * sum(map(_longest_pause, range(1, retries + 1)))


def _longest_pause(failures: int) -> float:
    return min(_LONGEST_PAUSE, _FIRST_PAUSE * 2.0 ** min(20, max(0, failures - 1)))
