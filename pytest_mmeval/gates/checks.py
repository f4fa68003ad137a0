"""Mistakes in gates: unknown names, and limits that cannot fail or are in the wrong units.

Most are found before any call. A limit is checked again when the run ends, as only then is every range known.
"""

import math
from collections.abc import Callable, Mapping, Sequence

from pytest_mmeval.errors import SetupError
from pytest_mmeval.metric import USAGE_METRICS, Metric
from pytest_mmeval.metrics.kinds import PARTED_KINDS, possible_ranges
from pytest_mmeval.metrics.measures import PooledMetric
from pytest_mmeval.runs.plan import Plan, SuiteOutline
from pytest_mmeval.runs.record import tags_match
from pytest_mmeval.stats.pooled import Ratio
from pytest_mmeval.text import known, listing

from .references import is_same_figure, results_referred_to
from .syntax import EACH, Gate, axes_of

NO_BASELINE = "there is no baseline. Pass --against=RUN, or --no-gates to make a first one."
NO_REPEATS = "every(…) and any(…) are about repeats. Pass --repeats=4, say."


def check_gate(gate: Gate, plan: Plan, exists_elsewhere: Callable[[str], bool], *, may_compare: bool) -> None:
    """Raise SetupError for a gate that could never pass, or never fail. `exists_elsewhere` knows uncollected suites."""
    if problem := _wrong_name(gate, plan, exists_elsewhere):
        raise SetupError(f"the gate {gate.name!r} {problem}")
    if not has_samples(gate, plan):
        if gate.configured:
            return
        raise SetupError(
            f"the gate {gate.name!r} has nothing to judge: none of its samples is selected. Check -m and -k."
        )
    if gate.over_repeats and plan.items and not any(item.repeat for item in plan.items) and not plan.rerun:
        raise SetupError(f"the gate {gate.name!r}: {NO_REPEATS}")
    if problem := _wrong_reference(gate, plan):
        raise SetupError(f"the gate {gate.name!r} {problem}")
    problems = [wrong_limit(gate, metric, has_run=False) for metric in _ranges(gate.metric, plan.suites[gate.suite])]
    if problems and all(problems):
        raise SetupError(f"the gate {gate.name!r}: {problems[0]}")
    if gate.times_baseline is not None and not may_compare:
        raise SetupError(f"the gate {gate.name!r} names the baseline, but {NO_BASELINE}")


def _wrong_reference(gate: Gate, plan: Plan) -> str | None:
    reference = gate.reference
    if reference is None:
        return None
    if problem := _wrong_name(reference, plan, lambda suite: False):
        return problem
    pairs = [(own, results_referred_to(gate, own, plan.results)) for own in plan.results if gate.covers(own)]
    if not has_samples(reference, plan) or not all(others for _, others in pairs):
        return f"has nothing to compare with: no sample of {reference.name} is selected. Check -m and -k."
    if any(EACH in reference.within(other).tags.values() for _, others in pairs for other in others):
        return "has * for a slice in its limit. Name one slice there, or none."
    if all(is_same_figure(gate, own, other) for own, others in pairs for other in others):
        return "compares a figure with itself. Name the other one, as in [model=NAME]."
    return None


def check_max_drop(max_drop: float, plan: Plan) -> None:
    for result in plan.results:
        for name in result.headline:
            problems = [wrong_max_drop(name, metric, max_drop) for metric in _ranges(name, plan.suites[result.suite])]
            if problems and all(problems):
                raise SetupError(problems[0])


def _ranges(name: str, suite: SuiteOutline) -> list[Metric]:
    """Each thing that the name may prove to mean. A limit is refused now only if it is wrong for all of them.

    Without declared metrics, a body may record anything under any name. Its limits are checked when the run ends.
    """
    if not suite.metrics:
        return []
    if name in USAGE_METRICS and name not in suite.metrics:
        return [USAGE_METRICS[name]]
    return possible_ranges(name, suite.metrics)


def has_samples(gate: Gate, plan: Plan) -> bool:
    slices = {at: gate.named_slice(result) for at, result in enumerate(plan.results) if gate.covers(result)}
    # A shard's own part may well lack a slice, and so may what --lf reruns.
    if slices and (plan.selection_digest or plan.rerun):
        return True
    return any(item.result in slices and tags_match(item.tags, slices[item.result]) for item in plan.items)


def skip_of(suite: str, collected: Sequence[str], skipped: Mapping[str, str]) -> str | None:
    """Why the file that declares this suite, or may declare it, was skipped."""
    return skipped.get(suite) or (None if suite in collected else skipped.get("*"))


def _wrong_name(gate: Gate, plan: Plan, exists_elsewhere: Callable[[str], bool]) -> str | None:
    suite = plan.suites.get(gate.suite)
    if reason := skip_of(gate.suite, list(plan.suites), plan.skipped_suites):
        return f"cannot be judged, as a test file was skipped: {reason}"
    if suite is None:
        if gate.configured and exists_elsewhere(gate.suite):
            return None
        return f"names the suite {gate.suite!r}, which this run does not have. {known(gate.suite, plan.suites)}"
    if suite.metrics and not _ranges(gate.metric, suite):
        return f"names an unknown metric. {known(gate.metric, suite.metrics | USAGE_METRICS)}"
    splits = [name.replace("-", "_") for name in suite.splits]
    if gate.split and gate.split not in splits:
        return f"names an unknown split. {known(gate.split, splits)}"
    results = [each for each in plan.results if each.suite == gate.suite]
    if gate.configured and not results:
        # The suite is not selected, so its parameters are unknown. A mistake will show in a run that selects it.
        return None
    modes = dict.fromkeys([*suite.modes, *(each.mode for each in results)])
    if gate.mode and gate.mode not in modes and not any(map(gate.covers, results)):
        return f"names an unknown mode. {known(gate.mode, modes)}"
    covered = [result for result in results if gate.covers(result)]
    parameters = dict.fromkeys(name for result in results for name in axes_of(result))
    if gate.tags.get("degrade") == EACH and "degrade" in parameters and not any(each.is_degraded for each in results):
        return f"is about each condition, and {gate.suite} runs in none. Check --degrade, -m and -k."
    for tag, value in gate.tags.items():
        if value == EACH and (tag in parameters or tag in suite.tags):
            continue
        if tag in parameters:
            values = dict.fromkeys(name for result in results for name in axes_of(result).get(tag, ()))
            if value not in values:
                return f"names a value that the parameter {tag} does not have here: {value}. {known(value, values)}"
            continue
        if tag in PARTED_KINDS and tag not in suite.tags:
            if gate.metric not in (metrics := PARTED_KINDS[tag].standard_metrics):
                return f"names the slice {tag!r}, which only these metrics have: {listing(metrics)}."
            continue
        if tag not in suite.tags:
            return f"names an unknown slice {tag!r}. {known(tag, [*suite.tags, *parameters, 'split', 'mode'])}"
        values = dict.fromkeys(each for result in covered for each in result.tags.get(tag, ()))
        if covered and value not in values:
            return f"names a slice that the data does not have: {tag}={value}. {known(value, values)}"
    return None


def wrong_limit(gate: Gate, metric: Metric, *, has_run: bool = True) -> str | None:
    """Why a gate's number cannot be meant. Until it `has_run`, an unbounded metric may yet prove to be a rate."""
    name, number = gate.metric, gate.threshold
    if gate.over_repeats:
        name, metric = f"{gate.over_repeats}({name})", Metric()
    may_be_rate = metric.high is None and name not in USAGE_METRICS and not has_run
    if gate.in_percent and not _takes_percent(metric) and not may_be_rate:
        return f"% is for shares, and {name} is not known to be one. {_without_percent(gate, metric)}"
    if gate.factor:
        if gate.in_percent and abs(number) < 1:
            return None
        return _wrong_margin(name, metric, -number if gate.wants_more else number, "{:g}%")
    if metric.is_share and not gate.in_percent and _lacks_percent_sign(gate, metric):
        return f"{name} is a share, so {number:g} means {100 * number:g}%. Did you mean {number:g}%?"
    if metric.high == 100 and gate.wants_more and 0 < number < 1:
        return f"{name} runs to 100, so {number:g} is next to nothing. Did you mean {100 * number:g}?"
    low = -math.inf if metric.low is None else metric.low
    high = math.inf if metric.high is None else metric.high
    if gate.holds(low, number) and gate.holds(high, number):
        return f"it cannot fail, as {name} runs from {low:g} to {high:g}. Give a limit within that range."
    return None


def _lacks_percent_sign(gate: Gate, metric: Metric) -> bool:
    """For a share. A rate can pass 100%, but nobody means to cap one there, as `wer <= 1` would."""
    if gate.wants_more:
        return gate.threshold >= 2
    return gate.threshold > 1 or (gate.threshold == 1 and metric.high is None)


def wrong_max_drop(name: str, metric: Metric, max_drop: float) -> str | None:
    problem = _wrong_margin(name, metric, max_drop, f"--max-drop={max_drop / 100:g}")
    return f"--max-drop={max_drop:g}: {problem}" if problem else None


def _wrong_margin(name: str, metric: Metric, margin: float, spelling: str) -> str | None:
    if metric.is_share and abs(margin) >= 1:
        points = abs(margin)
        return (
            f"{name} is a share, so {points:g} means {100 * points:g} points. Did you mean {spelling.format(points)}?"
        )
    if metric.bounds and margin >= metric.bounds[1] - metric.bounds[0]:
        return f"it cannot fail, as {name} runs from {metric.low:g} to {metric.high:g}. Give a smaller margin."
    return None


def _takes_percent(metric: Metric) -> bool:
    is_ratio = isinstance(metric, PooledMetric) and isinstance(metric.pooled, Ratio)
    return metric.is_share or metric.high == 1 or (is_ratio and metric.share is None and metric.high is None)


def _without_percent(gate: Gate, metric: Metric) -> str:
    if gate.factor is not None:
        return "Give the margin in its own units, or as a factor: baseline * 1.1"
    if metric.bounds:
        low, high = metric.bounds
        return f"It runs from {low:g} to {high:g}, so write {low + gate.threshold * (high - low):g} without the sign."
    if gate.metric in USAGE_METRICS:
        return "Give the limit in its own units."
    return f'Give the limit in its own units, or declare it: metrics={{"{gate.metric}": Metric(…, share=True)}}'
