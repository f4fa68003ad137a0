"""Bounds the calls in flight to one endpoint, and follows what the server will take."""

import asyncio
from collections import deque

_RAMP_STEP = 8
# The share of recent calls that were refused. Between the two, the limit holds: a few stray 429s do not
# say that the server is full.
_SHRINK_ABOVE, _GROW_BELOW = 0.15, 0.04
_MEMORY = 20


class Limiter:
    def __init__(self, most: int) -> None:
        self._most = self._limit = most
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._refused_share = 0.0
        self._ramp: asyncio.TimerHandle | None = None
        self._ramped = False
        self.in_flight = 0

    async def __aenter__(self) -> None:
        if self.in_flight < self._limit and not self._waiting:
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

    def ramp_up(self, interval: float) -> None:
        """Open in steps, once, so that a small server refuses a few requests and not a whole burst."""
        if not self._ramped:
            self._ramped, self._limit = True, 0
            self._step(interval)

    def accepted(self) -> None:
        self._refused_share -= self._refused_share / _MEMORY
        if self._refused_share < _GROW_BELOW and self._ramp is None:
            self._limit = min(self._most, self._limit + 1)

    def refused(self) -> None:
        """Called while the refused call still holds its place."""
        self._refused_share += (1 - self._refused_share) / _MEMORY
        if self._ramp:
            self._ramp.cancel()
            self._ramp = None
            self._refused_share = max(self._refused_share, _SHRINK_ABOVE * 1.01)
        if self._refused_share > _SHRINK_ABOVE:
            self._limit = max(1, min(self._limit, self.in_flight - 1))

    def _step(self, interval: float) -> None:
        self._limit = min(self._most, self._limit + max(_RAMP_STEP, self._limit // 3))
        more = self._limit < self._most
        self._ramp = asyncio.get_running_loop().call_later(interval, self._step, interval) if more else None
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self.in_flight < self._limit:
            if not (turn := self._waiting.popleft()).done():
                self.in_flight += 1
                turn.set_result(None)
