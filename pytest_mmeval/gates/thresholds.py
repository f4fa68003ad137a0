"""Decides threshold gates."""

from pytest_mmeval.results.header import GateDecision
from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.result import Result
from pytest_mmeval.results.run import Run
from pytest_mmeval.text import count, known

from .evidence import Evidence
from .findings import CUT_SHORT, RERUN, Finding, Settled, conclude, wrong_subject
from .gate import Gate


def skip_reason(gate: Gate, plan: ResultPlan) -> str | None:
    if gate.is_narrowed(plan) and (plan.rerun or gate.configured):
        return RERUN if plan.rerun else "skipped: the selection left out part of its scope"
    return None


def decide_threshold(gate: Gate, run: Run, settled: Settled) -> GateDecision:
    parts = [part for part in run.parts if gate.covers(part.plan)]
    rerun = bool(run.header.get("rerun"))
    if not run.complete:
        return conclude(gate.name, [(None, Finding(False, CUT_SHORT))])
    if not parts:
        excused = gate.configured or rerun
        message = ("skipped: " if excused else "") + "none of its samples was selected"
        return conclude(gate.name, [(None, Finding(None if excused else False, message))])
    findings = []
    for part in parts:
        skipped = skip_reason(gate, part.plan)
        early = settled.get((gate.name, part.plan.key))
        finding = Finding(None, skipped) if skipped else wrong_subject(part) or _decide(gate, part, early)
        findings.append((part.plan, finding))
    return conclude(gate.name, findings)


def _decide(gate: Gate, part: Result, early: bool | None) -> Finding:
    if not any(record.has_tags(gate.tags) for record in part.records):
        return Finding(False, "none of its samples ran")
    evidence = Evidence.of(part, gate.metric, gate.tags, gate.wants_more)
    if evidence is None:
        return Finding(False, f"no sample recorded {gate.metric!r}. {known(gate.metric, part.metrics)}")
    if evidence.problem:
        return Finding(False, evidence.problem)
    metric = evidence.metric
    figure = metric.estimator.estimate(evidence.values)
    selection = "".join(f", {tag}={value}" for tag, value in gate.tags.items())
    message = f"mean {figure['mean']:.4g} over {count(figure['n'], 'sample')}{selection}"
    if gate.is_narrowed(part.plan):
        message += ", as selected"
    if evidence.left_out:
        message += f" ({evidence.left_out})"
    if evidence.counted_at_worst:
        message += f", with {evidence.counted_at_worst} counted as {evidence.worst:g}"
    if early is not None:
        message += "; settled early for the full set"
    if metric.bounds and len(possible := {gate.holds(bound) for bound in metric.bounds}) == 1:
        message += f". It cannot {'fail' if True in possible else 'pass'}: "
        message += f"the metric runs from {metric.low:g} to {metric.high:g}"
    return Finding(gate.holds(figure["mean"]) if early is None else early, message, dict(figure))
