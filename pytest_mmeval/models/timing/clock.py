"""The clock of one call of the user's function."""

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextvars import Context, ContextVar, copy_context

from .holds import HOLDS, Period, running_function, spoils
from .loops import AGENTS
from .time_limit import OutOfTime, time_limit

_Loop = asyncio.AbstractEventLoop
current_clock: ContextVar["CallClock | None"] = ContextVar("call_clock", default=None)


class CallClock:
    """Runs only while the function does, and is started and stopped on the thread where that happens.

    So it holds no wait for the bodies' loop, on the way there or back. While the function waits for a model that it
    wraps or for its batch, the clock stands, and their own time is added instead.
    """

    def __init__(self, function: str, limit: float = math.inf, *, is_apart: bool = False) -> None:
        """`function` tells its code from what holds it up. If it `is_apart`, its async code has the agents' loop."""
        self.function, self.limit, self.is_apart = function, limit, is_apart
        # Where the call was made.
        self.home = asyncio.get_running_loop()
        # Of `now`, what a batch spent on its other requests.
        self.seconds_for_others = 0.0
        self.added_was_held = False
        self._added = 0.0
        self._lock = threading.Lock()
        # For each piece of code that is at work: its loop, or None for a thread.
        self._own_work: list[_Loop | None] = []
        self._tool_work: list[_Loop | None] = []
        self._waits: list[_Loop | None] = []
        self._tool_waits: list[_Loop | None] = []
        self._past: list[tuple[Period, set[_Loop]]] = []
        self._since = time.perf_counter()

    @property
    def loop(self) -> _Loop:
        return AGENTS.loop if self.is_apart else self.home

    @property
    def own_seconds(self) -> float:
        return sum(period.end - period.start for period, _ in self._periods())

    def now(self) -> float:
        return self.own_seconds + self._added

    def add(self, seconds: float, for_others: float = 0) -> None:
        self._added += seconds
        self.seconds_for_others += for_others

    def held(self, until: float = math.inf) -> float:
        """Within its first `until` seconds of work."""
        held = 0.0
        for (start, end), loops in self._periods():
            if until > 0:
                held += HOLDS.of_function(self.function, Period(start, min(end, start + until)), loops)
            until -= end - start
        return held

    def was_held(self, *firsts: float) -> bool:
        """Whether the whole time is spoiled, or one of these times within it."""
        return self.added_was_held or any(spoils(self.held(each), each) for each in (self.now(), *firsts))

    @property
    def has_thread_at_work(self) -> bool:
        """A thread cannot be cancelled, and so may outlive its call."""
        return None in self._own_work

    async def wait_for_threads(self) -> None:
        """For as long again as the limit: a call that is only slow then ends before the next begins."""
        deadline = time.monotonic() + self.limit
        while self.has_thread_at_work and time.monotonic() < deadline:
            await asyncio.sleep(0.02)

    def context(self) -> Context:
        """For the function's thread or task. The caller's own stays as it is, or its next step would pass for ours."""
        context = copy_context()
        context.run(current_clock.set, self)
        context.run(running_function.set, self.function)
        return context

    @contextlib.asynccontextmanager
    async def limited(self) -> AsyncIterator[None]:
        """Raises OutOfTime, also if the function ended late while the loop that would have cancelled it was busy."""
        if self.limit == math.inf:
            yield
            return
        async with time_limit(self.limit, lambda: self.now() - self.held()):
            yield
        if self.own_seconds > self.limit and self.own_seconds - self.held() > self.limit:
            raise OutOfTime

    def running(self, loop: _Loop | None) -> contextlib.AbstractContextManager[None]:
        return self._listed(self._own_work, loop)

    def running_tool(self, loop: _Loop | None) -> contextlib.AbstractContextManager[None]:
        return self._listed(self._tool_work, loop)

    def waiting(self) -> contextlib.AbstractContextManager[None]:
        return self._listed(self._waits, None)

    def waiting_for_tool(self) -> contextlib.AbstractContextManager[None]:
        """The clock stands, but for the tool's own work."""
        return self._listed(self._tool_waits, None)

    @contextlib.contextmanager
    def _listed(self, states: list[_Loop | None], loop: _Loop | None) -> Iterator[None]:
        __tracebackhide__ = True
        with self._lock:
            self._end_period()
            states.append(loop)
        try:
            yield
        finally:
            with self._lock:
                self._end_period()
                states.remove(loop)

    def _periods(self) -> list[tuple[Period, set[_Loop]]]:
        """Those in which it ran, each with the loops that it then needed."""
        with self._lock:
            return self._past + self._open_period(time.perf_counter())

    def _open_period(self, now: float) -> list[tuple[Period, set[_Loop]]]:
        work = self._tool_work if self._tool_waits else self._own_work + self._tool_work
        if self._waits or not work:
            return []
        return [(Period(self._since, now), {loop for loop in work if loop})]

    def _end_period(self) -> None:
        now = time.perf_counter()
        self._past += self._open_period(now)
        self._since = now


class ToolClock(CallClock):
    """A tool's work also counts for the function that uses it, if a function does."""

    def __init__(self, name: str) -> None:
        self._user = current_clock.get()
        super().__init__(self._user.function if self._user else name)

    @contextlib.contextmanager
    def running(self, loop: _Loop | None) -> Iterator[None]:
        __tracebackhide__ = True
        with super().running(loop), self._user.running_tool(loop) if self._user else contextlib.nullcontext():
            yield
