"""Judges threshold gates on a run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..text import count, known
from .aggregate import Result, sample_values
from .gates import Gate
from .intervals import estimate
from .metric import Metric
from .plan import ResultPlan
from .record import ResultKey
from .run import Run

# Verdicts that --stop-early reached, by the gate's name and the result.
Settled = Mapping[tuple[str, ResultKey], bool]

CUT_SHORT = "the run was cut short, so it passes no gate"
RERUN = "skipped: --lf left out part of its scope"


@dataclass(frozen=True)
class Finding:
    """A verdict on one result; `passed` is None if the gate was skipped there."""

    passed: bool | None
    message: str
    figures: dict[str, Any] = field(default_factory=dict)


def conclude(name: str, findings: Iterable[tuple[ResultPlan | None, Finding]]) -> dict[str, Any]:
    """A gate's entry in `run.json`. Each of its results must pass."""
    findings = list(findings)
    verdicts = {finding.passed for _, finding in findings}
    return {
        "name": name,
        "passed": False if False in verdicts else True if True in verdicts else None,
        "message": "\n".join(f"{plan.title}: {each.message}" if plan else each.message for plan, each in findings),
        "results": [
            {
                "suite": plan.suite,
                "split": plan.split,
                "mode": plan.mode,
                "passed": each.passed,
                **each.figures,
            }
            for plan, each in findings
            if plan
        ],
    }


def untrusted_data(plan: ResultPlan) -> Finding | None:
    if plan.data_is_sample and not plan.data_chosen:
        return Finding(
            False,
            "this is the bundled sample, not the benchmark. "
            "Pass --data=hub or --data=PATH, or --data=bundled if you mean it.",
        )
    return None


def skip_reason(gate: Gate, plan: ResultPlan, rerun: bool) -> str | None:
    if gate.is_narrowed(plan) and (rerun or gate.configured):
        return RERUN if rerun else "skipped: the selection left out part of its scope"
    return None


def worst_value(metric: Metric, wants_more: bool) -> float | None:
    return metric.low if wants_more else metric.high


def judge_gate(gate: Gate, run: Run, settled: Settled) -> dict[str, Any]:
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
        finding = Finding(None, skipped) if skipped else untrusted_data(part.plan) or _judge(gate, part, early)
        findings.append((part.plan, finding))
    return conclude(gate.name, findings)


def _judge(gate: Gate, part: Result, early: bool | None) -> Finding:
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
    if not sample_values(records, read):
        return Finding(
            False,
            f"no sample has a value for {gate.metric!r}" + (": all were errors" if errors == len(records) else ""),
        )
    values = sample_values(records, read, worst)
    figure = estimate(list(values.values()), metric.low, metric.high)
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
