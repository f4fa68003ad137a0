"""What a gate finds in one result, and how its findings and the run's doubts add up to a decision."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_mmeval.doubts import DoubtKind, kind_named
from pytest_mmeval.runs.header import Doubt, GateDecision
from pytest_mmeval.runs.record import ResultKey
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run


@dataclass(frozen=True)
class Finding:
    """A decision on one result, before any doubt is weighed. `passed` is None if the gate was skipped there."""

    passed: bool | None
    message: str
    figures: dict[str, Any] = field(default_factory=dict)
    # What the gate itself found against its evidence.
    doubts: Sequence[tuple[DoubtKind, str]] = ()


@dataclass(frozen=True)
class Decided:
    """What is known of some gates beside this run's records."""

    # By --stop-early, for a gate's name and a result.
    early: Mapping[tuple[str, ResultKey], bool] = field(default_factory=dict)
    # The names of those that passed in the run which --lf repeats.
    passed_before: Collection[str] = ()

    def of_rerun(self, name: str) -> Finding:
        """The samples that --lf picks are no fair draw, so nothing is judged on them."""
        if name in self.passed_before:
            return Finding(None, "skipped: it passed in the run before, and --lf left out part of its scope")
        return Finding(
            False,
            "--lf reran too little to judge it, and the run before did not pass it. Use --resume or --reuse=last.",
        )


def without_result(name: str, passed: bool | None, message: str) -> GateDecision:
    return {"name": name, "passed": passed, "message": message, "results": []}


def conclude(name: str, run: Run, findings: Sequence[tuple[Result, str | None, Finding]]) -> GateDecision:
    """From each result, the metric that was judged in it, and the finding. One failure fails the gate.

    The doubts that the gate found are added to the run's.
    """
    lines, results = [], []
    for part, metric, finding in findings:
        passed, message, figures = finding.passed, finding.message, dict(finding.figures)
        if passed is False:
            figures.setdefault("in_words", message.rstrip("."))
        doubts = _doubts(run, part, metric, finding) if passed is not None or part.plan.rerun else []
        for kind, cause in doubts:
            if kind.name in run.header["accepted"]:
                message += f"\n  accepted with --accept={kind.name}: {cause}"
                continue
            message += f"\n  doubt ({kind.name}): {kind.explain(cause)}"
            if passed is not False:
                passed, figures["in_words"] = False, kind.explain(cause).rstrip(".")
            figures.pop("inconclusive", None)
        lines.append(f"{part.plan.title}: {message}")
        suite, split, mode = part.plan.key
        results.append({"suite": suite, "split": split, "mode": mode, "passed": passed, **figures})
    decisions = {result["passed"] for result in results}
    passed = False if False in decisions else True if True in decisions else None
    return {"name": name, "passed": passed, "message": "\n".join(lines), "results": results}


def _doubts(run: Run, part: Result, metric: str | None, finding: Finding) -> list[tuple[DoubtKind, str]]:
    """Those that touch this finding. One that another gate found is about that gate's metric or slice."""
    stored = [(kind_named(doubt["kind"]), doubt["message"]) for doubt in run.doubts_on(part) if "gate" not in doubt]
    is_timed = metric is not None and part.is_timed(metric)
    for kind, cause in finding.doubts:
        doubt = Doubt(kind=kind.name, message=cause, results=[list(part.plan.key)], gate=True)
        if doubt not in run.header["doubts"]:
            run.header["doubts"].append(doubt)
    return [*(each for each in stored if is_timed or not each[0].is_about_times), *finding.doubts]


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
