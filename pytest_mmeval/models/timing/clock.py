"""The clock of one call of the user's function."""

import asyncio
import contextlib
import dataclasses
import math
import threading
import time
from collections.abc import Awaitable, Iterator
from contextvars import Context, ContextVar, copy_context
from typing import NamedTuple, TypeVar

from .holds import HOLDS, Period, running_function, spoils
from .loops import AGENTS
from .time_limit import OutOfTime, TimeLimit
from .times import Times

_T = TypeVar("_T")
_Loop = asyncio.AbstractEventLoop
current_clock: ContextVar["CallClock | None"] = ContextVar("call_clock", default=None)


class _Stretch(NamedTuple):
    """A period in which the clock ran, and the event loops that the function needed in it."""

    period: Period
    loops: set[_Loop]


class CallClock:
    """Runs only while the function does. It is started and stopped on the thread where the function runs.

    So the time that it takes to get there from the bodies' loop, and back, is left out. While the function waits for
    a model that it wraps, or for its batch, the clock stands still, and their own time is added instead.
    """

    def __init__(self, function: str, limit: float = math.inf, *, is_apart: bool = False) -> None:
        """`function` is a name, by which the function's own work is told from other code that holds it up.

        If it `is_apart`, its async code runs on the agents' loop, and otherwise on that of the bodies.
        """
        self.function, self.limit, self.is_apart = function, limit, is_apart
        # The loop on which the call was made.
        self.home = asyncio.get_running_loop()
        self._lock = threading.Lock()
        # Each list has an entry for each piece of code that is in that state: its loop, or None for a thread.
        self._own_work: list[_Loop | None] = []
        self._tool_work: list[_Loop | None] = []
        self._waits: list[_Loop | None] = []
        self._tool_waits: list[_Loop | None] = []
        self._last_change = time.perf_counter()
        self._past: list[_Stretch] = []
        self._past_seconds = 0.0
        self._added: Times | None = None

    @property
    def loop(self) -> _Loop:
        return AGENTS.loop if self.is_apart else self.home

    @property
    def own_seconds(self) -> float:
        """For how long the clock has run, without the times that were added."""
        with self._lock:
            if self._work_being_timed():
                return self._past_seconds + time.perf_counter() - self._last_change
            return self._past_seconds

    def now(self) -> float:
        return self.own_seconds + (self._added.seconds if self._added else 0)

    def add(self, times: Times) -> None:
        """Count the time of a batch or of a wrapped model, for which the function has waited."""
        self._added = self._added.followed_by(times) if self._added else times

    def completed(self, times: Times, name: str) -> Times:
        """Times that were read off this clock, with a batch's share and any hold. `name` is for the hold's message."""
        added = self._added
        if (added and added.hold) or any(map(self._is_spoiled, (times.seconds, *times.firsts.values()))):
            times = dataclasses.replace(times, hold=f"Code that did not await held up {name} while it was being timed.")
        if added and added.seconds_for_others:
            times = dataclasses.replace(times, seconds_for_others=round(added.seconds_for_others, 6))
        return times

    async def wait_for_threads(self) -> None:
        """A thread cannot be cancelled, so it may outlive its call. Give it as long again as the time limit to end."""
        deadline = time.monotonic() + self.limit
        while None in self._own_work and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    def context(self) -> Context:
        """For the function's thread or task. It is a copy, or the caller's next step would count as the function's."""
        context = copy_context()
        context.run(current_clock.set, self)
        context.run(running_function.set, self.function)
        return context

    async def within_limit(self, call: Awaitable[_T]) -> _T:
        """Raises OutOfTime if the function takes longer than the limit. Time for which it was held up is excused."""
        __tracebackhide__ = True
        if self.limit == math.inf:
            return await call
        async with TimeLimit(self.limit, lambda: self.now() - self._held_seconds()):
            returned = await call
        # The function may have ended late while the loop that should have cancelled it was busy.
        if self.own_seconds > self.limit and self.own_seconds - self._held_seconds() > self.limit:
            raise OutOfTime
        return returned

    def running(self, loop: _Loop | None) -> contextlib.AbstractContextManager[None]:
        return self._in_state(self._own_work, loop)

    def running_tool(self, loop: _Loop | None) -> contextlib.AbstractContextManager[None]:
        return self._in_state(self._tool_work, loop)

    def waiting(self) -> contextlib.AbstractContextManager[None]:
        """The clock stands still."""
        return self._in_state(self._waits, None)

    def waiting_for_tool(self) -> contextlib.AbstractContextManager[None]:
        """The clock runs only while the tool itself is at work."""
        return self._in_state(self._tool_waits, None)

    @contextlib.contextmanager
    def _in_state(self, state: list[_Loop | None], loop: _Loop | None) -> Iterator[None]:
        __tracebackhide__ = True
        with self._lock:
            self._end_stretch()
            state.append(loop)
        try:
            yield
        finally:
            with self._lock:
                self._end_stretch()
                state.remove(loop)

    def _work_being_timed(self) -> list[_Loop | None]:
        """Empty while the clock stands still."""
        if self._waits:
            return []
        if self._tool_waits:
            return self._tool_work
        return self._own_work + self._tool_work

    def _end_stretch(self) -> None:
        now = time.perf_counter()
        if work := self._work_being_timed():
            self._past.append(_Stretch(Period(self._last_change, now), {loop for loop in work if loop}))
            self._past_seconds += now - self._last_change
        self._last_change = now

    def _is_spoiled(self, seconds: float) -> bool:
        """Whether the first so many seconds were held up for long enough to matter."""
        # Most calls are too short for that even if all of their time was a hold, which spares the search.
        return spoils(seconds, seconds) and spoils(self._held_seconds(seconds), seconds)

    def _held_seconds(self, within: float = math.inf) -> float:
        """For how long other code held up the function, `within` its first so many seconds of work."""
        with self._lock:
            self._end_stretch()
            stretches = list(self._past)
        held = 0.0
        for (start, end), loops in stretches:
            if within <= 0:
                break
            held += HOLDS.of_function(self.function, Period(start, min(end, start + within)), loops)
            within -= end - start
        return held


class ToolClock(CallClock):
    """If a Python agent uses the tool, the tool's work also counts on that agent's clock."""

    def __init__(self, name: str) -> None:
        self._agents_clock = current_clock.get()
        super().__init__(self._agents_clock.function if self._agents_clock else name)

    @contextlib.contextmanager
    def running(self, loop: _Loop | None) -> Iterator[None]:
        __tracebackhide__ = True
        for_agent = self._agents_clock.running_tool(loop) if self._agents_clock else contextlib.nullcontext()
        with super().running(loop), for_agent:
            yield
