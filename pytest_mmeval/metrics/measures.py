"""What a sample records for the scores of the whole set, and the metrics that each kind of counts gives."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.metric import Metric
from pytest_mmeval.stats.pooled import ClassFigure, ClassFigureName, Counts, ErrorRate, Formula, Pooled, Ratio

from .transcripts import Alignment, Edits, transcript_rules
from .translations import bleu, chrf, translation_rules

# Each is the name of a method of `Score`.
Kind = Literal["ratio", "transcription", "translation", "classification"]


class Measure(TypedDict):
    """One sample's counts. docs/runs.md describes the fields."""

    kind: Kind
    counts: Counts
    # How they were made, in words. Runs that differ in this do not compare.
    rules: str
    settings: Mapping[str, Any]
    # Whether the reference was the row's answer, which is then known for a sample that ended in an error too.
    of_answer: NotRequired[bool]
    alignment: NotRequired[Alignment]


@dataclass(frozen=True)
class PooledMetric(Metric):
    """A metric of the whole set. `measure` is the key of its counts among a record's measures."""

    measure: str = field(kw_only=True)
    pooled: Pooled = field(kw_only=True)

    @property
    def estimator(self) -> Pooled:
        return self.pooled


def _rate(help: str) -> Metric:
    return Metric(0, None, higher_is_better=False, share=True, help=help)


def _share(help: str) -> Metric:
    return Metric(higher_is_better=True, help=help)


STANDARD_METRICS: dict[Kind, dict[str, Metric]] = {
    "transcription": {
        "wer": _rate("word edits over all reference words"),
        "cer": _rate("character edits over all reference characters"),
        "substitutions": _rate("of the reference, what was heard as something else"),
        "deletions": _rate("what was left out"),
        "insertions": _rate("what was added"),
    },
    "translation": {
        "bleu": Metric(0, 100, higher_is_better=True, help="corpus BLEU"),
        "chrf": Metric(0, 100, higher_is_better=True, help="corpus chrF, on characters"),
    },
    "classification": {
        "accuracy": _share(""),
        "macro_f1": _share("the mean of the classes' F1"),
        "uar": _share("the mean of the classes' recall"),
        "kappa": Metric(-1, 1, higher_is_better=True, help="agreement beyond chance"),
        "f1": _share("of the positive class"),
        "precision": _share("of the positive class"),
        "recall": _share("of the positive class"),
    },
}


def standard_metric(name: str) -> Metric | None:
    return next((metrics[name] for metrics in STANDARD_METRICS.values() if name in metrics), None)


def possible_metrics(benchmark: Benchmark) -> list[str]:
    """Those that a gate may name: the declared ones, and those that come with a method of `Score` that is in use."""
    code = getattr(benchmark.body, "__code__", None)
    names = list(benchmark.metrics)
    for kind, metrics in STANDARD_METRICS.items() if names else ():
        if (code and kind in code.co_names) or benchmark.metrics.keys() & (metrics.keys() - {"accuracy"}):
            names += metrics
    return list(dict.fromkeys(names))


def expected_metrics(benchmark: Benchmark) -> dict[str, Metric]:
    """Those whose range is known before any sample has run."""
    code = getattr(benchmark.body, "__code__", None)
    found = dict(benchmark.metrics)
    for kind, metrics in STANDARD_METRICS.items():
        if code and kind in code.co_names:
            found |= metrics
    return found


def pooled_metrics(
    key: str, measure: Measure, declared: Mapping[str, Metric], *, beside_wer: bool
) -> dict[str, PooledMetric]:
    found = {}
    for name, metric, estimator in _estimators(key, measure):
        own = {each.name: getattr(metric, each.name) for each in dataclasses.fields(Metric)}
        own["help"] = declared.get(name, metric).help or metric.help
        # Beside the parts of wer, those of cer need names of their own.
        found[f"cer_{name}" if beside_wer and key == "cer" != name else name] = PooledMetric(
            **own, measure=key, pooled=estimator
        )
    return found


def _estimators(key: str, measure: Measure) -> Iterator[tuple[str, Metric, Pooled]]:
    kind, settings = measure["kind"], measure["settings"]
    standard = STANDARD_METRICS.get(kind, {})
    if kind == "ratio":
        metric = Metric(**settings)
        yield key, metric, Ratio(metric.low, metric.high, metric.wants_more)
    elif kind == "transcription":
        for name, parts in {key: (0, 1, 2), "substitutions": (0,), "deletions": (1,), "insertions": (2,)}.items():
            yield name, standard[name], ErrorRate(0, None, False, parts)
    elif kind == "translation":
        for name, function in (("bleu", bleu), ("chrf", chrf)):
            yield name, standard[name], Formula(0, 100, True, function)
    elif kind == "classification":
        names: list[ClassFigureName] = ["macro_f1", "uar", "kappa"]
        names += [] if settings["positive"] is None else ["f1", "precision", "recall"]
        for each in names:
            yield each, standard[each], ClassFigure(standard[each].low, 1, True, each, settings["positive"])


def is_flattered_by_silence(name: str) -> bool:
    """Whether an empty transcript, which stands in for one that is missing, is the best case for this metric."""
    return name.removeprefix("cer_") in ("substitutions", "insertions")


class StandIn:
    """The counts of a sample that has none, as if its reply had been empty or the most harmful wrong class.

    A reply that rambles is worse than an empty one. So if one came, its excess counts too.

    That takes its reference, so there are none unless every other sample's reference was the row's answer.
    """

    def __init__(self, measures: Sequence[Measure]) -> None:
        first = measures[0]
        is_alike = all(each.get("of_answer") and each["rules"] == first["rules"] for each in measures)
        self._like = first if is_alike else None
        is_classes = first["kind"] == "classification"
        self._classes = Counter(each["counts"][0] for each in measures if is_classes)
        self.description = "wrong answers" if is_classes else "empty replies"

    def counts(self, reference: Any, reply: str) -> Counts | None:
        if self._like is None or not isinstance(reference, str):
            return None
        kind, settings = self._like["kind"], self._like["settings"]
        if kind == "classification":
            rarest_first = sorted(
                self._classes, key=lambda name: (name != settings["positive"], self._classes[name], name)
            )
            return reference, next((name for name in rarest_first if name != reference), None)
        if kind == "translation":
            return translation_rules(**settings).counts_without_credit(reply, reference)
        edits = transcript_rules(**settings).compare(reply, reference)[0]
        excess = edits.substitutions + edits.deletions + edits.insertions - edits.reference_length
        return Edits(0, edits.reference_length, max(0, excess), edits.reference_length)


def rules_of(measures: Iterable[tuple[str, Measure]]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = {}
    for key, measure in measures:
        if measure["rules"]:
            found.setdefault(key, set()).add(measure["rules"])
    return {key: sorted(rules) for key, rules in sorted(found.items())}


def named_counts(key: str, measure: Measure) -> dict[str, Any]:
    """As columns of an export, from which the figures of any subset can be computed."""
    names: Sequence[str] = ()
    if measure["kind"] == "ratio":
        names = "part", "whole"
    elif measure["kind"] == "transcription":
        names = Edits._fields
    elif measure["kind"] == "translation":
        ngrams = (f"{count}_{order}" for count in ("matches", "total") for order in range(1, 5))
        letters = (f"chrf_{count}_{order}" for order in range(1, 7) for count in ("total", "reference", "matches"))
        names = "length", "reference_length", *ngrams, *letters
    return {f"count.{key}.{name}": count for name, count in zip(names, measure["counts"], strict=False)}
