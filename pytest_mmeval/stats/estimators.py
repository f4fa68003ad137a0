"""How a metric's values become a figure. Summaries, slices, gates, comparisons and progress all ask here."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from .intervals import Estimate, estimate, mean
from .jackknife import Clusters, shares_clusters
from .paired import Pairing, clusters_to_test
from .pooled import Pooled, Ratio, Samples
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

    def estimate(self, by_sample: Mapping[str, float], clusters: Clusters) -> Estimate:
        values = list(by_sample.values())
        if self.is_known and min(values) == max(values):
            return {"mean": float(values[0]), "low": None, "high": None, "n": len(values)}
        low, high = self._range_of(values)
        if shares_clusters(list(by_sample), clusters):
            clustered = Ratio(low, high, self.higher_is_better).estimate(_as_counts(by_sample), clusters)
            assert clustered
            found: Estimate = {**clustered, "mean": float(mean(values))}
        else:
            found = estimate(values, low, high)
        stays_under_one = self.low is None and low == 0 and max(values) <= 1
        if stays_under_one and found["high"]:
            found["high"] = min(found["high"], 1)
        return found

    def pair(self, before: Mapping[str, float], after: Mapping[str, float], clusters: Clusters) -> Pairing | None:
        """None if the two share no sample."""
        ids = [id for id in after if id in before]
        plain = Pairing.of(before, after, self._span, self.higher_is_better)
        if plain is None or not shares_clusters(ids, clusters_to_test(ids, clusters)):
            return plain
        ratio = Ratio(self.low, self.high, self.higher_is_better)
        clustered = ratio.pair(_as_counts(before), _as_counts(after), clusters)
        return replace(clustered, has_both_signs=plain.has_both_signs) if clustered else None

    def running(self) -> "RunningMean":
        return RunningMean()

    def threshold_test(self, size: int, alpha: float) -> SideOfThreshold:
        """For stopping early, which needs both bounds."""
        assert self.low is not None and self.high is not None
        return SideOfThreshold(size, (self.low, self.high), alpha)

    def regression_test(self, size: int, max_drop: float, alpha: float, *, exact: bool) -> RegressionOutlook:
        assert self._span is not None
        return RegressionOutlook(size, self._span, max_drop, alpha, exact=exact)

    def _range_of(self, values: Sequence[float]) -> tuple[float | None, float | None]:
        if self.low is not None or self.high is not None or min(values) < 0:
            return self.low, self.high
        # No range was declared. If no value is negative we take 0 as the floor, and if all are 0 or 1, 1 as the cap.
        return 0, 1 if set(values) <= {0, 1} else None

    @property
    def _span(self) -> float | None:
        return None if self.low is None or self.high is None else self.high - self.low


Estimator = Mean | Pooled


def _as_counts(by_sample: Mapping[str, float]) -> Samples:
    """A mean is the ratio of its values to ones."""
    return {id: [(value, 1)] for id, value in by_sample.items()}


def quantile(values: Iterable[float], share: float) -> float:
    """Between the two nearest values, as NumPy's default is. Values may be infinite."""
    ordered = sorted(values)
    place = round(share * (len(ordered) - 1), 9)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    rest = place % 1
    return low if low == high else low * (1 - rest) + high * rest


class RunningMean:
    """The figure so far, in constant time and memory. Each repeat counts alone, which is near enough for progress."""

    def __init__(self) -> None:
        self._total, self._count = 0.0, 0

    def add(self, value: float) -> None:
        self._total, self._count = self._total + value, self._count + 1

    @property
    def figure(self) -> float:
        return self._total / self._count
