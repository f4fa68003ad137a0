"""The figure that a threshold gate is about, in numbers and in words, and the samples behind it."""

import math
from collections.abc import Sequence

from pytest_mmeval.metric import Metric
from pytest_mmeval.runs.repeats import over_repeats
from pytest_mmeval.runs.result import Result, Value
from pytest_mmeval.stats.estimators import Mean, quantile
from pytest_mmeval.stats.intervals import Estimate

from .regression import earlier_values
from .syntax import Gate


def figure_of(gate: Gate, part: Result, items: Sequence[tuple[str, Value]]) -> Estimate | None:
    metric = part.find(gate.metric)
    assert metric
    if gate.quantile is None:
        return part.estimate(gate.metric, metric.estimator.by_sample(items))
    # Each repeat counts alone: to average them would hide the tail.
    found = quantile((value for _, value in items), gate.quantile)
    return {"mean": found, "low": None, "high": None, "n": len({id for id, _ in items})}


def statistic(gate: Gate) -> str:
    if gate.over_repeats:
        return f"{gate.over_repeats}({gate.metric})"
    if gate.quantile is None:
        return gate.metric
    name = {0.0: "min", 1.0: "max"}.get(gate.quantile, f"p{100 * gate.quantile:g}")
    return f"{name} of {gate.metric}"


def shown(metric: Metric, value: float, other: float) -> str:
    """In the table's units, with more digits where rounding would hide which of the two is greater."""
    if math.isinf(value):
        return "endless"
    is_close = metric.show(value) == metric.show(other) and not math.isclose(value, other)
    return metric.show(value) + (f" ({value:.6g})" if is_close else "")


def causes(gate: Gate, part: Result, before: Result | None) -> list[str]:
    """The ids of the samples behind a failure, for the report to lead to.

    They are those that count at the worst, and those that are beyond the limit or worse than in the baseline.
    """
    name = part.own_metric(gate.metric)
    records = [record for record in part.records if record.has_tags(gate.tags)]
    values = Mean().by_sample((r.id, value) for r in records if (value := part.read(name, r, own=True)) is not None)
    if before:
        earlier = earlier_values(part, before, name, values)
        sign = 1 if gate.wants_more else -1
        beyond = [id for id, value in earlier.items() if sign * (values[id] - value) < -1e-12]
    elif name == gate.metric:
        beyond = [id for id, value in values.items() if not gate.holds(value, gate.threshold)]
    else:
        beyond = [record.id for record in records if record.outcome == "missed"]
    at_worst = (record.id for record in records if record.outcome == "error" or part.is_unscored(record, gate.metric))
    return list(dict.fromkeys([*at_worst, *beyond]))


def as_gated(gate: Gate, part: Result, repeats: int) -> Result:
    """The result whose plain figure is the one that the gate is about. Raises NoTruthValue."""
    return over_repeats(part, gate.metric, gate.over_repeats, repeats) if gate.over_repeats else part
