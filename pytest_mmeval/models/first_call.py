"""A function's first call goes alone, since it may load a model that the others would load again or use too soon."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from contextvars import ContextVar

from pytest_mmeval.errors import SetupError

from .calls.sample import sample_calls
from .calls.traffic import Traffic
from .timing.clock import CallClock
from .timing.time_limit import OutOfTime

# The run stops after this many. Otherwise a function that always hangs would use up the limit of each sample in turn.
_MOST_TIME_OUTS = 3
# A first call is taken to have loaded something if it took this much longer than each of the next few.
_NEXT_FEW = 3
_LOADING_FACTOR = 3
_LOADING_SECONDS = 1
# The first calls within which this task runs.
_within: ContextVar[tuple["FirstCall", ...]] = ContextVar("within_first_calls", default=())


class FirstCall:
    """Calls of one kind, such as `speak`, go one at a time until one has succeeded."""

    def __init__(self, name: str, traffic: Traffic) -> None:
        self._name, self._traffic = name, traffic
        self._turn = asyncio.Lock()
        # By kind, the seconds of the first few calls that succeeded.
        self._answered: dict[str, list[float]] = {}
        self._time_outs = 0
        self._previous: CallClock | None = None

    def in_turn(self, kind: str, clock: CallClock) -> contextlib.AbstractAsyncContextManager[None]:
        """Around a call. After the first few of its kind, there is nothing to wait for or to note."""
        if len(self._answered.get(kind, ())) > _NEXT_FEW:
            return contextlib.nullcontext()
        return self._among_the_first(kind, clock)

    @contextlib.asynccontextmanager
    async def _among_the_first(self, kind: str, clock: CallClock) -> AsyncIterator[None]:
        # A tool of the first call may ask the same model, and must not wait for that call to end.
        if kind not in self._answered and self not in _within.get():
            async with self._turn:
                if kind not in self._answered:
                    async with self._alone(clock):
                        yield
                    self._answered[kind] = [clock.own_seconds]
                    return
        yield
        if kind in self._answered and len(self._answered[kind]) <= _NEXT_FEW:
            self._answered[kind].append(clock.own_seconds)
            self._note_loading(*self._answered[kind])

    def _note_loading(self, first: float, *later: float) -> None:
        """It is only a note: we cannot tell the loading from the rest, and to ask again could repeat a side effect."""
        if len(later) == _NEXT_FEW and first > _LOADING_FACTOR * max(later) + _LOADING_SECONDS:
            sample_calls().note(
                f"The first call of {self._name} took {first:.1f} s, and the next ones {max(later):.2f} s at most. "
                "If it loads a model, do that on import, so that it is no part of the first sample's time."
            )

    @contextlib.asynccontextmanager
    async def _alone(self, clock: CallClock) -> AsyncIterator[None]:
        self._traffic.raise_if_stopped()
        if self._previous:
            await self._previous.wait_for_threads()
        self._previous = clock
        token = _within.set((*_within.get(), self))
        try:
            yield
        except OutOfTime:
            self._time_outs += 1
            if self._answered or self._time_outs < _MOST_TIME_OUTS:
                raise
            reason = (
                f"{self._name} has answered no call, and {self._time_outs} have run out of their {clock.limit:g} s. "
                "If it loads a model on first use, load that on import, or raise --request-timeout."
            )
            self._traffic.stop(reason)
            raise SetupError(reason) from None
        finally:
            _within.reset(token)
