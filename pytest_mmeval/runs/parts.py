"""Slices that lie within each sample, such as the fields of a receipt. A tag's slices only choose among samples."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from pytest_mmeval.metrics.kinds import PARTED_KINDS
from pytest_mmeval.metrics.measures import Pool

from .plan import ResultPlan
from .record import Record


def part_tags(plan: ResultPlan) -> list[str]:
    """The names by which a result may be sliced in this way. A tag or an axis of the benchmark's own hides one."""
    return [tag for tag in PARTED_KINDS if tag not in plan.tags and tag not in plan.axes]


def commonest_parts(kind: type[Pool], samples: Iterable[Mapping[str, Any]]) -> list[str]:
    """From each sample's counts by part to the parts that some sample expects. The model has no say in them."""
    times = Counter(name for parts in samples for name, counts in parts.items() if kind.is_expected(counts))
    return sorted(times, key=lambda name: (-times[name], name))


def plan_in_part(plan: ResultPlan, tag: str, part: str) -> ResultPlan:
    """Every sample has the part as a tag, so whatever reads a slice by its tags reads this one too."""
    return dataclasses.replace(
        plan,
        left_out=[{**tags, tag: part} for tags in plan.left_out],
        skipped={id: {**tags, tag: part} for id, tags in plan.skipped.items()},
    )


def record_in_part(record: Record, tag: str, part: str) -> Record:
    """As if the body had scored only this part. It keeps what decides how a sample counts, and nothing to show."""
    kind = PARTED_KINDS[tag]
    narrowed = Record(
        *record.result_key,
        record.id,
        record.repeat,
        record.outcome,
        expected=record.expected,
        tags={**record.tags, tag: part},
        asked=record.asked,
        tallies=record.tallies,
        cluster=record.cluster,
        cut_short=record.cut_short,
    )
    if measure := record.measures.get(kind.kind):
        measured = kind.in_part(measure, part)
        narrowed.measures, narrowed.scores = {measured.key: measured.measure}, dict(measured.scores)
        narrowed.asserted, narrowed.outcome = measured.asserted, "missed" if measured.miss else "passed"
    elif not record.cut_short:
        # Its other scores show that it was meant to have none of this kind.
        narrowed.scores = {name: value for name, value in record.scores.items() if name not in kind.standard_metrics}
        narrowed.asked = record.asked and record.is_blank
    return narrowed
