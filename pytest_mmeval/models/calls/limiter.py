"""Bounds the calls in flight to one endpoint, and follows what the server will take."""

import asyncio
import math
from collections import deque

# The limit starts at a quarter of the most. Each success then adds three, so that one round of replies opens it fully.
_RAMP_FACTOR = 4
# Without replies, the limit doubles whenever refusals have had time to come back. A refusal takes none of the model's
# time, so that is a share of what the first reply took, within these bounds.
_RAMP_SHARE, _SHORTEST_STEP, _LONGEST_STEP = 0.25, 0.05, 0.5
# Only so many calls are let in on one turn of the event loop, or a burst would be sent before any refusal is read.
_AT_ONCE = 2
# Seconds in which nothing is let in, after even a lone call was refused.
_FIRST_REST, _LONGEST_REST = 0.1, 0.8
# The limit falls once this share of about the last _MEMORY calls was refused. A stray 429 does not lower it.
_SHRINK_ABOVE, _MEMORY = 0.35, 6
# After a fall, the limit rises by one once this many calls, plus twice the limit, have succeeded.
_PATIENCE = 30


class Limiter:
    """An async context manager that lets calls in, first come first served, up to a limit that moves.

    The limit starts low (`ramp_up`) and grows quickly to `most`. When the server keeps saying that it is full
    (`refused`), the limit falls to just under what was in flight. After a run of successes (`accepted`) it rises by
    one, sooner each time that the server bears it.
    """

    def __init__(self, most: int, *, may_refuse: bool = True) -> None:
        """Calls to what never refuses one, such as a function, are let in all at once."""
        self._most = self._limit = most
        self._may_refuse = may_refuse
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._refused_share = 0.0
        self._successes = self._patience = self._admitted = 0
        self._ramp: asyncio.TimerHandle | None = None
        self._ramped = self._resting = False
        self._rest, self._step_seconds = _FIRST_REST, _LONGEST_STEP
        self.in_flight = 0

    async def __aenter__(self) -> None:
        if not (self._may_refuse or self._waiting) and self.in_flight < self._limit:
            self.in_flight += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled():
                await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self.in_flight -= 1
        self._admit()

    def ramp_up(self, first_reply_seconds: float = math.inf) -> None:
        """Open in steps, once, so that a small server refuses a few requests and not a whole burst.

        Replies may be slow, so the limit also doubles with time, until the first refusal.
        """
        if not self._ramped:
            self._ramped = True
            self._step_seconds = min(_LONGEST_STEP, max(_SHORTEST_STEP, _RAMP_SHARE * first_reply_seconds))
            self._step(max(4, min(16, self._most // _RAMP_FACTOR)))

    def accepted(self) -> None:
        self._refused_share -= self._refused_share / _MEMORY
        self._successes += 1
        self._rest = _FIRST_REST
        if self._ramp:
            self._limit = min(self._most, self._limit + _RAMP_FACTOR - 1)
        elif self._successes >= self._patience:
            self._limit = min(self._most, self._limit + 1)
            self._successes, self._patience = 0, self._patience // 2

    def refused(self) -> None:
        """Called while the refused call still holds its place."""
        self._refused_share += (1 - self._refused_share) / _MEMORY
        if self._ramp or self._refused_share > _SHRINK_ABOVE:
            self._limit = max(1, min(self._limit, self.in_flight - 1))
            self._successes, self._patience = 0, _PATIENCE + 2 * self._limit
            if self.in_flight == 1 and not self._resting:
                # Even one is too many, as when other workers fill the server. Do not send the queue in to be refused.
                self._resting = True
                asyncio.get_running_loop().call_later(self._rest, self._wake)
                self._rest = min(_LONGEST_REST, 2 * self._rest)
        if self._ramp:
            self._ramp.cancel()
            self._ramp = None

    def _step(self, limit: int) -> None:
        self._limit, self._ramp = min(self._most, limit), None
        if self._limit < self._most:
            self._ramp = asyncio.get_running_loop().call_later(self._step_seconds, lambda: self._step(2 * self._limit))
        self._admit()

    def _wake(self) -> None:
        self._resting = False
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self.in_flight < self._limit and self._admitted < _AT_ONCE and not self._resting:
            if not (turn := self._waiting.popleft()).done():
                if not self._admitted:
                    asyncio.get_running_loop().call_soon(self._next_turn)
                self._admitted += 1
                self.in_flight += 1
                turn.set_result(None)

    def _next_turn(self) -> None:
        self._admitted = 0
        self._admit()
