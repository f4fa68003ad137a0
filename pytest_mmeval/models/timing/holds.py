"""Notes when an event loop, or the whole interpreter, was kept from the calls that are being timed."""

import asyncio
import contextlib
import gc
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextvars import Context, ContextVar
from typing import Any, NamedTuple

# A thread gives up the GIL at each read and write, and waits this long to get it back from one that computes.
# At Python's 5 ms, that adds up to more than a quick reply takes.
_SWITCH_SECONDS = 0.0002
_TICK_SECONDS = 0.01
# Anything shorter is the ordinary give and take of threads and tasks.
_LONG_STEP, _LONG_GAP = 0.01, 0.025
_REMEMBERED = 10_000
# A time is in doubt if it was held for both this many seconds and this share of itself.
_HARMFUL_SECONDS, _HARMFUL_SHARE = 0.1, 0.1

# The model's or judge's function whose code is running. None for a body's.
running_function: ContextVar[str | None] = ContextVar("running_function", default=None)


class Period(NamedTuple):
    start: float
    end: float


class _Step(NamedTuple):
    """A long stretch in which a task did not await."""

    period: Period
    loop: asyncio.AbstractEventLoop
    function: str | None


class Holds:
    """Times the steps of event loops, and ticks: from a thread of its own, and from any loop that gets to run.

    If nothing ticks while the process computes, something kept the GIL: a stall. If nothing does while the process
    does not, the machine was busy. That is nobody's hold, and nor is the garbage collector's work.
    """

    def __init__(self) -> None:
        # Reentrant, as an allocation may run any finaliser.
        self._lock = threading.RLock()
        self._steps: deque[_Step] = deque(maxlen=_REMEMBERED)
        self._stalls: deque[Period] = deque(maxlen=_REMEMBERED)
        self._excused: deque[Period] = deque(maxlen=_REMEMBERED)
        self._open_steps: dict[asyncio.AbstractEventLoop, tuple[float, str | None]] = {}
        self._is_watching = False
        self._ticked = self._cpu_at_tick = 0.0
        self._cpu_at_collection: float | None = None
        self._cpu_collecting = 0.0

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        ended, usual_interval = threading.Event(), sys.getswitchinterval()

        def tick() -> None:
            while not ended.wait(_TICK_SECONDS):
                self._tick()

        self._ticked, self._cpu_at_tick = time.perf_counter(), self._cpu_seconds()
        self._is_watching = True
        sys.setswitchinterval(min(usual_interval, _SWITCH_SECONDS))
        gc.callbacks.append(self._time_collection)
        threading.Thread(target=tick, name="mmeval-watch", daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            self._is_watching = False
            gc.callbacks.remove(self._time_collection)
            sys.setswitchinterval(usual_interval)

    def time_steps(self, loop: asyncio.AbstractEventLoop) -> None:
        """Each step of each task goes through `call_soon`, so this also sees the tasks that a body starts."""
        call_soon = loop.call_soon

        def timed(callback: Callable[..., object], *args: Any) -> None:
            start, function = self._open_steps[loop] = time.perf_counter(), running_function.get()
            try:
                callback(*args)
            finally:
                if (end := time.perf_counter()) - start > _LONG_STEP:
                    with self._lock:
                        self._steps.append(_Step(Period(start, end), loop, function))
                del self._open_steps[loop]
                # On a busy machine our thread may wait for a core, while the others pass the GIL around freely.
                if end - self._ticked > _TICK_SECONDS and self._is_watching:
                    self._tick()

        def call_soon_timed(callback: Callable[..., object], *args: Any, context: Context | None = None) -> Any:
            return call_soon(timed, callback, *args, context=context)

        loop.call_soon = call_soon_timed  # type: ignore[method-assign, assignment]

    def of_request(self, period: Period) -> float:
        """The seconds for which the network's thread could not run."""
        with self._lock:
            self._catch_up()
            return _length(_within(period, self._stalls))

    def of_function(self, function: str, period: Period, loops: Collection[asyncio.AbstractEventLoop]) -> float:
        """The seconds for which other code kept the GIL, or one of the `loops` that the function needed."""
        with self._lock:
            self._catch_up()
            held = 0.0
            for step in self._steps_within(period):
                if step.function == function:
                    continue
                if step.loop in loops:
                    held += _length([step.period]) - _length(_within(step.period, self._excused))
                else:
                    held += _length(_within(step.period, self._stalls))
            return min(held, _length([period]))

    def _steps_within(self, period: Period) -> list[_Step]:
        now = time.perf_counter()
        steps = [
            _Step(Period(start, now), loop, function)
            for loop, (start, function) in self._open_steps.copy().items()
            if now - start > _LONG_STEP
        ]
        for step in reversed(self._steps):
            if step.period.end < period.start:
                break
            steps.append(step)
        return [step._replace(period=part) for step in steps for part in _within(period, [step.period])]

    def _catch_up(self) -> None:
        """Whoever asks may have got the GIL back before our thread has."""
        if self._is_watching and time.perf_counter() - self._ticked > _LONG_GAP:
            self._tick()

    def _tick(self) -> None:
        with self._lock:
            now, cpu = time.perf_counter(), self._cpu_seconds()
            if now - self._ticked > _LONG_GAP:
                was_computing = cpu - self._cpu_at_tick > _LONG_GAP
                (self._stalls if was_computing else self._excused).append(Period(self._ticked, now))
            self._ticked, self._cpu_at_tick = now, cpu

    def _cpu_seconds(self) -> float:
        """Without collections. A thread that has waited for one gets the GIL before we hear of its end."""
        at_collection = self._cpu_at_collection
        return (time.process_time() if at_collection is None else at_collection) - self._cpu_collecting

    def _time_collection(self, phase: str, details: dict[str, int]) -> None:
        if phase == "start":
            self._cpu_at_collection = time.process_time()
        elif (at_collection := self._cpu_at_collection) is not None:
            spent = time.process_time() - at_collection
            self._cpu_collecting += spent
            self._cpu_at_collection = None


HOLDS = Holds()


def spoils(held: float, seconds: float) -> bool:
    return held >= max(_HARMFUL_SECONDS, _HARMFUL_SHARE * seconds)


def _within(period: Period, others: deque[Period] | list[Period]) -> list[Period]:
    """The parts of the others, which are in order, that lie in the period."""
    parts = []
    for other in reversed(others):
        if other.end <= period.start:
            break
        if other.start < period.end:
            parts.append(Period(max(other.start, period.start), min(other.end, period.end)))
    return parts


def _length(periods: Iterable[Period]) -> float:
    return sum(period.end - period.start for period in periods)
