"""Limits that rest on another figure: the baseline's, or one of the same run."""

from collections.abc import Sequence
from typing import Any

from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.result import Result, Value
from pytest_mmeval.runs.run import Run
from pytest_mmeval.stats.intervals import Estimate
from pytest_mmeval.text import count

from .evidence import Evidence, Finding, doubts_on, no_figure, wrong_subject
from .figures import as_gated, causes, figure_of, shown, statistic
from .parts import in_parts, unknown_part
from .regression import LEAST_OVERLAP, too_little_overlap
from .syntax import Gate


def against_baseline(gate: Gate, part: Result, evidence: Evidence, before: Result) -> Finding:
    """A plain cap: the two observed figures on the samples that both runs have."""
    figures = _on_shared_samples(gate, part, evidence, gate, before, "the baseline")
    if isinstance(figures, str):
        return Finding(False, figures)
    old, new = figures
    metric, limit = evidence.metric, _limit(gate, old)
    message = (
        f"{statistic(gate)} {metric.show(old['mean'])} → {shown(metric, new['mean'], limit)}, where the limit is "
        f"{shown(metric, limit, new['mean'])}, over {count(new['n'], 'sample')} in both runs"
    )
    if lacking := len(evidence.values) - new["n"]:
        message += f" and without {lacking:,} that the baseline lacks"
    return Finding(gate.holds(new["mean"], limit), message, {**new, "before": old["mean"], "limit": limit})


def against_reference(gate: Gate, run: Run, part: Result, evidence: Evidence, other: Result) -> Finding:
    """The other result's errors are left out, since to count them at the worst would loosen the limit."""
    assert gate.reference
    reference = gate.reference.within(other.plan)
    title = _title(reference, other.plan, part.plan)
    # Two slices of one result, or two sets, have different samples on purpose.
    is_paired = other.plan.key[:2] == part.plan.key[:2] and reference.tags in ({}, gate.tags)
    if other.plan.key == part.plan.key and reference.tags != gate.tags:
        is_paired = False
    parts = reference.part_filters(other.plan)
    # On the same samples, a field is set against the same field.
    if is_paired and reference.metric == gate.metric:
        parts = gate.part_filters(part.plan)
    if problem_with_part := unknown_part(other, reference.part_filters(other.plan), {}):
        return Finding(False, f"{title}: {problem_with_part}")
    other = as_gated(reference, in_parts(other, parts), run.spec.repeats)
    of_quantile = reference.quantile is not None
    theirs = Evidence.of(other, reference.metric, reference.tags, reference.wants_more, for_quantile=of_quantile)
    if theirs is None or not theirs.scored:
        return Finding(False, f"there is no figure for {title}")
    if problem := wrong_subject(other):
        return Finding(False, f"{title}: {problem.message}")
    if is_paired:
        figures = _on_shared_samples(gate, part, evidence, reference, other, title)
    else:
        figures = _on_own_samples(gate, part, evidence, reference, other, title)
    if isinstance(figures, str):
        return Finding(False, figures)
    old, new = figures
    metric, limit = evidence.metric, _limit(gate, old)
    beside = f"{title} is {theirs.metric.show(old['mean'])}"
    message = (
        f"{statistic(gate)} {shown(metric, new['mean'], limit)}, where {beside} and the limit "
        f"{shown(metric, limit, new['mean'])}, over {count(new['n'], 'sample')}{' in both' if is_paired else ''}"
    )
    found: dict[str, Any] = {**new, "limit": limit, "reference": beside}
    passed = gate.holds(new["mean"], limit)
    if not passed:
        found["causes"] = causes(gate, part, other) if is_paired and reference.metric == gate.metric else []
    doubts = [] if other.plan.key == part.plan.key else doubts_on(run, other, reference.metric)
    return Finding(
        passed, message, found, [(kind, f"in {title}, {cause}") for kind, cause in (*doubts, *theirs.doubts)]
    )


def _title(reference: Gate, other: ResultPlan, own: ResultPlan) -> str:
    """Names the other figure by what tells it from our own."""
    where = [f"{name}={value}" for name, value in other.all_axes.items() if own.all_axes.get(name) != value]
    if (other.suite, other.split, other.own_mode) != (own.suite, own.split, own.own_mode):
        where = [other.title]
    where += [f"{tag}={value}" for tag, value in reference.tags.items()]
    return f"{statistic(reference)} for {', '.join(where) or 'all samples'}"


def _on_shared_samples(
    gate: Gate, part: Result, evidence: Evidence, reference: Gate, other: Result, title: str
) -> tuple[Estimate, Estimate] | str:
    """The other figure and our own, or else why there are none."""
    theirs = _items(reference, other)
    ours = {id for id, _ in evidence.items}
    shared = ours & {id for id, _ in theirs}
    if len(shared) < LEAST_OVERLAP * len(ours):
        return too_little_overlap(len(shared), len(ours), f"this and in {title}" if gate.reference else "both runs")
    # A baseline file has no clusters, and only the other figure's value is used.
    sides = ((title, reference, other if gate.reference else part, theirs), ("this run", gate, part, evidence.items))
    figures = []
    for where, subject, result, items in sides:
        of_shared: list[tuple[str, Value]] = [(id, value) for id, value in items if id in shared]
        figure = figure_of(subject, result, of_shared)
        if figure is None:
            values = (result.find(subject.metric) or evidence.metric).estimator.by_sample(of_shared)
            return no_figure(result, subject.metric, values, f"in {where}, on the samples that both have")
        figures.append(figure)
    return figures[0], figures[1]


def _on_own_samples(
    gate: Gate, part: Result, evidence: Evidence, reference: Gate, other: Result, title: str
) -> tuple[Estimate, Estimate] | str:
    ids = {record.id for record in other.records if record.has_tags(reference.tags)}
    theirs = [(id, value) for id, value in _items(reference, other) if id in ids]
    if len({id for id, _ in theirs}) < LEAST_OVERLAP * len(ids):
        return f"most samples of {title} have no score"
    old, new = figure_of(reference, other, theirs), figure_of(gate, part, evidence.items)
    if old is None or new is None:
        return f"{title if old is None else statistic(gate)} is undefined on these samples"
    return old, new


def _items(gate: Gate, part: Result) -> Sequence[tuple[str, Value]]:
    return part.gated_items(gate.metric) if gate.quantile is None else part.own_items(gate.metric)


def _limit(gate: Gate, other: Estimate) -> float:
    assert gate.factor is not None
    limit: float = gate.factor * other["mean"] + gate.threshold
    return limit
