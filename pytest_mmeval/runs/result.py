"""From records to the figures of one result."""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from pytest_mmeval.metric import STREAM_METRICS, UNBOUNDED, USAGE_METRICS, Metric
from pytest_mmeval.metrics.measures import PooledMetric, StandIn, is_flattered_by_silence, pooled_metrics, rules_of
from pytest_mmeval.stats.estimators import Mean
from pytest_mmeval.stats.intervals import Estimate
from pytest_mmeval.stats.paired import Pairing

from .plan import ResultPlan
from .record import OUTCOMES, Record, tag_values

# What a metric's estimator takes of one record: a number for a mean, and counts for a metric of the whole set.
Value = Any


class Result:
    """The records of one suite, split and mode.

    A figure is made in three steps: `read` takes a value from each record, `values` gathers those by sample, and
    `estimate` hands them to the metric's estimator. Summaries, gates and comparisons all go this way.
    """

    def __init__(self, plan: ResultPlan, records: Sequence[Record]) -> None:
        self.plan, self.records = plan, records

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that were recorded.

        One that was not declared is a share if it only held truth values, and has its scale if it is a rating.
        """
        truths: dict[str, bool] = {}
        for record in self.records:
            for name, value in record.scores.items() if record.counts else ():
                truths[name] = truths.get(name, True) and type(value) is int
        scales = {name: Metric(*scale) for record in self.records for name, scale in record.scales.items()}
        lower = {name for record in self.records for name in record.lower_is_better}
        higher = {name for record in self.records for name in record.higher_is_better}
        found: dict[str, Metric] = {}
        for name, is_truth in truths.items():
            metric = self.plan.metrics.get(name) or scales.get(name) or (Metric() if is_truth else UNBOUNDED)
            # Assertions in both directions state none.
            if metric.higher_is_better is None and (name in lower) != (name in higher):
                metric = dataclasses.replace(metric, higher_is_better=name in higher)
            elif metric.higher_is_better is None and is_truth:
                metric = dataclasses.replace(metric, higher_is_better=True)
            found[name] = metric
        for key, measure in {key: each for record in self.records for key, each in record.measures.items()}.items():
            found |= pooled_metrics(key, measure, self.plan.metrics, beside_wer=self.has_both_rates)
        # Each is followed by those that come from the same counts, such as wer by its three kinds of edit.
        sources = {name: vars(metric).get("measure", name) for name, metric in found.items()}
        order = list(dict.fromkeys(sources[name] for name in (*self.plan.metrics, *found) if name in found))
        return dict(sorted(found.items(), key=lambda each: order.index(sources[each[0]])))

    @cached_property
    def headline(self) -> str | None:
        asserted = (record.asserted for record in self.records)
        preferred: Iterable[str | None] = self.plan.headline or (*asserted, *self.metrics)
        return next((name for name in preferred if name in self.metrics), None)

    @property
    def has_direction(self) -> bool:
        """Whether it is known which way the headline is better."""
        return self.headline is not None and self.metrics[self.headline].higher_is_better is not None

    @cached_property
    def has_both_rates(self) -> bool:
        """Whether some samples are scored in words and others in characters, which cannot be added up."""
        return all(any(key in record.measures for record in self.records) for key in ("wer", "cer"))

    @cached_property
    def models(self) -> list[str]:
        """Those that were asked, if a fixture stood in for --model."""
        return list(dict.fromkeys(name for record in self.records for name in record.models))

    @cached_property
    def clusters(self) -> dict[str, str]:
        return {record.id: record.cluster for record in self.records if record.cluster}

    @cached_property
    def rules(self) -> dict[str, list[str]]:
        """For each measure, the ways in which its counts were made."""
        return rules_of(each for record in self.records for each in record.measures.items())

    def find(self, name: str) -> Metric | None:
        """A metric of the benchmark's, or else of usage."""
        return self.metrics.get(name) or self.plan.metrics.get(name) or USAGE_METRICS.get(name)

    def own_metric(self, name: str) -> str:
        """The metric by which one sample shows how it did. A sample has no macro-F1, but it has an accuracy."""
        metric = self.metrics.get(name)
        if not isinstance(metric, PooledMetric) or any(name in record.scores for record in self.records):
            return name
        return "accuracy" if metric.measure == "classification" else metric.measure

    def read(self, name: str, record: Record, *, own: bool = False) -> Value | None:
        """With `own`, a metric of the whole set gives the sample's own figure, if it has one, and not its counts."""
        metric = self.metrics.get(name) or self.plan.metrics.get(name)
        if record.outcome == "error":
            return None
        if isinstance(metric, PooledMetric) and not own:
            return measure["counts"] if (measure := record.measures.get(metric.measure)) else None
        if isinstance(metric, PooledMetric) and name in record.measures and name not in record.scores:
            return math.inf if record.measures[name]["counts"][0] else None  # a ratio whose whole is zero
        return record.used(name) if metric is None and name in USAGE_METRICS else record.scores.get(name)

    def is_unscored(self, record: Record, name: str) -> bool:
        """Whether a sample owes this metric a value, and so counts at the worst.

        It does if it was asked and recorded nothing. One that was cut short also owes the headline if it asserted
        nothing, and whatever the samples that went on from there asserted on. Any other gap is taken to be meant.
        """
        if not (record.asked and record.counts) or record.tallies.get("empty_references"):
            return False
        metric = self.metrics.get(name) or self.plan.metrics.get(name)
        if metric is None:
            is_owed = name.endswith("tokens") or name in self._streamed
            return is_owed and "model" in record.usage and self.read(name, record) is None
        if not (record.cut_short or record.is_blank) or metric.chance_of or self.read(name, record) is not None:
            return False
        beside = self._recorded_beside.get(metric.measure if isinstance(metric, PooledMetric) else name)
        stopped_before = beside is not None and record.scores.keys() <= beside
        return record.is_blank or stopped_before or (name == self.headline and not record.asserted)

    @cached_property
    def _streamed(self) -> set[str]:
        """The first token or audio, if some sample had one. For a sample that had none, the wait was endless."""
        return {name for name in STREAM_METRICS if any(name in record.timing for record in self.records)}

    def is_timed(self, name: str) -> bool:
        return (self.find(name) or UNBOUNDED).is_timed(name)

    def is_measured(self, name: str) -> bool:
        """Whether this is a time or a count of tokens, in which two runs may differ though their replies do not."""
        return self.is_timed(name) or self.find(name) is USAGE_METRICS.get(name)

    @cached_property
    def _recorded_beside(self) -> dict[str, set[str]]:
        """For each metric or measure that was asserted on, all the scores of the samples that did so."""
        found: dict[str, set[str]] = {}
        for record in self.records:
            asserting = (key for key, measure in record.measures.items() if measure["kind"] != "ratio")
            for name in (*record.assertions, *asserting):
                found.setdefault(name, set()).update(record.scores)
        return found

    def worst(self, name: str, record: Record, wants_more: bool) -> Value | None:
        """What stands in for a record that has no value, if anything can."""
        metric = self.find(name) or UNBOUNDED
        if not isinstance(metric, PooledMetric):
            return metric.worst(wants_more)
        # With both rates, nothing says to which of them a sample without counts belongs.
        if wants_more != metric.wants_more or is_flattered_by_silence(name) or self.has_both_rates:
            return None
        return self.stand_ins[metric.measure].counts(record.expected, record.last_reply)

    @cached_property
    def stand_ins(self) -> dict[str, StandIn]:
        keys = {metric.measure for metric in self.metrics.values() if isinstance(metric, PooledMetric)}
        return {key: StandIn([each.measures[key] for each in self.records if key in each.measures]) for key in keys}

    def value(self, name: str, record: Record) -> Value | None:
        """An error has none, and an unscored sample has the worst."""
        if self.is_unscored(record, name):
            return self.worst(name, record, (self.find(name) or UNBOUNDED).wants_more)
        return self.read(name, record)

    def items(self, name: str, records: Iterable[Record] | None = None) -> list[tuple[str, Value]]:
        """The id and the value of each record that has one."""
        values = ((each.id, self.value(name, each)) for each in (self.records if records is None else records))
        return [(id, value) for id, value in values if value is not None]

    def own_items(self, name: str) -> list[tuple[str, float]]:
        """As `items`, but a metric of the whole set gives the samples' own figures."""
        if not isinstance(self.metrics.get(name), PooledMetric):
            return self.items(name)
        return [(record.id, record.scores[name]) for record in self.records if name in record.scores]

    def records_with(self, name: str, tags: Mapping[str, str] | None = None) -> list[Record]:
        return [record for record in self.records if record.has_tags(tags or {}) and self.items(name, [record])]

    def values(self, name: str, records: Iterable[Record] | None = None) -> dict[str, Value]:
        """Each sample's value of a metric, over its repeats."""
        return (self.find(name) or UNBOUNDED).estimator.by_sample(self.items(name, records))

    def estimate(self, name: str, values: Mapping[str, Value]) -> Estimate | None:
        metric = self.find(name)
        return metric.estimator.estimate(values, self.clusters) if metric and values else None

    def pair(self, name: str, before: Mapping[str, Value], after: Mapping[str, Value]) -> Pairing | None:
        return (self.find(name) or UNBOUNDED).estimator.pair(before, after, self.clusters)

    @cached_property
    def confusions(self) -> Counter[tuple[str, str | None]]:
        """How often each true class met each predicted one, which is None for a reply that was no class."""
        measures = (record.measures.get("classification") for record in self.records)
        return Counter((each["counts"][0], each["counts"][1]) for each in measures if each)

    def to_json(self) -> dict[str, Any]:
        outcomes = Counter(record.outcome for record in self.records)
        usage = {
            name: Mean(metric.low).estimate(Mean().by_sample(used), self.clusters)
            for name, metric in USAGE_METRICS.items()
            if name != "reply_latency"
            and (used := [(r.id, v) for r in self.records if r.outcome != "error" and (v := r.used(name)) is not None])
        }
        confusions = [[*pair, times] for pair, times in sorted(self.confusions.items(), key=str)]
        return {
            "suite": self.plan.suite,
            "split": self.plan.split,
            "mode": self.plan.mode,
            "axes": self.plan.axes,
            "samples": len({record.id for record in self.records}),
            "errors": outcomes["error"],
            "headline": self.headline,
            "metrics": self._estimates(self.records),
            "slices": {tag: slices for tag in self.plan.tags if (slices := self._slices(tag))},
            "outcomes": {name: outcomes[name] for name in (*OUTCOMES, *outcomes)},
            "misses": dict(sorted(Counter(record.miss for record in self.records if record.miss).items())),
            "usage": usage,
            **({"rules": self.rules} if self.rules else {}),
            **({"confusions": confusions} if confusions else {}),
            "plan": self.plan,
        }

    def _estimates(self, records: Sequence[Record]) -> dict[str, Estimate]:
        return {name: found for name in self.metrics if (found := self.estimate(name, self.values(name, records)))}

    def _slices(self, tag: str) -> dict[str, dict[str, Estimate]]:
        groups: dict[str, list[Record]] = {}
        for record in self.records:
            for value in tag_values(record.tags, tag):
                groups.setdefault(value, []).append(record)
        order = [value for value in self.plan.tags[tag] if value in groups]
        return {value: found for value in order if (found := self._estimates(groups[value]))}
