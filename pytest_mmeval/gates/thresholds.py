"""Decides threshold gates."""

from pytest_mmeval.results.header import GateDecision
from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.result import Result, sample_values
from pytest_mmeval.results.run import Run
from pytest_mmeval.text import count, known

from .findings import CUT_SHORT, RERUN, Finding, Settled, conclude, untrusted_data, worst_value
from .gate import Gate


def skip_reason(gate: Gate, plan: ResultPlan, rerun: bool) -> str | None:
    if gate.is_narrowed(plan) and (rerun or gate.configured):
        return RERUN if rerun else "skipped: the selection left out part of its scope"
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
        skipped = skip_reason(gate, part.plan, rerun)
        early = settled.get((gate.name, part.plan.key))
        finding = Finding(None, skipped) if skipped else untrusted_data(part.plan) or _decide(gate, part, early)
        findings.append((part.plan, finding))
    return conclude(gate.name, findings)


def _decide(gate: Gate, part: Result, early: bool | None) -> Finding:
    records = [record for record in part.records if record.has_tags(gate.tags)]
    found = part.find(gate.metric)
    if not records:
        return Finding(False, "none of its samples ran")
    if found is None:
        return Finding(False, f"no sample recorded {gate.metric!r}. {known(gate.metric, part.metrics)}")
    metric, read = found
    errors = sum(record.outcome == "error" for record in records)
    worst = worst_value(metric, gate.wants_more)
    if errors and worst is None:
        return Finding(
            False,
            f"{count(errors, 'error')} cannot be counted, as {gate.metric} has no worst value. "
            "Run again with --resume, or declare the metric's range.",
        )
    if not sample_values(records, metric, read):
        return Finding(
            False,
            f"no sample has a value for {gate.metric!r}" + (": all were errors" if errors == len(records) else ""),
        )
    values = sample_values(records, metric, read, worst)
    figure = metric.estimator.estimate(values)
    selection = "".join(f", {tag}={value}" for tag, value in gate.tags.items())
    message = f"mean {figure['mean']:.4g} over {count(figure['n'], 'sample')}{selection}"
    if gate.is_narrowed(part.plan):
        message += ", as selected"
    if without := len({record.id for record in records}) - len(values):
        message += f" ({without:,} more have no value)"
    if errors:
        message += f", with {count(errors, 'error')} counted as {worst:g}"
    if early is not None:
        message += "; settled early for the full set"
    if metric.bounds and len(possible := {gate.holds(bound) for bound in metric.bounds}) == 1:
        message += f". It cannot {'fail' if True in possible else 'pass'}: "
        message += f"the metric runs from {metric.low:g} to {metric.high:g}"
    return Finding(gate.holds(figure["mean"]) if early is None else early, message, dict(figure))
