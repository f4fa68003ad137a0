"""The time of a `model` fixture that is a function around our own model."""

import contextlib
import dataclasses

from pytest_mmeval.metric import FIRST_AUDIO, FIRST_TOKEN

from .clock import CallClock
from .times import DIGITS, Times


class WrappedCalls:
    """Makes the function's time its own work plus the times of the replies that it got from our model.

    The wall clock would also count our queue and retries, and would leave out the time of a reused reply.
    """

    def __init__(self, clock: CallClock) -> None:
        self._clock = clock
        self.was_asked = False
        # The sum of the times of our model's replies.
        self.seconds = 0.0
        # When the latest reply began, on the function's clock, by the name of the metric.
        self._firsts: dict[str, float] = {}
        self._interrupted: bool | None = None

    def waiting(self) -> contextlib.AbstractContextManager[None]:
        return self._clock.waiting()

    def add(self, times: Times | None) -> None:
        """Take the times of one reply of our model. The oracle's replies, for one, have none."""
        self.was_asked = True
        if times is None:
            return
        for name, wait in times.firsts.items():
            self._firsts[name] = round(self._clock.now() + wait, DIGITS)
        self.seconds += times.seconds
        self._interrupted = times.interrupted
        self._clock.add(times)

    def passing_on_stream(self, times: Times) -> Times:
        """The function's times, as if it had passed on the stream of our model's latest reply."""
        return dataclasses.replace(
            times,
            is_streamed=bool(self._firsts),
            first_token=self._firsts.get(FIRST_TOKEN),
            first_audio=self._firsts.get(FIRST_AUDIO),
            interrupted=self._interrupted,
        )
