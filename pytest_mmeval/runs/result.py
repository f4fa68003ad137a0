"""From records to the figures of one result."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from pytest_mmeval.metric import STREAM_METRICS, TURN_LATENCY, UNBOUNDED, USAGE_METRICS, Metric
from pytest_mmeval.metrics.kinds import PARTED_KINDS, as_declared, kind_of, make_pools, pooled_metrics
from pytest_mmeval.metrics.measures import Pool, PooledMetric
from pytest_mmeval.metrics.views import MOST_PARTS
from pytest_mmeval.stats.estimators import Mean
from pytest_mmeval.stats.intervals import Estimate
from pytest_mmeval.stats.paired import Pairing

from .parts import commonest_parts, part_tags, plan_in_part, record_in_part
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
        """Those that were recorded. Each is followed by any that come from the same counts, as wer by its parts."""
        found = {name: metric for name, metric in self._means().items() if name not in self._withheld}
        found |= pooled_metrics(self.pools.values(), self.plan.metrics)
        declared_first = [name for name in (*self.plan.metrics, *found) if name in found]
        sources = list(dict.fromkeys(_source_of(name, found[name]) for name in declared_first))
        return dict(sorted(found.items(), key=lambda each: sources.index(_source_of(*each))))

    @cached_property
    def _withheld(self) -> set[str]:
        """The names of the pools that give no figure. The mean of a few samples' own scores must not stand in."""
        return {name for pool in self.pools.values() if not pool.metrics() for name in pool.reserved_names}

    def _means(self) -> dict[str, Metric]:
        """One that was not declared is a share if it only held truth values, and has its scale if it is a rating."""
        holds_only_truths: dict[str, bool] = {}
        for record in self.records:
            if record.counts:
                for name, value in record.scores.items():
                    holds_only_truths[name] = holds_only_truths.get(name, True) and type(value) is int
        scales = {name: Metric(*scale) for record in self.records for name, scale in record.scales.items()}
        lower = {name for record in self.records for name in record.lower_is_better}
        higher = {name for record in self.records for name in record.higher_is_better}
        found: dict[str, Metric] = {}
        for name, is_truth in holds_only_truths.items():
            metric = self.plan.metrics.get(name) or scales.get(name) or (Metric() if is_truth else UNBOUNDED)
            # Assertions in both directions state none.
            if metric.higher_is_better is None and (name in lower) != (name in higher):
                metric = dataclasses.replace(metric, higher_is_better=name in higher)
            elif metric.higher_is_better is None and is_truth:
                metric = dataclasses.replace(metric, higher_is_better=True)
            found[name] = metric
        return found

    @cached_property
    def pools(self) -> dict[str, Pool]:
        """The counts behind the metrics of the whole set, by their key."""
        return make_pools(record.measures for record in self.records)

    def records_in(self, pool: Pool) -> list[Record]:
        """In the order of the pool's measures."""
        return [record for record in self.records if pool.key in record.measures]

    def pool_of(self, name: str) -> Pool | None:
        metric = self.metrics.get(name)
        return self.pools[metric.measure] if isinstance(metric, PooledMetric) else None

    @cached_property
    def headline(self) -> str | None:
        asserted = (record.asserted for record in self.records)
        preferred: Iterable[str | None] = self.plan.headline or (*asserted, *self.metrics)
        return next((name for name in preferred if name in self.metrics), None)

    @property
    def has_direction(self) -> bool:
        """Whether it is known which way the headline is better."""
        return self.headline is not None and self.metrics[self.headline].higher_is_better is not None

    def alternatives_to(self, name: str) -> list[str]:
        """The metrics that some samples may have in place of this one, as cer in place of wer."""
        pool = self.pools.get(name)
        return pool.alternatives_to(name) if pool else []

    @property
    def beside_headline(self) -> list[str]:
        """The metrics that cover samples which the headline does not, and cannot be added to it."""
        return [name for name in self.alternatives_to(self.headline or "") if name in self.pools]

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
        found = {key: {measure["rules"] for measure in pool.measures} - {""} for key, pool in self.pools.items()}
        return {key: sorted(found[key]) for key in sorted(found) if found[key]}

    def find(self, name: str) -> Metric | None:
        """A metric of the benchmark's, or else of usage."""
        return self._of_benchmark(name) or USAGE_METRICS.get(name)

    def _of_benchmark(self, name: str) -> Metric | None:
        if name in self.metrics:
            return self.metrics[name]
        return self._declared.get(name)

    @cached_property
    def _declared(self) -> dict[str, Metric]:
        return {name: as_declared(name, metric) for name, metric in self.plan.metrics.items()}

    def own_metric(self, name: str) -> str:
        """The metric by which one sample shows how it did. A sample has no macro-F1, but it has an accuracy."""
        pool = self.pool_of(name)
        if pool is None or any(name in record.scores for record in self.records):
            return name
        return pool.own_metric

    def read(self, name: str, record: Record, *, own: bool = False) -> Value | None:
        """With `own`, a metric of the whole set gives the sample's own figure, if it has one, and not its counts."""
        if record.outcome == "error" or name in self._withheld:
            return None
        metric = self._of_benchmark(name)
        if metric is None and name in USAGE_METRICS:
            return record.used(name)
        if not isinstance(metric, PooledMetric) or (own and name in record.scores):
            return record.scores.get(name)
        measure = record.measures.get(metric.measure)
        if measure is None:
            return None
        return self.pools[metric.measure].own_figure(measure) if own else measure["counts"]

    def is_unscored(self, record: Record, name: str) -> bool:
        """Whether a sample owes this metric a value, and so counts at the worst.

        It does if it was asked and recorded nothing. One that was cut short also owes the headline if it asserted
        nothing, and whatever the samples that went on from there asserted on. One whose body stumbled over bad JSON
        owes all that it lacks. Any other gap is taken to be meant, unless the metric needs every sample.
        """
        metric = self._of_benchmark(name)
        if isinstance(metric, PooledMetric) and metric.needs_every_sample:
            return record.counts and metric.measure not in record.measures
        if not (record.asked and record.counts) or record.tallies.get("empty_references"):
            return False
        if metric is None:
            is_owed = record.owes(name) or name in self._streamed
            # A file of answers makes no calls, but may have times.
            was_measured = "model" in record.usage or (name == TURN_LATENCY and "latency" in record.timing)
            return is_owed and was_measured and self.read(name, record) is None
        if not (record.cut_short or record.is_blank) or metric.chance_of or self.read(name, record) is not None:
            return False
        if record.tallies.get("stumbled"):
            return True
        beside = self._recorded_beside.get(_source_of(name, metric))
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
        return self.is_timed(name) or self._of_benchmark(name) is None

    @cached_property
    def _recorded_beside(self) -> dict[str, set[str]]:
        """For each metric or measure that was asserted on, all the scores of the samples that did so."""
        found: dict[str, set[str]] = {}
        for record in self.records:
            asserted_keys = [key for key, measure in record.measures.items() if kind_of(measure).is_asserted]
            for name in (*record.assertions, *asserted_keys):
                found.setdefault(name, set()).update(record.scores)
        return found

    def worst(self, name: str, record: Record, wants_more: bool) -> Value | None:
        """What stands in for a record that has no value, if anything can."""
        metric = self.find(name) or UNBOUNDED
        if not isinstance(metric, PooledMetric):
            return metric.worst(wants_more)
        if wants_more != metric.wants_more or metric.is_flattered_by_silence:
            return None
        if not self._knows_reference(metric.measure, record):
            return None
        return self.pools[metric.measure].worst_counts(record.expected, record.last_reply)

    def _knows_reference(self, key: str, record: Record) -> bool:
        if key not in self._keys_with_known_references:
            return False
        return isinstance(record.expected, str) or self.pools[key].takes_structures

    def stand_in(self, name: str, record: Record) -> Value | None:
        """What a gate takes in place of the record's own counts, if those would flatter a missing answer."""
        pool = self.pool_of(name)
        if pool is None or pool.key not in record.measures:
            return None
        return pool.counts_for_gate(name, record.measures[pool.key])

    @cached_property
    def _keys_with_known_references(self) -> set[str]:
        """Those for which we can tell how a sample without counts would have been counted.

        Every other sample must have been counted in one way, against its row's answer. Where the samples are divided,
        as between wer and cer, nothing says to which side it belongs.
        """
        return {
            key
            for key, pool in self.pools.items()
            if not pool.is_divided
            and len(self.rules.get(key, [])) <= 1
            and all(measure.get("of_answer") for measure in pool.measures)
        }

    def value(self, name: str, record: Record) -> Value | None:
        """An error has none, and an unscored sample has the worst."""
        if self.is_unscored(record, name):
            return self.worst(name, record, (self.find(name) or UNBOUNDED).wants_more)
        return self.read(name, record)

    def items(self, name: str, records: Iterable[Record] | None = None) -> list[tuple[str, Value]]:
        """The id and the value of each record that has one."""
        found = []
        for record in self.records if records is None else records:
            if (value := self.value(name, record)) is not None:
                found.append((record.id, value))
        return found

    def gated_items(self, name: str) -> list[tuple[str, Value]]:
        """As `items`, with each `stand_in` in its place."""
        values = ((record.id, self.stand_in(name, record) or self.value(name, record)) for record in self.records)
        return [(id, value) for id, value in values if value is not None]

    def own_items(self, name: str) -> list[tuple[str, float]]:
        """As `items`, but a metric of the whole set gives the samples' own figures."""
        if not isinstance(self.metrics.get(name), PooledMetric):
            return self.items(name)
        return [(record.id, record.scores[name]) for record in self.records if name in record.scores]

    def records_with(self, name: str, tags: Mapping[str, str] | None = None) -> list[Record]:
        return [record for record in self.records if record.has_tags(tags or {}) and self.items(name, [record])]

    def values(self, name: str) -> dict[str, Value]:
        """Each sample's value of a metric, over its repeats."""
        return (self.find(name) or UNBOUNDED).estimator.by_sample(self.items(name))

    def estimate(self, name: str, values: Mapping[str, Value]) -> Estimate | None:
        metric = self.find(name)
        return metric.estimator.estimate(values, self.clusters) if metric and values else None

    def why_no_figure(self, name: str, values: Mapping[str, Value]) -> str | None:
        """For values that have no `estimate`, if there is a plain reason."""
        metric = self.find(name)
        return metric.pooled.why_no_figure(values) if isinstance(metric, PooledMetric) and values else None

    def pair(self, name: str, before: Mapping[str, Value], after: Mapping[str, Value]) -> Pairing | None:
        return (self.find(name) or UNBOUNDED).estimator.pair(before, after, self.clusters)

    @property
    def part_tags(self) -> list[str]:
        """The slices that lie within its samples, such as `field`."""
        return [tag for tag in part_tags(self.plan) if PARTED_KINDS[tag].kind in self.pools]

    def parts_of(self, key: str, record: Record) -> Mapping[str, Value]:
        """A sample's counts for each of its parts. One without counts has the worst, if its reference is known."""
        if key in record.measures:
            return record.measures[key].get("parts", {})
        if not self._knows_reference(key, record):
            return {}
        pool = self.pools[key]
        is_owed = record.outcome == "error" or self.is_unscored(record, pool.own_metric)
        return (pool.worst_parts(record.expected) if is_owed else None) or {}

    def part_names(self, tag: str, tags: Mapping[str, str] | None = None) -> list[str]:
        """The parts that the samples with these tags expect, the commonest first."""
        kind = PARTED_KINDS[tag]
        records = (record for record in self.records if record.has_tags(tags or {}))
        return commonest_parts(kind, (self.parts_of(kind.kind, record) for record in records))

    def shown_parts(self, tag: str) -> list[str]:
        return sorted(self.part_names(tag)[:MOST_PARTS])

    def in_part(self, tag: str, part: str) -> "Result":
        """As if only this part of each sample had been scored."""
        records = [record_in_part(record, tag, part) for record in self.records]
        return Result(plan_in_part(self.plan, tag, part), records)

    def to_json(self) -> dict[str, Any]:
        outcomes = Counter(record.outcome for record in self.records)
        stored = {
            "suite": self.plan.suite,
            "split": self.plan.split,
            "mode": self.plan.mode,
            "axes": self.plan.all_axes,
            "samples": len({record.id for record in self.records}),
            "errors": outcomes["error"],
            "headline": self.headline,
            "metrics": self._estimates(range(len(self.records))),
            "slices": {tag: slices for tag in (*self.plan.tags, *self.part_tags) if (slices := self._slices(tag))},
            "outcomes": {name: outcomes[name] for name in (*OUTCOMES, *outcomes)},
            "misses": dict(sorted(Counter(record.miss for record in self.records if record.miss).items())),
            "usage": self._usage(),
        }
        if self.plan.is_aside:
            stored["aside"] = True
        if self.rules:
            stored["rules"] = self.rules
        for pool in self.pools.values():
            stored |= pool.stored_summary()
        return {**stored, "plan": self.plan}

    def _usage(self) -> dict[str, Estimate]:
        found = {}
        answered = [record for record in self.records if record.outcome != "error"]
        for name, metric in USAGE_METRICS.items():
            if name == "reply_latency":
                continue  # It is only another name for our latency.
            used = [(record.id, value) for record in answered if (value := record.used(name)) is not None]
            if used:
                found[name] = Mean(metric.low, metric.high).estimate(Mean().by_sample(used), self.clusters)
        return found

    @cached_property
    def _every_value(self) -> dict[str, list[Value]]:
        """For each metric, the `value` of each record. A record is in many slices, and is read only once."""
        return {name: [self.value(name, record) for record in self.records] for name in self.metrics}

    def _estimates(self, indexes: Sequence[int]) -> dict[str, Estimate]:
        """Of the records at these indexes."""
        found = {}
        for name, values in self._every_value.items():
            items = [(self.records[index].id, values[index]) for index in indexes if values[index] is not None]
            if estimate := self.estimate(name, self.metrics[name].estimator.by_sample(items)):
                found[name] = estimate
        return found

    def _estimates_in_part(self, tag: str, part: str) -> dict[str, Estimate]:
        narrowed = self.in_part(tag, part)
        names = [name for name in PARTED_KINDS[tag].standard_metrics if name in narrowed.metrics]
        return {name: found for name in names if (found := narrowed.estimate(name, narrowed.values(name)))}

    def _slices(self, tag: str) -> dict[str, dict[str, Estimate]]:
        if tag not in self.plan.tags:
            return {part: self._estimates_in_part(tag, part) for part in self.shown_parts(tag)}
        groups: dict[str, list[int]] = {}
        for index, record in enumerate(self.records):
            for value in tag_values(record.tags, tag):
                groups.setdefault(value, []).append(index)
        order = [value for value in self.plan.tags[tag] if value in groups]
        return {value: found for value in order if (found := self._estimates(groups[value]))}


def _source_of(name: str, metric: Metric) -> str:
    """The key under which a record has this metric's value or counts."""
    return metric.measure if isinstance(metric, PooledMetric) else name
