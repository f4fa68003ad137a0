"""From records to the figures of one result."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from pytest_mmeval.metric import UNBOUNDED, USAGE_METRICS, Metric
from pytest_mmeval.stats.intervals import Estimate

from .plan import ResultPlan
from .record import OUTCOMES, Record, tag_values

Reader = Callable[[Record], float | None]


class Result:
    """The records of one suite, split and mode."""

    def __init__(self, plan: ResultPlan, records: Sequence[Record]) -> None:
        self.plan, self.records = plan, records

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that were recorded. One that was not declared is a share if it only held truth values."""
        truths: dict[str, bool] = {}
        for record in self.records:
            for name, value in record.scores.items() if record.counts else ():
                truths[name] = truths.get(name, True) and type(value) is int
        if self.plan.metrics:
            return {name: metric for name, metric in self.plan.metrics.items() if name in truths}
        return {name: Metric() if is_truth else UNBOUNDED for name, is_truth in truths.items()}

    @cached_property
    def headline(self) -> str | None:
        asserted = (record.asserted for record in self.records)
        preferred: Iterable[str | None] = self.plan.headline or (*asserted, *self.metrics)
        return next((name for name in preferred if name in self.metrics), None)

    def find(self, name: str) -> tuple[Metric, Reader] | None:
        """A metric of the benchmark's, or else of usage, and how to read it from a record."""
        if metric := self.plan.metrics.get(name) or self.metrics.get(name):
            return metric, lambda record: record.scores.get(name)
        if name in USAGE_METRICS:
            return USAGE_METRICS[name], lambda record: record.used(name)
        return None

    def values(self, name: str) -> dict[str, float]:
        """Each sample's value of a metric, errors left out."""
        return sample_values(self.records, self.metrics.get(name, UNBOUNDED), lambda record: record.scores.get(name))

    def to_json(self) -> dict[str, Any]:
        outcomes = Counter(record.outcome for record in self.records)
        answered = [record for record in self.records if record.outcome != "error"]
        usage = {
            name: metric.estimator.estimate(values)
            for name, metric in USAGE_METRICS.items()
            if name != "reply_latency"
            and (values := metric.estimator.by_sample((r.id, v) for r in answered if (v := r.used(name)) is not None))
        }
        return {
            "suite": self.plan.suite,
            "split": self.plan.split,
            "mode": self.plan.mode,
            "samples": len({record.id for record in self.records}),
            "errors": outcomes["error"],
            "headline": self.headline,
            "metrics": self._estimates(self.records),
            "slices": {tag: slices for tag in self.plan.tags if (slices := self._slices(tag))},
            "outcomes": {name: outcomes[name] for name in OUTCOMES},
            "misses": dict(sorted(Counter(record.miss for record in self.records if record.miss).items())),
            "usage": usage,
            "plan": self.plan,
        }

    def _estimates(self, records: Sequence[Record]) -> dict[str, Estimate]:
        found = {}
        counted = [record for record in records if record.counts]
        for name, metric in self.metrics.items():
            if values := metric.estimator.by_sample((r.id, r.scores[name]) for r in counted if name in r.scores):
                found[name] = metric.estimator.estimate(values)
        return found

    def _slices(self, tag: str) -> dict[str, dict[str, Estimate]]:
        groups: dict[str, list[Record]] = {}
        for record in self.records:
            for value in tag_values(record.tags, tag):
                groups.setdefault(value, []).append(record)
        order = [value for value in self.plan.tags[tag] if value in groups]
        return {value: found for value in order if (found := self._estimates(groups[value]))}


def sample_values(
    records: Iterable[Record], metric: Metric, read: Reader, for_errors: float | None = None
) -> dict[str, float]:
    """Each sample's value over its repeats. Errors count as `for_errors`, or not at all if that is None."""
    values = ((record.id, for_errors if record.outcome == "error" else read(record)) for record in records)
    return metric.estimator.by_sample((id, value) for id, value in values if value is not None)
