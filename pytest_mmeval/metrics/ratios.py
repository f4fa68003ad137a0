"""`score.ratio`: the sum of the samples' parts over the sum of their wholes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pytest_mmeval.errors import SampleError
from pytest_mmeval.metric import Metric
from pytest_mmeval.stats.pooled import Ratio

from .measures import Measure, Measured, Pool, PooledMetric
from .transcripts import Transcriptions
from .values import in_range, range_settings, stored_metric


class Fraction(NamedTuple):
    part: float
    whole: float


def measure_ratio(name: str, counts: Fraction, declared: Metric | None) -> Measured:
    __tracebackhide__ = True
    metric = declared or Metric(0, None)
    # An error rate that the body counts by itself is still one, and less of it is better.
    if name in Transcriptions.alternatives and metric.higher_is_better is None:
        metric = Transcriptions.standard_metrics[name]
    scores = {}
    if counts.whole:
        scores[name] = in_range(name, counts.part / counts.whole, metric)
    elif counts.part and metric.high is not None:
        raise SampleError(f"the score {name!r} is {counts.part:g} of 0, outside its range")
    measure = Measure(kind=Ratios.kind, counts=tuple(counts), rules="", settings=range_settings(metric))
    return Measured(name, measure, scores)


class Ratios(Pool):
    kind = "ratio"
    alternatives = Transcriptions.alternatives
    is_asserted = False

    @classmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        return Fraction._fields

    @classmethod
    def check(cls, measure: Measure) -> None:
        super().check(measure)
        stored_metric(measure["settings"])

    def metrics(self) -> dict[str, PooledMetric]:
        metric = stored_metric(self.measures[-1]["settings"])
        estimator = Ratio(metric.low, metric.high, metric.wants_more)
        return {self.key: PooledMetric.of(metric, self.key, estimator)}

    @property
    def reserved_names(self) -> list[str]:
        return [self.key]

    def own_figure(self, measure: Measure) -> float | None:
        """Its whole is zero."""
        return math.inf if Fraction(*measure["counts"]).part else None

    @property
    def looks_like_share(self) -> bool:
        fractions = (Fraction(*measure["counts"]) for measure in self.measures)
        return all(each.part <= each.whole for each in fractions)

    def may_reward_silence(self, name: str, measure: Measure, *, is_at_worst: bool) -> bool:
        return not is_at_worst
