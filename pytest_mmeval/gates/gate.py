"""Threshold gates: their syntax, and the mistakes that can be found before any call."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from pytest_mmeval.errors import SetupError
from pytest_mmeval.metric import USAGE_METRICS
from pytest_mmeval.results.plan import Plan, ResultPlan
from pytest_mmeval.results.record import tags_match
from pytest_mmeval.text import known

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_GATE = re.compile(
    r"(?P<suite>[A-Za-z][\w-]*)\.(?P<metric>[^\s\[\]<>=!]+)\s*(?P<filters>\[.*\])?\s*(?P<comparison>[<>]=?)(?P<limit>[^<>]+)"
)
_QUANTILE = re.compile(
    r"(?:p(?P<percent>100|\d{1,2}(?:\.\d+)?)|(?P<word>median|min|max))\s*\(\s*(?P<inner>.*?)\s*\)(?P<rest>\s*(?:\[.*\])?\s*[<>][^<>]*)"
)
_QUANTILE_WORDS = {"min": 0, "median": 50, "max": 100}
# Without its spaces: a number, or `baseline` with an optional factor and an optional margin.
_LIMIT = re.compile(
    rf"(?:(?:(?P<before>{_NUMBER})\*)?(?P<baseline>baseline)(?(before)|(?:\*(?P<after>{_NUMBER}))?))?"
    rf"(?:(?P<number>(?(baseline)[-+]|[-+]?){_NUMBER})(?P<percent>%)?)?"
)
_FILTER = re.compile(
    r"""[\[,]\s*([\w .-]+?)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\],="'][^\],=]*?))\s*(?:\](?=\[|$)|(?=,))"""
)


@dataclass(frozen=True)
class Gate:
    name: str
    suite: str
    metric: str
    tags: Mapping[str, str]
    split: str | None
    mode: str | None
    comparison: str
    threshold: float
    # From the configuration file, where it stands for every run, and not from the command line.
    configured: bool = False
    # From 0 to 1, for a gate on a quantile and not on the metric's own figure.
    quantile: float | None = None
    # For a gate that names the baseline: the limit is this times the baseline's figure, plus the threshold.
    times_baseline: float | None = None
    in_percent: bool = False

    @classmethod
    def parse(cls, text: str, *, configured: bool = False) -> "Gate":
        name = text.strip()
        outer = _QUANTILE.fullmatch(name)
        parts = _GATE.fullmatch(outer["inner"] + outer["rest"] if outer else name)
        written = parts["filters"] or "" if parts else ""
        found = list(_FILTER.finditer(written))
        filters = {each[1]: next(filter(None, each.groups()[1:]), "") for each in found}
        limit = parts and _LIMIT.fullmatch(re.sub(r"\s*([-+*%])\s*", r"\1", parts["limit"].strip()))
        if not parts or not limit or "".join(each[0] for each in found) != written or len(filters) < len(found):
            raise SetupError(
                f"cannot read the gate {text!r}. Write it, in quotes, as 'mmau.accuracy >= 0.6', "
                "'mmau.accuracy[category=speech] >= 0.5', 'p95(mmau.latency) <= 2' or 'asr.wer <= baseline + 0.01'."
            )
        split, mode = filters.pop("split", None), filters.pop("mode", None)
        return cls(
            name,
            parts["suite"],
            parts["metric"],
            filters,
            split and split.replace("-", "_"),
            mode,
            parts["comparison"],
            float(limit["number"] or 0) / (100 if limit["percent"] else 1),
            configured,
            float(outer["percent"] or _QUANTILE_WORDS[outer["word"]]) / 100 if outer else None,
            float(limit["before"] or limit["after"] or 1) if limit["baseline"] else None,
            bool(limit["percent"]),
        )

    @property
    def wants_more(self) -> bool:
        return self.comparison.startswith(">")

    def holds(self, value: float, limit: float) -> bool:
        if math.isclose(value, limit, rel_tol=1e-12, abs_tol=1e-12):
            return self.comparison.endswith("=")
        return (value > limit) == self.wants_more

    def covers(self, result: ResultPlan) -> bool:
        splits = [name.replace("-", "_") for name in (result.split, *result.split_aliases)]
        modes = (result.mode, result.former_mode, result.mode.partition(" ")[0])
        agrees = all(self.tags.get(name, value) == value for name, value in result.parameters.items())
        return result.suite == self.suite and self.split in (None, *splits) and self.mode in (None, *modes) and agrees

    def within(self, result: ResultPlan) -> "Gate":
        """For a result that it covers. A filter on a test's parameter chose that result, and is no slice of it."""
        return replace(self, tags={name: value for name, value in self.tags.items() if name not in result.parameters})

    def is_narrowed(self, result: ResultPlan) -> bool:
        """Whether the selection left out part of what this gate is about."""
        return any(tags_match(tags, self.within(result).tags) for tags in result.left_out)


def check_gate(gate: Gate, plan: Plan, exists_elsewhere: Callable[[str], bool]) -> None:
    """Raise SetupError for a gate that could never pass. `exists_elsewhere` knows uncollected suites."""
    if problem := _problem(gate, plan, exists_elsewhere):
        raise SetupError(f"the gate {gate.name!r} {problem}")


def _problem(gate: Gate, plan: Plan, exists_elsewhere: Callable[[str], bool]) -> str | None:
    suite = plan.suites.get(gate.suite)
    if suite is None:
        if gate.configured and exists_elsewhere(gate.suite):
            return None
        return f"names the suite {gate.suite!r}, which this run does not have. {known(gate.suite, plan.suites)}"
    if suite["metrics"] and gate.metric not in (metrics := [*suite["metrics"], *USAGE_METRICS]):
        return f"names an unknown metric. {known(gate.metric, dict.fromkeys(metrics))}"
    if gate.split and gate.split not in (splits := [name.replace("-", "_") for name in suite["splits"]]):
        return f"names an unknown split. {known(gate.split, splits)}"
    results = [each for each in plan.results if each.suite == gate.suite]
    if gate.configured and not results:
        # The test's parameters are known only where it runs, and a mistake shows then.
        return None
    modes = dict.fromkeys([*suite["modes"], *(each.mode for each in results)])
    if gate.mode and gate.mode not in modes and not any(map(gate.covers, results)):
        return f"names an unknown mode. {known(gate.mode, modes)}"
    covered = [result for result in results if gate.covers(result)]
    parameters = dict.fromkeys(name for result in results for name in result.parameters)
    for tag, value in gate.tags.items():
        if tag in parameters:
            if value not in (values := dict.fromkeys(r.parameters[tag] for r in results if tag in r.parameters)):
                return f"names a value that the parameter {tag} does not have here: {value}. {known(value, values)}"
            continue
        if tag not in suite["tags"]:
            return f"names an unknown slice {tag!r}. {known(tag, [*suite['tags'], *parameters, 'split', 'mode'])}"
        values = dict.fromkeys(each for result in covered for each in result.tags.get(tag, ()))
        if covered and value not in values:
            return f"names a slice that the data does not have: {tag}={value}. {known(value, values)}"
    slices = {at: gate.within(result).tags for at, result in enumerate(plan.results) if gate.covers(result)}
    is_selected = any(item.result in slices and tags_match(item.tags, slices[item.result]) for item in plan.items)
    # A shard's own part may well lack a slice.
    has_samples = covered and (plan.selection_digest or is_selected)
    if not has_samples and not gate.configured and not plan.rerun:
        return "has nothing to judge: none of its samples is selected. Check -m and -k."
    return None
