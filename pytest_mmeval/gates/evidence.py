"""What a gate has to go on: every planned sample in its scope is scored, counted at the worst, or named as left out."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pytest_mmeval.doubts import ENDED_EARLY, FEW_SCORED, REUSED_TIMES, DoubtKind
from pytest_mmeval.metric import FIRST_AUDIO, STREAM_METRICS, USAGE_METRICS, Metric
from pytest_mmeval.metrics.measures import PooledMetric
from pytest_mmeval.runs.record import Record, tags_match
from pytest_mmeval.runs.result import Result, Value
from pytest_mmeval.text import count, listing


@dataclass(frozen=True)
class Evidence:
    metric: Metric
    name: str
    # Each record's id and value. Errors and unscored samples are in, at the worst value, if there is one.
    items: list[tuple[str, Value]]
    # That value in words, or None if some record has none.
    worst: str | None
    scored: int
    errors: int
    unscored: int
    without_value: int
    skipped: int
    doubts: list[tuple[DoubtKind, str]]

    @classmethod
    def of(
        cls, part: Result, name: str, tags: Mapping[str, str], wants_more: bool, *, for_quantile: bool = False
    ) -> "Evidence | None":
        """None if there is no such metric. A quantile takes each sample's own figure, and can take an infinite one."""
        if (metric := part.find(name)) is None:
            return None
        bound = metric.worst(wants_more)
        if for_quantile and bound is None:
            bound = -math.inf if wants_more else math.inf

        def worst(record: Record) -> Value | None:
            return bound if for_quantile else part.worst(name, record, wants_more)

        records = [record for record in part.records if record.has_tags(tags)]
        errors = [record for record in records if record.outcome == "error"]
        unscored = [record for record in records if part.is_unscored(record, name)]
        if isinstance(metric, PooledMetric) and metric.is_flattered_by_silence:
            unscored += [record for record in records if record.cut_short and metric.measure in record.measures]
        scored = [(r.id, value) for r in records if (value := part.read(name, r, own=for_quantile)) is not None]
        at_worst = [(record.id, value) for record in errors + unscored if (value := worst(record)) is not None]
        said = None
        if at_worst and len(at_worst) == len(errors) + len(unscored):
            said = _in_words(part, metric, at_worst[0][1])
        without_value = max(0, len(records) - len(scored) - len(errors) - len(unscored))
        skipped = sum(tags_match(each, tags) for each in part.plan.skipped.values())
        numbers = len(scored), len(errors), len(unscored), without_value, skipped
        doubts = [
            *_few_scored(part, name, records, tags),
            *_ended_early(part, name, records),
            *_reused_times(part, name, records),
        ]
        return cls(metric, name, scored + at_worst, said, *numbers, doubts)

    @property
    def values(self) -> dict[str, Value]:
        return self.metric.estimator.by_sample(self.items)

    @property
    def counted_at_worst(self) -> str:
        """Such as "2 errors and 1 unscored sample"; empty if there are none."""
        numbers = {"error": self.errors, "unscored sample": self.unscored}
        return " and ".join(count(number, noun) for noun, number in numbers.items() if number)

    @property
    def proviso(self) -> str:
        """To follow a figure, which for this reason may be worse than the table's."""
        return f", with {self.counted_at_worst} counted as {self.worst}" if self.counted_at_worst else ""

    @property
    def left_out(self) -> str:
        numbers = {"more have no value": self.without_value, "more were skipped": self.skipped}
        return ", ".join(f"{number:,} {how}" for how, number in numbers.items() if number)

    @property
    def problem(self) -> str | None:
        """Why no decision can rest on it."""
        if not self.scored:
            why = f": there are only {self.counted_at_worst}" if self.counted_at_worst else ""
            if self.name in STREAM_METRICS and not why:
                why = f": it needs --stream, and a model that streams {'audio' if self.name == FIRST_AUDIO else 'text'}"
            return f"no sample has a value for {self.name!r}{why}"
        if self.counted_at_worst and self.worst is None:
            mend = "Run again with --resume" if self.errors else "Every sample that is asked needs a value"
            otherwise = ", or else gate on a quantile" + " or declare a range" * (self.name not in USAGE_METRICS)
            otherwise = "" if isinstance(self.metric, PooledMetric) else otherwise
            return f"{self.counted_at_worst} cannot be counted, as {self.name} has no worst value. {mend}{otherwise}."
        return None


def _few_scored(
    part: Result, name: str, records: Sequence[Record], tags: Mapping[str, str]
) -> Iterator[tuple[DoubtKind, str]]:
    """A sample that recorded other metrics is taken to be none of this gate's business."""
    planned = {id for id, each in part.plan.skipped.items() if tags_match(each, tags)} | {each.id for each in records}
    counted = {
        record.id
        for record in records
        if record.outcome == "error" or record.scores or record.measures or part.value(name, record) is not None
    }
    if 2 * len(counted) < len(planned):
        lacking = len(planned) - len(counted)
        yield FEW_SCORED, f"{lacking:,} of {count(len(planned), 'sample')} were skipped or set aside, and have no score"


def _ended_early(part: Result, name: str, records: Sequence[Record]) -> Iterator[tuple[DoubtKind, str]]:
    """Samples that recorded only what others record on their way to this score. The row or the reply may be why."""
    scored = [record for record in part.records if part.read(name, record) is not None]
    if name != part.headline and not any(name in record.assertions for record in scored):
        return
    on_the_way = {each for record in scored for each in record.scores}
    ids = dict.fromkeys(
        record.id
        for record in records
        if record.asked and record.counts and not (record.asserted or record.measures or record.is_blank)
        if record.scores.keys() <= on_the_way and not record.tallies.get("empty_references")
        if name not in record.scores and not part.is_unscored(record, name)
    )
    if ids:
        yield ENDED_EARLY, f"{count(len(ids), 'sample')} ({listing(ids, 5)}) had a reply, and ended with no {name}"


def _reused_times(part: Result, name: str, records: Sequence[Record]) -> Iterator[tuple[DoubtKind, str]]:
    reused = {record.id for record in records if record.tallies.get("reused_replies")}
    if reused and part.is_timed(name):
        yield REUSED_TIMES, f"{name} rests on times that an earlier run measured, in {count(len(reused), 'sample')}"


def _in_words(part: Result, metric: Metric, worst: Value) -> str:
    if isinstance(worst, int | float):
        return metric.show(worst) if math.isfinite(worst) else "endless"
    assert isinstance(metric, PooledMetric)
    return part.pools[metric.measure].worst_in_words
