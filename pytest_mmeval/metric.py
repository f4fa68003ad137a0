"""What a benchmark declares about a metric."""

import functools
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

from .stats.estimators import Estimator, Mean

_Class = TypeVar("_Class", bound=type[Any])


def _noting_direction(kind: _Class) -> _Class:
    """A dataclass cannot tell `higher_is_better=True` from its default."""
    initialise = kind.__init__

    @functools.wraps(initialise)
    def noting(self: Any, *args: Any, **named: Any) -> None:
        initialise(self, *args, **named)
        vars(self)["_states_direction"] = "higher_is_better" in named

    kind.__init__ = noting
    return kind


@_noting_direction
@dataclass(frozen=True)
class Metric:
    """A metric's range, None meaning unbounded, and which way is better.

    A `share` prints as a percentage; by default, that is any metric that runs from 0 to 1. `chance_of` names
    the metric of which this one is the chance level or floor, for the report to mark.
    """

    low: float | None = 0
    high: float | None = 1
    _: KW_ONLY
    higher_is_better: bool = True
    share: bool | None = None
    chance_of: str | None = None
    timed: bool | None = None
    help: str = ""

    @property
    def states_direction(self) -> bool:
        """If not, a body that asserts only upper bounds makes lower better."""
        return bool(vars(self).get("_states_direction"))

    @property
    def bounds(self) -> tuple[float, float] | None:
        return None if self.low is None or self.high is None else (self.low, self.high)

    @property
    def estimator(self) -> Estimator:
        return Mean(self.low, self.high, self.higher_is_better, is_known=self.chance_of is not None)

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
        digits = _digits_for(abs(value) / 10, 3) if abs(value) < 10 else 2 if abs(value) < 1000 else 0
        return f"{value:{sign},.{digits}f}"


def _digits_for(size: float, least: int) -> int:
    """The decimals at which a number first shows."""
    return max(least, math.ceil(-math.log10(size * 2))) if size > 1e-9 else least


UNBOUNDED = Metric(None, None)
_COST = Metric(0, None, higher_is_better=False)
# The seconds to a streamed reply's first real content of each kind.
FIRST_TOKEN, FIRST_AUDIO = STREAM_METRICS = "first_token", "first_audio"
TIME_METRICS = ("latency", "reply_latency", *STREAM_METRICS)
# Measured for every benchmark. A benchmark's own `latency` comes first, and ours is then `reply_latency`.
USAGE_METRICS = dict.fromkeys((*TIME_METRICS, "tokens", "input_tokens", "output_tokens"), _COST)
