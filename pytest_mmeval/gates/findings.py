"""What a gate finds in one result, and how its findings add up to a decision."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_mmeval.results.header import GateDecision
from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.record import ResultKey
from pytest_mmeval.results.result import Result

# What --stop-early decided, by the gate's name and the result.
Settled = Mapping[tuple[str, ResultKey], bool]


CUT_SHORT = "the run was cut short, so it passes no gate"
RERUN = "skipped: --lf left out part of its scope"
_STILL_FAILED = "It failed last time, and --lf reran too little to judge it again. Use --resume or --reuse=last."


@dataclass(frozen=True)
class Finding:
    """A decision on one result; `passed` is None if the gate was skipped there."""

    passed: bool | None
    message: str
    figures: dict[str, Any] = field(default_factory=dict)


def conclude(name: str, findings: Iterable[tuple[ResultPlan | None, Finding]]) -> GateDecision:
    """A gate fails if it fails on any result, and passes only if it passes on all."""
    findings = list(findings)
    decisions = {finding.passed for _, finding in findings}
    return {
        "name": name,
        "passed": False if False in decisions else None if None in decisions else True,
        "message": "\n".join(f"{plan.title}: {each.message}" if plan else each.message for plan, each in findings),
        "results": [
            {
                "suite": plan.suite,
                "split": plan.split,
                "mode": plan.mode,
                "passed": each.passed,
                **({"in_words": each.message.rstrip(".")} if each.passed is False else {}),
                **each.figures,
            }
            for plan, each in findings
            if plan
        ],
    }


def is_inconclusive(decision: GateDecision) -> bool:
    """Whether it passed only because the test could not tell a large drop from noise."""
    return bool(decision["passed"]) and any(each.get("inconclusive") for each in decision.get("results", ()))


def still_failed(decision: GateDecision) -> GateDecision:
    """For a gate that failed in the run which --lf repeats: only a new verdict lifts that."""
    if decision["passed"] is None and RERUN in decision["message"]:
        return {**decision, "passed": False, "message": _STILL_FAILED}
    return decision


def wrong_subject(part: Result) -> Finding | None:
    """A failure, if the scores are not of the data or the model that the gate is meant for."""
    plan = part.plan
    if plan.data_is_sample and not plan.data_chosen:
        return Finding(
            False,
            "this is the bundled sample, not the benchmark. "
            "Pass --data=hub or --data=PATH, or --data=bundled if you mean it.",
        )
    if plan.must_ask and plan.must_ask not in part.models:
        return Finding(
            False,
            f"--model={plan.must_ask} was never asked, as these scores are those of {plan.model}. "
            "Rename that fixture or move it away from the benchmark, or leave out --model to gate on it.",
        )
    if plan.unasked_judge:
        return Finding(
            False,
            f"--judge={plan.unasked_judge} was never asked, as the judge was {plan.judge}. "
            "Rename that fixture or move it away from the benchmark, or leave out --judge to gate on it.",
        )
    return None
