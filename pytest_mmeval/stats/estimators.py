"""How a metric's values become a figure. Summaries, slices, gates, comparisons and progress all ask here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .intervals import Estimate, estimate, mean
from .paired import Pairing
from .sequential import RegressionOutlook, SideOfThreshold


@dataclass(frozen=True)
class Mean:
    """The mean over samples of values from `low` to `high`, None meaning unbounded."""

    low: float | None = None
    high: float | None = None
    higher_is_better: bool = True
    # Whether the values are computed, as a chance level is, and not measured.
    is_known: bool = False

    def by_sample(self, values: Iterable[tuple[str, float]]) -> dict[str, float]:
        """One value for each id: a sample's repeats are not independent draws."""
        repeats: dict[str, list[float]] = {}
        for id, value in values:
            repeats.setdefault(id, []).append(value)
        return {id: mean(each) for id, each in repeats.items()}

    def estimate(self, by_sample: Mapping[str, float]) -> Estimate:
        values = list(by_sample.values())
        least, most = min(values), max(values)
        if self.is_known and least == most:
            return {"mean": float(least), "low": None, "high": None, "n": len(values)}
        if self.low is not None or self.high is not None or least < 0:
            return estimate(values, self.low, self.high)
        # No range was declared. Values that are never negative, or never over 1 either, hardly could be.
        if set(values) <= {0, 1}:
            return estimate(values, 0, 1)
        found = estimate(values, 0, None)
        return {**found, "high": min(found["high"], 1)} if most <= 1 and found["high"] else found

    def pair(self, before: Mapping[str, float], after: Mapping[str, float]) -> Pairing | None:
        """None if the two share no sample."""
        return Pairing.of(before, after, self._span, self.higher_is_better)

    def running(self) -> "RunningMean":
        return RunningMean()

    def threshold_test(self, size: int, alpha: float) -> SideOfThreshold:
        """For stopping early, which needs both bounds."""
        assert self.low is not None and self.high is not None
        return SideOfThreshold(size, (self.low, self.high), alpha)

    def regression_test(self, size: int, max_drop: float, alpha: float) -> RegressionOutlook:
        assert self._span is not None
        return RegressionOutlook(size, self._span, max_drop, alpha)

    @property
    def _span(self) -> float | None:
        return None if self.low is None or self.high is None else self.high - self.low


class RunningMean:
    """The figure so far, in constant time and memory. Each repeat counts alone, which is near enough for progress."""

    def __init__(self) -> None:
        self._total, self._count = 0.0, 0

    def add(self, value: float) -> None:
        self._total, self._count = self._total + value, self._count + 1

    @property
    def figure(self) -> float:
        return self._total / self._count
