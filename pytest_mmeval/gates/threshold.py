"""Decides threshold gates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pytest_mmeval.metric import Metric
from pytest_mmeval.runs.header import GateDecision
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.record import tags_match
from pytest_mmeval.runs.repeats import NoTruthValue
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import count, known

from .checks import NO_BASELINE, NO_REPEATS, wrong_limit
from .evidence import Decided, Evidence, Finding, as_seen, conclude, no_figure, without_result, wrong_subject
from .figures import as_gated, causes, figure_of, shown, statistic
from .parts import each_part, in_parts, unknown_part, without_parts
from .references import is_same_figure, results_referred_to
from .regression import Counterpart, Regression, earlier_values
from .relative import against_baseline, against_reference
from .syntax import EACH, Gate, axes_of

_COMPARISONS = {">=": "at least", ">": "over", "<=": "at most", "<": "under"}
_NOT_SELECTED = "none of its samples was selected"


def decide_threshold(gate: Gate, run: Run, decided: Decided, regression: Regression | None) -> GateDecision:
    parts = [part for part in run.parts if gate.covers(part.plan)]
    if not parts and gate.configured:
        return without_result(gate.name, None, f"skipped: {_NOT_SELECTED}")
    if not parts:
        return without_result(gate.name, False, _NOT_SELECTED)
    findings = [(part, gate.metric, each) for part in parts for each in _findings(gate, run, part, decided, regression)]
    if not findings:
        return without_result(gate.name, False, "it compares a figure with nothing but itself")
    decision = conclude(gate.name, run, findings)
    if left_out := _results_left_out(gate, run, parts):
        decision["message"] += f"\nnot selected, and so not judged: {'; '.join(left_out)}"
    return decision


def _results_left_out(gate: Gate, run: Run, parts: Sequence[Result]) -> list[str]:
    """For a gate with `*` for an axis: the results of its suite that -k or the like left out whole."""
    axes = {name for part in parts for name in axes_of(part.plan)}
    sides = [gate, gate.reference] if gate.reference else [gate]
    if not any(side.tags.get(name) == EACH for side in sides for name in axes):
        return []
    ran = {part.plan.key for part in run.parts}
    collected = run.header["collection"]["results"]
    plans = [ResultPlan(suite, split, mode) for suite, split, mode in collected if suite == gate.suite]
    return [plan.title for plan in plans if plan.key not in ran]


def _findings(gate: Gate, run: Run, part: Result, decided: Decided, regression: Regression | None) -> Iterator[Finding]:
    """One for each slice that the gate stands for, against each result that its limit refers to."""
    plan = part.plan
    others: Sequence[Result | None] = [None]
    if gate.reference:
        plans = results_referred_to(gate, plan, [each.plan for each in run.parts])
        if not plans:
            yield Finding(False, f"this run has no result for {gate.reference.name}")
        others = [run.part(other.key) for other in plans if not is_same_figure(gate, plan, other)]
    for sliced in _slices(gate, part):
        for other in others:
            try:
                finding = _find(sliced, run, part, decided, regression, other)
            except NoTruthValue as problem:
                finding = Finding(False, f"every(…) and any(…) need to know whether a repeat is right, and {problem}")
            for tag in gate.part_filters(plan).keys() - sliced.tags.keys():
                finding = _with_reason(finding, f" (the whole is judged too, as some {tag}s were never expected)")
            if finding.passed is False and finding.figures and EACH in gate.tags.values():
                finding = replace(finding, message=f"{finding.message}: fails")
            yield finding


def _with_reason(finding: Finding, reason: str) -> Finding:
    figures = dict(finding.figures)
    if "in_words" in figures:
        figures["in_words"] += reason
    return replace(finding, message=finding.message + reason, figures=figures)


def _slices(gate: Gate, part: Result) -> list[Gate]:
    """A `*` stands for the slices that were to run. If there are none, the gate is left as it is, and has no sample."""
    plan = part.plan
    planned = [
        *(record.tags for record in part.records),
        *plan.skipped.values(),
        *(plan.left_out if plan.rerun else ()),
    ]
    # Samples with equal tags mostly share one dictionary.
    distinct = {id(tags): tags for tags in planned}.values()
    found = [
        of_part
        for each in gate.each_slice(plan)
        if any(tags_match(tags, without_parts(each, plan).tags) for tags in distinct)
        for of_part in each_part(each, part)
    ]
    return found or [gate.within(plan)]


def _find(
    gate: Gate, run: Run, part: Result, decided: Decided, regression: Regression | None, other: Result | None
) -> Finding:
    """`other` is the result that the gate's limit refers to, if it does."""
    if part.plan.rerun and gate.is_narrowed(part.plan):
        return decided.of_rerun(gate.name)
    parts, chosen = gate.part_filters(part.plan), without_parts(gate, part.plan).tags
    if not any(record.has_tags(chosen) for record in part.records):
        was_skipped = any(tags_match(tags, chosen) for tags in part.plan.skipped.values())
        if gate.configured and gate.is_narrowed(part.plan) and not was_skipped:
            return Finding(None, f"skipped: {_NOT_SELECTED}")
        return Finding(False, "none of its samples ran")
    if problem := wrong_subject(part):
        return problem
    if mistake := unknown_part(part, parts, chosen):
        return Finding(False, mistake)
    whole, part = part, in_parts(part, parts)
    evidence = Evidence.of(part, gate.metric, gate.tags, gate.wants_more, for_quantile=gate.quantile is not None)
    if evidence is None:
        return Finding(False, f"no sample recorded {gate.metric!r}. {known(gate.metric, part.metrics)}")
    if gate.over_repeats:
        if run.spec.repeats < 2:
            return Finding(False, NO_REPEATS)
        part, doubts = as_gated(gate, part, run.spec.repeats), evidence.doubts
        evidence = Evidence.of(part, gate.metric, gate.tags, gate.wants_more)
        assert evidence
        evidence = replace(evidence, doubts=doubts)
    if mistake := evidence.problem or wrong_limit(gate, as_seen(evidence)):
        return Finding(False, mistake, {"causes": causes(gate, part, None)} if evidence.counted_at_worst else {})
    if other:
        if other.plan.rerun:
            return decided.of_rerun(gate.name)
        finding = against_reference(gate, run, part, evidence, other)
        return replace(_in_full(gate, part, evidence, finding, None, None), doubts=[*evidence.doubts, *finding.doubts])
    if gate.times_baseline is None:
        finding = _against_number(gate, part, evidence)
        return _in_full(gate, part, evidence, finding, decided.early.get((gate.name, part.plan.key)), None)
    counterpart = regression.counterpart(run.spec, whole, gate.metric) if regression else NO_BASELINE
    if isinstance(counterpart, str):
        return Finding(False, counterpart)
    counterpart = replace(counterpart, part=in_parts(counterpart.part, parts))
    if gate.over_repeats and regression:
        if (before := regression.baseline.spec.repeats) != run.spec.repeats:
            return Finding(False, f"not comparable: the baseline had --repeats={before}")
        counterpart = replace(counterpart, part=as_gated(gate, counterpart.part, before))
    return _in_full(gate, part, evidence, against_baseline(gate, part, evidence, counterpart.part), None, counterpart)


def _in_full(
    gate: Gate, part: Result, evidence: Evidence, finding: Finding, early: bool | None, counterpart: Counterpart | None
) -> Finding:
    """With all that a reader must know of its evidence."""
    message = finding.message + "".join(f", {tag}={value}" for tag, value in gate.tags.items())
    if not finding.figures:
        return replace(finding, message=message)
    if gate.is_narrowed(part.plan):
        message += f", as selected from the set's {part.plan.data_size:,}"
    if evidence.left_out:
        message += f" ({evidence.left_out})"
    message += evidence.proviso
    if early is not None:
        message += "; settled early for the full set"
    passed = finding.passed if early is None else early
    figures = {"metric": gate.metric, **finding.figures}
    if gate.tags:
        figures["tags"] = dict(gate.tags)
    figures["in_words"] = _in_words(gate, evidence.metric, figures) + evidence.proviso
    if not passed:
        figures.setdefault("causes", causes(gate, part, counterpart.part if counterpart else None))
        # The page shows these as the scores of whole samples.
        if counterpart and not gate.part_filters(part.plan):
            figures["was"] = earlier_values(part, counterpart.part, gate.metric, figures["causes"])
    return Finding(passed, message, figures, [*evidence.doubts, *(counterpart.doubts if counterpart else ())])


def _in_words(gate: Gate, metric: Metric, figures: Mapping[str, Any]) -> str:
    value, limit = figures["mean"], figures.get("limit", gate.threshold)
    where = "".join(f" for {tag}={each}" for tag, each in gate.tags.items())
    was = f" (it was {metric.show(figures['before'])})" if "before" in figures else ""
    if "reference" in figures:
        was = f" ({figures['reference']})"
    return (
        f"{statistic(gate)}{where} is {shown(metric, value, limit)}{was}, "
        f"and must be {_COMPARISONS[gate.comparison]} {shown(metric, limit, value)}"
    )


def _against_number(gate: Gate, part: Result, evidence: Evidence) -> Finding:
    if (figure := figure_of(gate, part, evidence.items)) is None:
        return Finding(False, no_figure(part, gate.metric, evidence.values, "on these samples"))
    message = f"{statistic(gate)} {shown(evidence.metric, figure['mean'], gate.threshold)}"
    passed = gate.holds(figure["mean"], gate.threshold)
    return Finding(passed, f"{message} over {count(figure['n'], 'sample')}", dict(figure))
