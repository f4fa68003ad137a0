"""Decides threshold gates."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_mmeval.metric import Metric
from pytest_mmeval.results.header import GateDecision
from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.result import Result, Value
from pytest_mmeval.results.run import Run
from pytest_mmeval.stats.estimators import quantile
from pytest_mmeval.stats.intervals import Estimate
from pytest_mmeval.text import count, known

from .causes import causes, earlier_values
from .evidence import Evidence
from .findings import CUT_SHORT, RERUN, Finding, Settled, conclude, wrong_subject
from .gate import Gate
from .regression import LEAST_OVERLAP, Regression, too_little_overlap

_COMPARISONS = {">=": "at least", ">": "over", "<=": "at most", "<": "under"}
NO_BASELINE = "there is no baseline. Pass --against=RUN."


def skip_reason(gate: Gate, plan: ResultPlan) -> str | None:
    if gate.is_narrowed(plan) and (plan.rerun or gate.configured):
        return RERUN if plan.rerun else "skipped: the selection left out part of its scope"
    return None


def decide_threshold(gate: Gate, run: Run, settled: Settled, regression: Regression | None) -> GateDecision:
    parts = [part for part in run.parts if gate.covers(part.plan)]
    rerun = bool(run.header.get("rerun"))
    if not run.complete:
        return conclude(gate.name, [(None, Finding(False, CUT_SHORT))])
    if not parts:
        excused = gate.configured or rerun
        message = ("skipped: " if excused else "") + "none of its samples was selected"
        return conclude(gate.name, [(None, Finding(None if excused else False, message))])
    if gate.times_baseline is not None and regression is None:
        message = ("skipped: " if gate.configured else "") + NO_BASELINE
        return conclude(gate.name, [(None, Finding(None if gate.configured else False, message))])
    findings = []
    for part in parts:
        skipped = skip_reason(gate, part.plan)
        early = settled.get((gate.name, part.plan.key))
        problem = Finding(None, skipped) if skipped else wrong_subject(part)
        finding = problem or _decide(gate.within(part.plan), part, early, regression)
        findings.append((part.plan, finding))
    return conclude(gate.name, findings)


def _decide(gate: Gate, part: Result, early: bool | None, regression: Regression | None) -> Finding:
    if not any(record.has_tags(gate.tags) for record in part.records):
        return Finding(False, "none of its samples ran")
    evidence = Evidence.of(part, gate.metric, gate.tags, gate.wants_more, for_quantile=gate.quantile is not None)
    if evidence is None:
        return Finding(False, f"no sample recorded {gate.metric!r}. {known(gate.metric, part.metrics)}")
    if problem := evidence.problem or _wrong_units(gate, evidence.metric):
        return Finding(False, problem, {"causes": causes(gate, part, None)} if evidence.counted_at_worst else {})
    if gate.times_baseline is None:
        finding = _against_number(gate, part, evidence)
    else:
        assert regression
        finding = _against_baseline(gate, part, evidence, regression)
    if not finding.figures:
        return finding
    message = finding.message + "".join(f", {tag}={value}" for tag, value in gate.tags.items())
    if gate.is_narrowed(part.plan):
        message += ", as selected"
    if evidence.left_out:
        message += f" ({evidence.left_out})"
    message += evidence.proviso
    if early is not None:
        message += "; settled early for the full set"
    message += _doubt(gate, evidence.metric)
    if evidence.timed_earlier:
        message += (
            f". {evidence.timed_earlier:,} of these times are an earlier run's (--reuse), and were not measured now"
        )
    passed, figures = finding.passed if early is None else early, {"metric": gate.metric, **finding.figures}
    figures["in_words"] = _in_words(gate, evidence.metric, figures) + evidence.proviso
    if not passed:
        before = regression.baseline.result_for(part.plan) if regression and "before" in figures else None
        figures["causes"] = causes(gate, part, before)
        figures |= {"was": earlier_values(part, before, gate.metric, figures["causes"])} if before else {}
    return Finding(passed, message, figures)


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
        return Finding(False, f"{gate.metric} is undefined on these samples")
    message = f"{_statistic(gate)} {_shown(evidence.metric, figure['mean'], gate.threshold)}"
    passed = gate.holds(figure["mean"], gate.threshold)
    return Finding(passed, f"{message} over {count(figure['n'], 'sample')}", dict(figure))


def _against_baseline(gate: Gate, part: Result, evidence: Evidence, regression: Regression) -> Finding:
    """A plain cap: the two observed figures on the samples that both runs have."""
    if problem := regression.obstacle(part, gate.metric):
        return Finding(False, problem)
    before = regression.baseline.result_for(part.plan)
    assert before and gate.times_baseline is not None
    earlier = before.items(gate.metric, own=gate.quantile is not None)
    ours = {id for id, _ in evidence.items}
    shared = ours & {id for id, _ in earlier}
    if len(shared) < LEAST_OVERLAP * len(ours):
        return Finding(False, too_little_overlap(len(shared), len(ours)))
    old, new = (
        _figure(gate, part, [each for each in items if each[0] in shared]) for items in (earlier, evidence.items)
    )
    if old is None or new is None:
        return Finding(False, f"{gate.metric} is undefined on the samples that both runs have")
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


def _wrong_units(gate: Gate, metric: Metric) -> str | None:
    """`60%` is 0.6, which on another scale would make a gate that hardly can fail."""
    if gate.in_percent and not metric.is_share:
        if gate.times_baseline is not None:
            return f"{gate.metric} is no share. Give the margin in its own units, or as a factor: baseline * 1.1"
        if metric.high == 100:
            return f"{gate.metric} runs to 100, so write {100 * gate.threshold:g} without the percent sign"
    return None


def _doubt(gate: Gate, metric: Metric) -> str:
    if gate.times_baseline is not None:
        return ""
    if metric.bounds and len(possible := {gate.holds(bound, gate.threshold) for bound in metric.bounds}) == 1:
        never = "fail" if True in possible else "pass"
        return f". It cannot {never}: the metric runs from {metric.low:g} to {metric.high:g}"
    if metric.is_share and gate.threshold > 1 and not gate.in_percent:
        return f". The limit is {metric.show(gate.threshold)}: did you mean {gate.threshold:g}%?"
    return ""
