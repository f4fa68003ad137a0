"""Threshold gates: their syntax, and what they cover."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.degradations.conditions import Condition
from pytest_mmeval.runs.parts import part_tags
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.record import UNTAGGED, tags_match
from pytest_mmeval.runs.repeats import ANY, EVERY

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_GATE = re.compile(
    r"(?P<suite>[A-Za-z][\w-]*)\.(?P<metric>[^\s\[\]<>=!]+)\s*(?P<filters>\[.*\])?\s*(?P<comparison>[<>]=?)(?P<limit>[^<>]+)"
)
_QUANTILE = re.compile(
    r"(?:p(?P<percent>100|\d{1,2}(?:\.\d+)?)|(?P<word>median|min|max|every|any))\s*\(\s*(?P<inner>.*?)\s*\)(?P<rest>\s*(?:\[.*\])?\s*[<>][^<>]*)"
)
# Another figure of the run, within a limit.
_SUBJECT = r"[A-Za-z][\w-]*\.[A-Za-z_]\w*(?:[-./][A-Za-z_]\w*|@\w+)*\s*(?:\[.*\])?"
_REFERENCE = re.compile(
    rf"(?:p[\d.]+|median|min|max|every|any)\s*\(\s*{_SUBJECT}\s*\)(?:\s*\[.*\])?|(?!baseline-[\d.]){_SUBJECT}"
)
EACH = "*"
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
    # `every` or `any`, for a gate on the share of samples that are right in all their repeats, or in one.
    over_repeats: str | None = None
    # For a gate that names the baseline: the limit is this times the baseline's figure, plus the threshold.
    times_baseline: float | None = None
    in_percent: bool = False
    # For a gate that names another figure of the run, the limit is this times that figure, plus the threshold. Of the
    # `reference`, only what it covers counts.
    times_reference: float | None = None
    reference: "Gate | None" = None

    @classmethod
    def parse(cls, text: str, *, configured: bool = False) -> "Gate":
        name = text.strip()
        of_quantile = _QUANTILE.fullmatch(name)
        parts = _GATE.fullmatch(of_quantile["inner"] + of_quantile["rest"] if of_quantile else name)
        if parts is None:
            raise _unreadable(text)
        filters = _read_filters(parts["filters"] or "")
        written, reference = parts["limit"].strip(), None
        if found := _REFERENCE.search(written):
            reference = cls._parse_reference(found[0], parts["comparison"], text)
            # The rest has the same form as beside the baseline.
            written = written.replace(found[0], "baseline")
        limit = _LIMIT.fullmatch(re.sub(r"\s*([-+*%])\s*", r"\1", written))
        if filters is None or limit is None:
            raise _unreadable(text)
        factor = float(limit["before"] or limit["after"] or 1) if limit["baseline"] else None
        split, mode = filters.pop("split", None), filters.pop("mode", None)
        quantile = over_repeats = None
        if of_quantile and of_quantile["word"] in (EVERY, ANY):
            over_repeats = of_quantile["word"]
        elif of_quantile:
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
            over_repeats=over_repeats,
            times_baseline=None if reference else factor,
            in_percent=bool(limit["percent"]),
            times_reference=factor if reference else None,
            reference=reference,
        )

    @classmethod
    def _parse_reference(cls, written: str, comparison: str, whole: str) -> "Gate":
        try:
            return replace(cls.parse(f"{written} {comparison} 0"), name=written.strip())
        except SetupError:
            raise _unreadable(whole) from None

    @property
    def factor(self) -> float | None:
        """Of the figure that its limit rests on. None if the limit is a plain number."""
        return self.times_reference if self.reference else self.times_baseline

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
        has_result = result.suite == self.suite and self.split in (None, *splits) and self.mode in (None, *modes)
        is_unnamed = (result.is_rival and "model" not in self.tags) or (
            result.is_degraded and "degrade" not in self.tags
        )
        if is_unnamed and self.mode != result.mode:
            return False
        return has_result and all(
            self.tags.get(name, EACH) in (EACH, *names) for name, names in axes_of(result).items()
        )

    def within(self, result: ResultPlan) -> "Gate":
        """For a result that it covers. A filter on an axis chose that result, and is no slice of it."""
        return replace(self, tags={name: value for name, value in self.tags.items() if name not in axes_of(result)})

    def each_slice(self, result: ResultPlan) -> list["Gate"]:
        """For a result that it covers: a gate for each slice that its `*` filters on tags stand for."""
        within, parts = self.within(result), self.part_filters(result)
        choices = [
            [*result.tags.get(tag, []), UNTAGGED] if value == EACH and tag not in parts else [value]
            for tag, value in within.tags.items()
        ]
        return [replace(within, tags=dict(zip(within.tags, each, strict=True))) for each in itertools.product(*choices)]

    def named_slice(self, result: ResultPlan) -> dict[str, str]:
        """The samples among which all of those lie."""
        parts = self.part_filters(result)
        return {tag: value for tag, value in self.within(result).tags.items() if value != EACH and tag not in parts}

    def part_filters(self, result: ResultPlan) -> dict[str, str]:
        """Those that pick a part of each sample, such as a field. Only the scores tell which parts there are."""
        return {tag: self.tags[tag] for tag in part_tags(result) if tag in self.tags}

    def is_narrowed(self, result: ResultPlan) -> bool:
        """Whether the selection left out part of what this gate is about."""
        return any(tags_match(tags, self.named_slice(result)) for tags in result.left_out)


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
        "'mmau.accuracy[category=speech] >= 0.5', 'p95(mmau.latency) <= 2', 'asr.wer <= baseline + 0.01' or "
        "'asr.wer <= asr.wer[model=NAME] + 0.01'."
    )


def axes_of(result: ResultPlan) -> dict[str, list[str]]:
    """Each axis with the names of its value. A tag hides an axis of the same name, unless that is one of ours."""
    axes = {name: [value] for name, value in result.axes.items() if name not in result.tags}
    if result.model_names:
        axes["model"] = result.model_names
    if result.condition:
        # A kind alone stands for each of its levels.
        axes["degrade"] = [result.condition, Condition.named(result.condition).kind]
    return axes


def distinct_gates(gates: Iterable[Gate]) -> list[Gate]:
    """Each once. A typed gate is never skipped, so it outranks the same one from the configuration file."""
    configured_first = sorted(gates, key=lambda gate: not gate.configured)
    by_name = {gate.name: gate for gate in configured_first}
    return list(by_name.values())
