"""Threshold gates: their syntax, and what they cover."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from pytest_mmeval.errors import SetupError
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.record import tags_match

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
        modes = (result.mode, result.own_mode)
        agrees = all(self.tags.get(name, value) == value for name, value in _axes(result).items())
        return result.suite == self.suite and self.split in (None, *splits) and self.mode in (None, *modes) and agrees

    def within(self, result: ResultPlan) -> "Gate":
        """For a result that it covers. A filter on an axis chose that result, and is no slice of it."""
        return replace(self, tags={name: value for name, value in self.tags.items() if name not in _axes(result)})

    def is_narrowed(self, result: ResultPlan) -> bool:
        """Whether the selection left out part of what this gate is about."""
        return any(tags_match(tags, self.within(result).tags) for tags in result.left_out)


def _axes(result: ResultPlan) -> dict[str, str]:
    """A tag hides an axis of the same name."""
    return {name: value for name, value in result.axes.items() if name not in result.tags}


def distinct_gates(gates: Iterable[Gate]) -> list[Gate]:
    """Each once. A typed gate is never skipped, so it outranks the same one from the configuration file."""
    return list({gate.name: gate for gate in sorted(gates, key=lambda gate: not gate.configured)}.values())
