"""The calls that a fixture's function makes of the model that it wraps, and how long its user would have waited."""

import contextlib

from pytest_mmeval.metric import STREAM_METRICS
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.timing.clock import CallClock


class WrappedCalls:
    """Makes the function's time its own work plus the `seconds` of the replies that it got.

    The wall clock would also hold our queue and retries, and would leave out the time of a reused reply.
    """

    def __init__(self, clock: CallClock) -> None:
        self._clock = clock
        self.was_asked = False
        # On that clock, of the latest reply that had each.
        self.firsts: dict[str, float] = {}
        self.seconds = 0.0

    def waiting(self) -> contextlib.AbstractContextManager[None]:
        return self._clock.waiting()

    def add(self, reply: Reply) -> None:
        for name in STREAM_METRICS:
            if (wait := getattr(reply, name)) is not None:
                self.firsts[name] = round(self._clock.now() + wait, 4)
        self.was_asked = True
        self.seconds += reply.seconds or 0
        self._clock.add(reply.seconds or 0, reply.seconds_for_others)
