"""From records to the figures of one result."""

import dataclasses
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
        """The metrics that were recorded.

        One that was not declared is a share if it only held truth values. If the body asserts only an upper bound on
        a metric, lower is better, whatever its declaration's default says.
        """
        truths: dict[str, bool] = {}
        for record in self.records:
            for name, value in record.scores.items() if record.counts else ():
                truths[name] = truths.get(name, True) and type(value) is int
        if self.plan.metrics:
            found = {name: metric for name, metric in self.plan.metrics.items() if name in truths}
        else:
            found = {name: Metric() if is_truth else UNBOUNDED for name, is_truth in truths.items()}
        for name in found.keys() & {name for record in self.records for name in record.lower_is_better}:
            found[name] = dataclasses.replace(found[name], higher_is_better=False)
        return found

    @cached_property
    def headline(self) -> str | None:
        asserted = (record.asserted for record in self.records)
        preferred: Iterable[str | None] = self.plan.headline or (*asserted, *self.metrics)
        return next((name for name in preferred if name in self.metrics), None)

    def find(self, name: str) -> tuple[Metric, Reader] | None:
        """A metric of the benchmark's, or else of usage, and how to read it from a record."""
        if metric := self.metrics.get(name) or self.plan.metrics.get(name):
            return metric, lambda record: record.scores.get(name)
        if name in USAGE_METRICS:
            return USAGE_METRICS[name], lambda record: record.used(name)
        return None

    @cached_property
    def models(self) -> list[str]:
        """Those that were asked, if a fixture stood in for --model."""
        return list(dict.fromkeys(name for record in self.records for name in record.models))

    def is_unscored(self, record: Record, name: str) -> bool:
        """Whether a sample owes this metric a value, and so counts at the worst.

        It does if it was asked and recorded nothing. It also owes the headline if it got no answer and the body then
        asserted nothing. Any other gap is taken to be meant.
        """
        metric = self.metrics.get(name) or self.plan.metrics.get(name)
        if name in record.scores or not record.counts or not record.asked or metric is None or metric.chance_of:
            return False
        return not record.scores or (name == self.headline and record.outcome == "missed" and not record.asserted)

    def values(self, name: str, records: Iterable[Record] | None = None) -> dict[str, float]:
        """Each sample's value of a metric, over its repeats. Errors are left out."""
        metric = self.metrics.get(name, UNBOUNDED)
        worst = metric.low if metric.higher_is_better else metric.high
        values = (
            (record.id, worst if self.is_unscored(record, name) else record.scores.get(name))
            for record in (self.records if records is None else records)
            if record.counts
        )
        return metric.estimator.by_sample((id, value) for id, value in values if value is not None)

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
        return {
            name: metric.estimator.estimate(values)
            for name, metric in self.metrics.items()
            if (values := self.values(name, records))
        }

    def _slices(self, tag: str) -> dict[str, dict[str, Estimate]]:
        groups: dict[str, list[Record]] = {}
        for record in self.records:
            for value in tag_values(record.tags, tag):
                groups.setdefault(value, []).append(record)
        order = [value for value in self.plan.tags[tag] if value in groups]
        return {value: found for value in order if (found := self._estimates(groups[value]))}
