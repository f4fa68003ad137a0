"""How often a sample is right over its repeats: in `every` one (pass^k), or in `any` (pass@k)."""

import dataclasses
from collections.abc import Sequence

from pytest_mmeval.metric import Metric

from .record import Record
from .result import Result

EVERY, ANY = "every", "any"


class NoTruthValue(Exception):
    pass


def over_repeats(part: Result, name: str, how: str, repeats: int) -> Result:
    """A result with one record for each sample, in which the metric is true or false. Raises NoTruthValue.

    A sample is an error there if it rests on a repeat that has no value.
    """
    metric = part.find(name)
    by_sample: dict[str, list[Record]] = {}
    for record in part.records:
        by_sample.setdefault(record.id, []).append(record)
    is_truth = all(type(record.scores[name]) is int for record in part.records if name in record.scores)
    higher_is_better = metric.higher_is_better if metric and is_truth else True
    plan = dataclasses.replace(part.plan, metrics={name: Metric(higher_is_better=higher_is_better)}, headline=[name])
    records = [_as_one(part, name, how, repeats, each, is_truth=is_truth) for each in by_sample.values()]
    return Result(plan, records)


def _as_one(part: Result, name: str, how: str, repeats: int, records: Sequence[Record], *, is_truth: bool) -> Record:
    first = records[0]
    truths = [truth for record in records if (truth := _truth(part, name, record, is_truth=is_truth)) is not None]
    one = Record(*first.result_key, first.id, 0, "error", tags=first.tags, cluster=first.cluster)
    if not truths and all(record.outcome != "error" for record in records):
        one.outcome = "ungraded"
    # One false repeat settles `every`, and one true repeat settles `any`.
    elif len(truths) == repeats or (how == ANY) in truths:
        value = all(truths) if how == EVERY else any(truths)
        one.outcome, one.scores = "passed" if value else "missed", {name: int(value)}
    return one


def _truth(part: Result, name: str, record: Record, *, is_truth: bool) -> bool | None:
    """A number is right if it met the body's assertion on it, as a transcript does that has no edit."""
    value = part.value(name, record)
    if value is None:
        return None
    if is_truth and name not in part.pools and not isinstance(value, list | tuple):
        return bool(value)
    if part.is_unscored(record, name):
        return False
    if record.assertions != [name]:
        raise NoTruthValue(f"{name} is not true or false, nor the one number that each sample asserts on")
    return record.outcome == "passed"
