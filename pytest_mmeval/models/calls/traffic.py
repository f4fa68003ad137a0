"""What all of one process's requests share."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from pytest_mmeval.errors import RunStopped

from .limiter import Limiter


@dataclass
class Traffic:
    """The limits on requests, and the switch that stops them all."""

    concurrency: int
    timeout: float
    retries: int
    max_errors: int
    on_stop: Callable[[str], None]
    stopped: bool = False
    # The replies so far, by role, with those of other workers. While it grows, a server that refuses us is only busy.
    served: Counter[str] = field(default_factory=Counter)
    _limiters: dict[str, Limiter] = field(default_factory=dict)
    _connections: dict[str, asyncio.Semaphore] = field(default_factory=dict)

    def limiter(self, name: str, *, may_refuse: bool = True) -> Limiter:
        if name not in self._limiters:
            self._limiters[name] = Limiter(self.concurrency, may_refuse=may_refuse)
        return self._limiters[name]

    def connections(self, address: str) -> asyncio.Semaphore:
        """Bounds the connections that samples keep open between their calls."""
        if address not in self._connections:
            self._connections[address] = asyncio.Semaphore(self.concurrency)
        return self._connections[address]

    @property
    def in_flight(self) -> int:
        return sum(limiter.in_flight for limiter in self._limiters.values())

    def stop(self, reason: str) -> None:
        """Make no more calls, because none can succeed."""
        if not self.stopped:
            self.stopped = True
            self.on_stop(reason)

    def raise_if_stopped(self) -> None:
        if self.stopped:
            raise RunStopped
