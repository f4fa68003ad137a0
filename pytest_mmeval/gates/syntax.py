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
        of_quantile = _QUANTILE.fullmatch(name)
        parts = _GATE.fullmatch(of_quantile["inner"] + of_quantile["rest"] if of_quantile else name)
        if parts is None:
            raise _unreadable(text)
        filters = _read_filters(parts["filters"] or "")
        limit = _LIMIT.fullmatch(re.sub(r"\s*([-+*%])\s*", r"\1", parts["limit"].strip()))
        if filters is None or limit is None:
            raise _unreadable(text)
        split, mode = filters.pop("split", None), filters.pop("mode", None)
        quantile = None
        if of_quantile:
            quantile = float(of_quantile["percent"] or _QUANTILE_WORDS[of_quantile["word"]]) / 100
        return cls(
            name=name,
            suite=parts["suite"],
            metric=parts["metric"],
            tags=filters,
            split=split and split.replace("-", "_"),
            mode=mode,
            comparison=parts["comparison"],
            threshold=float(limit["number"] or 0) / (100 if limit["percent"] else 1),
            configured=configured,
            quantile=quantile,
            times_baseline=float(limit["before"] or limit["after"] or 1) if limit["baseline"] else None,
            in_percent=bool(limit["percent"]),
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


def _read_filters(written: str) -> dict[str, str] | None:
    """From text such as `[a=1, b="x y"]`. None unless all of it is filters, each with a name of its own."""
    found = list(_FILTER.finditer(written))
    filters = {}
    for each in found:
        name, in_double_quotes, in_single_quotes, bare = each.groups()
        filters[name] = in_double_quotes or in_single_quotes or bare or ""
    if "".join(each.group() for each in found) != written or len(filters) < len(found):
        return None
    return filters


def _unreadable(text: str) -> SetupError:
    return SetupError(
        f"cannot read the gate {text!r}. Write it, in quotes, as 'mmau.accuracy >= 0.6', "
        "'mmau.accuracy[category=speech] >= 0.5', 'p95(mmau.latency) <= 2' or 'asr.wer <= baseline + 0.01'."
    )


def _axes(result: ResultPlan) -> dict[str, str]:
    """A tag hides an axis of the same name."""
    return {name: value for name, value in result.axes.items() if name not in result.tags}


def distinct_gates(gates: Iterable[Gate]) -> list[Gate]:
    """Each once. A typed gate is never skipped, so it outranks the same one from the configuration file."""
    configured_first = sorted(gates, key=lambda gate: not gate.configured)
    by_name = {gate.name: gate for gate in configured_first}
    return list(by_name.values())
