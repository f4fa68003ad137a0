"""The calls that a fixture's function makes of the model that it wraps, and how long its user would have waited."""

import contextlib
import time
from collections.abc import Iterator

from pytest_mmeval.metric import STREAM_METRICS

from .reply import Reply


class WrappedCalls:
    """Keeps the function's clock, which is its own work plus the `seconds` of the replies that it got.

    The wall clock would also hold our queue and retries, and would leave out the time of a reused reply.
    """

    def __init__(self) -> None:
        self.was_asked = False
        # On this clock, of the latest reply that had each.
        self.firsts: dict[str, float] = {}
        self._own = self._models = 0.0
        self._calls_open = 0
        self._since = time.perf_counter()

    @property
    def own_seconds(self) -> float:
        return self._own + (0 if self._calls_open else time.perf_counter() - self._since)

    def now(self) -> float:
        return self.own_seconds + self._models

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        self._own = self.own_seconds
        self._calls_open += 1
        try:
            yield
        finally:
            self._since = time.perf_counter()
            self._calls_open -= 1

    def add(self, reply: Reply) -> None:
        for name in STREAM_METRICS:
            if (wait := getattr(reply, name)) is not None:
                self.firsts[name] = round(self.now() + wait, 4)
        self.was_asked = True
        self._models += reply.seconds or 0
