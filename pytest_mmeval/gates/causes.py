"""The samples behind a gate's verdict, for the report to lead to."""

from collections.abc import Iterable

from pytest_mmeval.runs.result import Result
from pytest_mmeval.stats.estimators import Mean

from .syntax import Gate


def earlier_values(part: Result, before: Result, name: str, ids: Iterable[str]) -> dict[str, float]:
    values = Mean().by_sample(before.own_items(part.own_metric(name)))
    return {id: values[id] for id in ids if id in values}


def causes(gate: Gate, part: Result, before: Result | None) -> list[str]:
    """Those that count at the worst, and those that are beyond the limit themselves, or worse than in the baseline."""
    name = part.own_metric(gate.metric)
    records = [record for record in part.records if record.has_tags(gate.tags)]
    values = Mean().by_sample((r.id, value) for r in records if (value := part.read(name, r, own=True)) is not None)
    if before:
        earlier, sign = earlier_values(part, before, name, values), 1 if gate.wants_more else -1
        beyond = [id for id, value in earlier.items() if sign * (values[id] - value) < -1e-12]
    elif name == gate.metric:
        beyond = [id for id, value in values.items() if not gate.holds(value, gate.threshold)]
    else:
        beyond = [record.id for record in records if record.outcome == "missed"]
    at_worst = (record.id for record in records if record.outcome == "error" or part.is_unscored(record, gate.metric))
    return list(dict.fromkeys([*at_worst, *beyond]))
