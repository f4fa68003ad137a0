"""Decides threshold gates."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_mmeval.metric import Metric
from pytest_mmeval.runs.header import GateDecision
from pytest_mmeval.runs.record import tags_match
from pytest_mmeval.runs.result import Result, Value
from pytest_mmeval.runs.run import Run
from pytest_mmeval.stats.estimators import Mean, quantile
from pytest_mmeval.stats.intervals import Estimate
from pytest_mmeval.text import count, known

from .checks import NO_BASELINE, wrong_limit
from .evidence import Decided, Evidence, Finding, as_seen, conclude, no_figure, without_result, wrong_subject
from .regression import LEAST_OVERLAP, Counterpart, Regression, earlier_values, too_little_overlap
from .syntax import Gate

_COMPARISONS = {">=": "at least", ">": "over", "<=": "at most", "<": "under"}
_NOT_SELECTED = "none of its samples was selected"


def decide_threshold(gate: Gate, run: Run, decided: Decided, regression: Regression | None) -> GateDecision:
    parts = [part for part in run.parts if gate.covers(part.plan)]
    if not parts and gate.configured:
        return without_result(gate.name, None, f"skipped: {_NOT_SELECTED}")
    if not parts:
        return without_result(gate.name, False, _NOT_SELECTED)
    findings = [(part, gate.metric, _find(gate.within(part.plan), run, part, decided, regression)) for part in parts]
    return conclude(gate.name, run, findings)


def _find(gate: Gate, run: Run, part: Result, decided: Decided, regression: Regression | None) -> Finding:
    if part.plan.rerun and gate.is_narrowed(part.plan):
        return decided.of_rerun(gate.name)
    if not any(record.has_tags(gate.tags) for record in part.records):
        was_skipped = any(tags_match(tags, gate.tags) for tags in part.plan.skipped.values())
        if gate.configured and gate.is_narrowed(part.plan) and not was_skipped:
            return Finding(None, f"skipped: {_NOT_SELECTED}")
        return Finding(False, "none of its samples ran")
    if problem := wrong_subject(part):
        return problem
    evidence = Evidence.of(part, gate.metric, gate.tags, gate.wants_more, for_quantile=gate.quantile is not None)
    if evidence is None:
        return Finding(False, f"no sample recorded {gate.metric!r}. {known(gate.metric, part.metrics)}")
    if mistake := evidence.problem or wrong_limit(gate, as_seen(evidence)):
        return Finding(False, mistake, {"causes": _causes(gate, part, None)} if evidence.counted_at_worst else {})
    if gate.times_baseline is None:
        finding = _against_number(gate, part, evidence)
        return _in_full(gate, part, evidence, finding, decided.early.get((gate.name, part.plan.key)), None)
    counterpart = regression.counterpart(run.spec, part, gate.metric) if regression else NO_BASELINE
    if isinstance(counterpart, str):
        return Finding(False, counterpart)
    return _in_full(gate, part, evidence, _against_baseline(gate, part, evidence, counterpart.part), None, counterpart)


def _in_full(
    gate: Gate, part: Result, evidence: Evidence, finding: Finding, early: bool | None, counterpart: Counterpart | None
) -> Finding:
    """With all that a reader must know of its evidence."""
    if not finding.figures:
        return finding
    message = finding.message + "".join(f", {tag}={value}" for tag, value in gate.tags.items())
    if gate.is_narrowed(part.plan):
        message += f", as selected from the set's {part.plan.data_size:,}"
    if evidence.left_out:
        message += f" ({evidence.left_out})"
    message += evidence.proviso
    if early is not None:
        message += "; settled early for the full set"
    passed = finding.passed if early is None else early
    figures = {"metric": gate.metric, **finding.figures}
    figures["in_words"] = _in_words(gate, evidence.metric, figures) + evidence.proviso
    if not passed:
        figures["causes"] = _causes(gate, part, counterpart.part if counterpart else None)
        if counterpart:
            figures["was"] = earlier_values(part, counterpart.part, gate.metric, figures["causes"])
    return Finding(passed, message, figures, [*evidence.doubts, *(counterpart.doubts if counterpart else ())])


def _in_words(gate: Gate, metric: Metric, figures: Mapping[str, Any]) -> str:
    value, limit = figures["mean"], figures.get("limit", gate.threshold)
    where = "".join(f" for {tag}={each}" for tag, each in gate.tags.items())
    was = f" (it was {metric.show(figures['before'])})" if "before" in figures else ""
    return (
        f"{_statistic(gate)}{where} is {_shown(metric, value, limit)}{was}, "
        f"and must be {_COMPARISONS[gate.comparison]} {_shown(metric, limit, value)}"
    )


def _against_number(gate: Gate, part: Result, evidence: Evidence) -> Finding:
    if (figure := _figure(gate, part, evidence.items)) is None:
        return Finding(False, no_figure(part, gate.metric, evidence.values, "on these samples"))
    message = f"{_statistic(gate)} {_shown(evidence.metric, figure['mean'], gate.threshold)}"
    passed = gate.holds(figure["mean"], gate.threshold)
    return Finding(passed, f"{message} over {count(figure['n'], 'sample')}", dict(figure))


def _against_baseline(gate: Gate, part: Result, evidence: Evidence, before: Result) -> Finding:
    """A plain cap: the two observed figures on the samples that both runs have."""
    assert gate.times_baseline is not None
    earlier = before.items(gate.metric) if gate.quantile is None else before.own_items(gate.metric)
    ours = {id for id, _ in evidence.items}
    shared = ours & {id for id, _ in earlier}
    if len(shared) < LEAST_OVERLAP * len(ours):
        return Finding(False, too_little_overlap(len(shared), len(ours)))
    figures = []
    for run, items in (("the baseline", earlier), ("this run", evidence.items)):
        of_shared: list[tuple[str, Value]] = [(id, value) for id, value in items if id in shared]
        figure = _figure(gate, part, of_shared)
        if figure is None:
            values, where = evidence.metric.estimator.by_sample(of_shared), f"in {run}, on the samples that both have"
            return Finding(False, no_figure(part, gate.metric, values, where))
        figures.append(figure)
    old, new = figures
    metric, limit = evidence.metric, gate.times_baseline * old["mean"] + gate.threshold
    message = (
        f"{_statistic(gate)} {metric.show(old['mean'])} → {_shown(metric, new['mean'], limit)}, where the limit is "
        f"{_shown(metric, limit, new['mean'])}, over {count(len(shared), 'sample')} in both runs"
    )
    if len(shared) < len(ours):
        message += f" and without {len(ours) - len(shared):,} that the baseline lacks"
    return Finding(gate.holds(new["mean"], limit), message, {**new, "before": old["mean"], "limit": limit})


def _figure(gate: Gate, part: Result, items: Sequence[tuple[str, Value]]) -> Estimate | None:
    metric = part.find(gate.metric)
    assert metric
    if gate.quantile is None:
        return part.estimate(gate.metric, metric.estimator.by_sample(items))
    # Each repeat counts alone: to average them would hide the tail.
    found = quantile((value for _, value in items), gate.quantile)
    return {"mean": found, "low": None, "high": None, "n": len({id for id, _ in items})}


def _statistic(gate: Gate) -> str:
    return gate.metric if gate.quantile is None else f"p{100 * gate.quantile:g} of {gate.metric}"


def _shown(metric: Metric, value: float, other: float) -> str:
    """In the table's units, with more digits where rounding would hide which of the two is greater."""
    if math.isinf(value):
        return "endless"
    is_close = metric.show(value) == metric.show(other) and not math.isclose(value, other)
    return metric.show(value) + (f" ({value:.6g})" if is_close else "")


def _causes(gate: Gate, part: Result, before: Result | None) -> list[str]:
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
