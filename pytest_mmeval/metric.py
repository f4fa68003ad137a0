"""What a benchmark declares about a metric."""

import math
import re
from dataclasses import KW_ONLY, dataclass

from .stats.arithmetic import parse_formula
from .stats.estimators import Estimator, Mean
from .text import one_line

# A metric is taken for a time if its name has one of these words. With a range, as a share of fast replies has, only
# the words of speed count.
_SPEED_WORDS = {"latency", "fast", "quick", "slow", "timely", "deadline"}
_TIME_WORDS = {"s", "ms", "sec", "secs", "seconds", "time", "took", "elapsed", "duration", "delay", "wait"}
_TIME_WORDS |= {"speed", "throughput", "rtf", "rtfx", "ttft", "ttfb", *_SPEED_WORDS}
# With one of these, as in `duration_error`, the time is what the model was asked about, and not how long it took.
_SCORE_WORDS = {"accuracy", "acc", "correct", "err", "error", "f1", "iou", "mae", "match", "mse", "rmse"}


@dataclass(frozen=True)
class Metric:
    """A metric's range, None meaning unbounded, and which way is better.

    Without `higher_is_better`, only truth values or the body's assertions tell which way that is. A `share` prints as
    a percentage; by default, that is any metric that runs from 0 to 1. `chance_of` names the metric of which this one
    is the chance level or floor, for the report to mark. A `timed` metric rests on a clock, so the same reply may score
    otherwise; by default its name tells, as `seconds` or `rtf` do.

    With a `formula`, such as "hit / (hit + lost)", it is a figure of the whole set: that arithmetic on the sums of
    what each sample gives to `score.count`.
    """

    low: int | float | None = 0
    high: int | float | None = 1
    _: KW_ONLY
    higher_is_better: bool | None = None
    share: bool | None = None
    chance_of: str | None = None
    timed: bool | None = None
    formula: str | None = None
    help: str = ""

    def __post_init__(self) -> None:
        __tracebackhide__ = True
        for name in ("higher_is_better", "share", "timed"):
            value = getattr(self, name)
            if value not in (True, False, None):
                raise TypeError(f"a Metric's {name} is True or False, not {value!r}")
            # The 0 that equals False is not False to `is`, or to a reader of the stored run.
            object.__setattr__(self, name, None if value is None else bool(value))
        if self.formula is None:
            return
        if not isinstance(self.formula, str):
            raise TypeError(f'a formula is text, such as "hit / (hit + lost)", not {type(self.formula).__name__}')
        try:
            parse_formula(self.formula)
        except ValueError as problem:
            raise ValueError(f"cannot use the formula “{one_line(self.formula, 120)}”: {problem}") from None

    @property
    def wants_more(self) -> bool:
        """True also if no direction is stated, so code that ranks or compares must check for that first."""
        return self.higher_is_better is not False

    def is_timed(self, name: str) -> bool:
        if self.timed is not None:
            return self.timed
        words = words_in(name)
        if words & _SCORE_WORDS:
            return False
        return bool(words & (_SPEED_WORDS if self.bounds else _TIME_WORDS))

    @property
    def bounds(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)

    @property
    def estimator(self) -> Estimator:
        return Mean(self.low, self.high, self.wants_more, is_known=self.chance_of is not None)

    @property
    def is_share(self) -> bool:
        return self.bounds == (0, 1) if self.share is None else self.share

    def worst(self, wants_more: bool) -> float | None:
        """For a gate that wants more, or less."""
        return self.low if wants_more else self.high

    def show(self, value: float | None, *, signed: bool = False) -> str:
        if value is None:
            return "–"
        sign = "+" if signed else ""
        if self.is_share:
            # Neither a rare event nor a rare miss may round away.
            digits = _digits_for(100 * min(abs(value), abs(1 - value)), 1)
            return f"{100 * value:{sign}.{digits}f}" + (" points" if signed else "%")
        if abs(value) < 10:
            digits = _digits_for(abs(value) / 10, 3)
        elif abs(value) < 1000:
            digits = 2
        else:
            digits = 0
        return f"{value:{sign},.{digits}f}"


def words_in(name: str) -> set[str]:
    return set(re.split(r"[\W_]+", name.lower()))


def _digits_for(size: float, least: int) -> int:
    """The decimals at which a number first shows."""
    return max(least, math.ceil(-math.log10(size * 2))) if size > 1e-9 else least


UNBOUNDED = Metric(None, None)
# The seconds to a streamed reply's first real content of each kind.
FIRST_TOKEN, FIRST_AUDIO = "first_token", "first_audio"
STREAM_METRICS = (FIRST_TOKEN, FIRST_AUDIO)
# The longest that one of a sample's questions took, where `latency` is their sum.
TURN_LATENCY = "turn_latency"
TIME_METRICS = ("latency", "reply_latency", TURN_LATENCY, *STREAM_METRICS)
# Whether a reply cut in on the user's speech. Only a server that decides where that ends can do so.
INTERRUPTED = "interrupted"
# Measured for every benchmark. If it records a `latency` of its own, gates can name ours as `reply_latency`.
USAGE_METRICS = {
    name: Metric(0, None, higher_is_better=False, timed=name in TIME_METRICS)
    for name in (*TIME_METRICS, "tokens", "input_tokens", "output_tokens")
}
USAGE_METRICS[INTERRUPTED] = Metric(0, 1, higher_is_better=False, timed=True)
