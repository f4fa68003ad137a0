"""The mistakes in gates that can be found before any call."""

from collections.abc import Callable

from pytest_mmeval.errors import SetupError
from pytest_mmeval.metric import USAGE_METRICS, Metric
from pytest_mmeval.metrics.kinds import possible_ranges
from pytest_mmeval.runs.plan import Plan, SuiteOutline
from pytest_mmeval.runs.record import tags_match
from pytest_mmeval.text import known

from .regression import skip_of
from .syntax import Gate
from .threshold import NO_BASELINE
from .units import wrong_limit, wrong_max_drop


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
    problems = [wrong_limit(gate, metric, has_run=False) for metric in _ranges(gate.metric, plan.suites[gate.suite])]
    if problems and all(problems):
        raise SetupError(f"the gate {gate.name!r}: {problems[0]}")
    if gate.times_baseline is not None and not may_compare:
        raise SetupError(f"the gate {gate.name!r} names the baseline, but {NO_BASELINE}")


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
    slices = {at: gate.within(result).tags for at, result in enumerate(plan.results) if gate.covers(result)}
    # A shard's own part may well lack a slice, and so may what --lf reruns.
    if slices and (plan.selection_digest or plan.rerun):
        return True
    return any(item.result in slices and tags_match(item.tags, slices[item.result]) for item in plan.items)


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
    if gate.split and gate.split not in (splits := [name.replace("-", "_") for name in suite.splits]):
        return f"names an unknown split. {known(gate.split, splits)}"
    results = [each for each in plan.results if each.suite == gate.suite]
    if gate.configured and not results:
        # The test's parameters are known only where it runs, and a mistake shows then.
        return None
    modes = dict.fromkeys([*suite.modes, *(each.mode for each in results)])
    if gate.mode and gate.mode not in modes and not any(map(gate.covers, results)):
        return f"names an unknown mode. {known(gate.mode, modes)}"
    covered = [result for result in results if gate.covers(result)]
    parameters = dict.fromkeys(name for result in results for name in result.axes if name not in suite.tags)
    for tag, value in gate.tags.items():
        if tag in parameters:
            if value not in (values := dict.fromkeys(r.axes[tag] for r in results if tag in r.axes)):
                return f"names a value that the parameter {tag} does not have here: {value}. {known(value, values)}"
            continue
        if tag not in suite.tags:
            return f"names an unknown slice {tag!r}. {known(tag, [*suite.tags, *parameters, 'split', 'mode'])}"
        values = dict.fromkeys(each for result in covered for each in result.tags.get(tag, ()))
        if covered and value not in values:
            return f"names a slice that the data does not have: {tag}={value}. {known(value, values)}"
    return None
