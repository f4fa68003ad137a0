"""How long a reply took, in the one form that goes from a backend to the journal, the `Reply` and the record."""

import contextlib
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

from pytest_mmeval.metric import FIRST_AUDIO, FIRST_TOKEN, INTERRUPTED, TURN_LATENCY

# A stream's reader reports this when what it took for the first token turns out to have been thinking.
FALSE_START = "false_start"
# Times are kept to a tenth of a millisecond.
DIGITS = 4
# The number of the body's question for which this task works.
_turn: ContextVar[int | None] = ContextVar("turn", default=None)


@dataclass(frozen=True, slots=True)
class Times:
    """The model's own time for one reply, in seconds. Queueing and failed tries are no part of it."""

    seconds: float
    is_streamed: bool = False
    # The waits for the start of a streamed reply. Each is None if no such content came.
    first_token: float | None = None
    first_audio: float | None = None
    # The part of `seconds` that a batch spent on its other requests.
    seconds_for_others: float = 0.0
    # If other code in this process held up the call, a sentence that says so. It becomes the doubt `held-times`.
    hold: str | None = None
    # Whether the reply cut in on the user. None unless the server decided where the user's turn ended.
    interrupted: bool | None = None
    # Set if it cut in or never came. There is then no wait to report, and `seconds` is that of the whole exchange.
    is_untimed: bool = False

    @property
    def own_seconds(self) -> float:
        return max(0.0, self.seconds - self.seconds_for_others)

    @property
    def firsts(self) -> dict[str, float]:
        """The waits that were measured, by the name of their metric."""
        firsts = {}
        if self.first_token is not None:
            firsts[FIRST_TOKEN] = self.first_token
        if self.first_audio is not None:
            firsts[FIRST_AUDIO] = self.first_audio
        return firsts

    def followed_by(self, later: "Times") -> "Times":
        """Two turns as one reply. If this turn had no token or no audio, it counts towards the wait for them."""
        firsts = {name: round(self.seconds + wait, DIGITS) for name, wait in later.firsts.items()}
        firsts.update(self.firsts)
        is_untimed = self.is_untimed or later.is_untimed
        if is_untimed:
            firsts = {}
        return Times(
            round(self.seconds + later.seconds, DIGITS),
            self.is_streamed or later.is_streamed,
            firsts.get(FIRST_TOKEN),
            firsts.get(FIRST_AUDIO),
            self.seconds_for_others + later.seconds_for_others,
            self.hold or later.hold,
            _either(self.interrupted, later.interrupted),
            is_untimed,
        )


def _either(one: bool | None, other: bool | None) -> bool | None:
    return one if other is None else one or other


class StreamTimer:
    """Notes when a stream's first token and first audio came."""

    def __init__(self) -> None:
        self._firsts: dict[str, float] = {}

    def note(self, found: Iterable[str], seconds: float) -> None:
        """`found` lists which of FIRST_TOKEN, FIRST_AUDIO and FALSE_START a piece had, `seconds` into the call."""
        for name in found:
            if name == FALSE_START:
                self._firsts.pop(FIRST_TOKEN, None)
            else:
                self._firsts.setdefault(name, seconds)

    def ended(self, seconds: float) -> Times:
        return Times(seconds, True, self._firsts.get(FIRST_TOKEN), self._firsts.get(FIRST_AUDIO))


class SampleTimes:
    """Sums up the times of a sample's replies for its record."""

    def __init__(self) -> None:
        self.latency: float | None = None
        # The longest wait for a first token and for first audio, by the name of the metric.
        self.firsts: dict[str, float] = {}
        self._has_endless_wait = self._has_untimed_reply = self._has_miss = False
        self._interrupted: bool | None = None
        self._by_turn: dict[int | None, float] = {}

    @contextlib.contextmanager
    def turn(self, number: int) -> Iterator[None]:
        """Around a question. What a tool or a wrapping fixture asks meanwhile is part of the same turn."""
        __tracebackhide__ = True
        enclosing = _turn.get()
        token = _turn.set(number if enclosing is None else enclosing)
        try:
            yield
        finally:
            _turn.reset(token)

    def add_call(self, times: Times) -> None:
        self.add_latency(times.seconds)
        self._interrupted = _either(self._interrupted, times.interrupted)

    def add_untimed_reply(self) -> None:
        """It cut in or never came, so the sample has no time at all."""
        self._has_untimed_reply = True
        self.add_endless_wait()

    def add_miss(self) -> None:
        """A reply was no whole answer. It ended the sooner for that, so its end is no turn's latency."""
        self._has_miss = True

    def add_latency(self, seconds: float) -> None:
        self.latency = (self.latency or 0.0) + seconds
        turn = _turn.get()
        self._by_turn[turn] = self._by_turn.get(turn, 0.0) + seconds

    def add_waits(self, times: Times) -> None:
        if not self._has_endless_wait:
            for name, wait in times.firsts.items():
                self.firsts[name] = max(wait, self.firsts.get(name, 0))

    def add_endless_wait(self) -> None:
        """A reply never began, so the sample has no longest wait, however soon its other replies came."""
        self._has_endless_wait = True
        self.firsts = {}

    def for_record(self, total: float) -> dict[str, float]:
        """A record's `timing`. `total` is the time that the whole body took."""
        timing: dict[str, float] = {}
        if self.latency is not None and not self._has_untimed_reply:
            timing["latency"] = round(self.latency, DIGITS)
            if not (self._has_miss or self._has_endless_wait):
                timing[TURN_LATENCY] = round(max(self._by_turn.values()), DIGITS)
        timing |= self.firsts
        # A server that never answers does not interrupt either, and gets no credit for that.
        if self._interrupted or (self._interrupted is not None and not self._has_untimed_reply):
            timing[INTERRUPTED] = int(self._interrupted)
        return {**timing, "total": round(total, DIGITS)}
