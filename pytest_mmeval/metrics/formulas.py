"""`score.count`: a figure of the user's own, which is a formula of the sums of named counts.

Each formula has a measure of its own, with the formula as its rules and the counts that it names. So a record or a
baseline file holds all that it takes to compute the figure, and two runs with different formulas do not compare.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.metric import Metric
from pytest_mmeval.stats.arithmetic import Formula, Undefined, parse_formula
from pytest_mmeval.stats.pooled import Pooled, Samples
from pytest_mmeval.text import known, listing

from .measures import Measure, Measured, Pool, PooledMetric
from .values import ROUNDING, in_range, range_settings, read_count, stored_metric
from .views import Harm, Link, Table, View, score_text

if TYPE_CHECKING:
    from pytest_mmeval.stats.jackknife import Array


def measure_formulas(given: Mapping[str, Any], declared: Mapping[str, Metric]) -> list[Measured]:
    """One for each formula that the benchmark declares."""
    __tracebackhide__ = True
    formulas = {name: parse_formula(metric.formula) for name, metric in declared.items() if metric.formula}
    _check_names(given, formulas)
    counts = {name: read_count(f"the count {name!r}", value) for name, value in given.items()}
    found = []
    for name, formula in formulas.items():
        settings = {**range_settings(declared[name]), "chance_of": declared[name].chance_of}
        own_counts = tuple(counts[each] for each in formula.names)
        measure = Measure(kind=Formulas.kind, counts=own_counts, rules=formula.text, settings=settings)
        try:
            scores = {name: in_range(name, formula.value(counts), declared[name])}
        except Undefined:
            scores = {}  # Its counts still add to the sums.
        found.append(Measured(name, measure, scores))
    return found


def _check_names(given: Mapping[str, Any], formulas: Mapping[str, Formula]) -> None:
    """A count that is left out is never taken for zero: a mistyped `lost` would make every recall perfect."""
    __tracebackhide__ = True
    if not formulas:
        raise SetupError(
            "score.count needs a metric with a formula. Declare one in @benchmark, as in "
            'metrics={"recall": Metric(0, 1, higher_is_better=True, formula="hit / (hit + lost)")}'
        )
    wanted = dict.fromkeys(count for formula in formulas.values() for count in formula.names)
    for count in given:
        if count not in wanted:
            raise SetupError(f"score.count was given {count!r}, which no formula uses. {known(count, wanted)}")
    for name, formula in formulas.items():
        if missing := [count for count in formula.names if count not in given]:
            raise SetupError(
                f"score.count was not given {listing(missing)}, which the formula of {name} needs. "
                "Give every count in one call, with 0 where there is none."
            )


def formula_metric(name: str, metric: Metric) -> PooledMetric:
    assert metric.formula
    estimator = FormulaOfSums(metric.low, metric.high, metric.wants_more, parse_formula(metric.formula))
    return PooledMetric.of(metric, name, estimator, needs_every_sample=True)


@dataclass(frozen=True)
class FormulaOfSums(Pooled):
    formula: Formula

    def figures(self, sums: Array) -> Array:
        return self.formula.values(dict(zip(self.formula.names, sums.T, strict=True)))

    def figure(self, rows: Any) -> float:
        """One beyond the declared range is none, since gates and intervals rely on that range."""
        figure = super().figure(rows)
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        if low - ROUNDING <= figure <= high + ROUNDING:
            return float(min(high, max(low, figure)))
        return math.nan

    def depends_on_size(self, by_sample: Samples) -> bool:
        rows = self.sample_rows(list(by_sample.values()))
        # Of far more samples, since a formula may add a little to its denominator to keep that from zero.
        many, twice_as_many = self.figure(1000 * rows), self.figure(2000 * rows)
        return not math.isclose(many, twice_as_many, rel_tol=0.01, abs_tol=ROUNDING)

    def why_no_figure(self, by_sample: Samples) -> str:
        totals = self.sample_rows(list(by_sample.values())).sum(axis=0)
        sums = dict(zip(self.formula.names, totals.tolist(), strict=True))
        try:
            reason = f"it comes to {self.formula.value(sums):g}, outside its range of {self.low} to {self.high}"
        except Undefined as undefined:
            reason = str(undefined)
        return f"{reason} ({', '.join(f'{name}={total:g}' for name, total in sums.items())})"


class Formulas(Pool):
    """Nothing tells which counts would harm an arbitrary formula the most, so this kind has no worst case."""

    kind = "count"
    is_asserted = False
    view_title = "counts"

    @classmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        return parse_formula(measure["rules"]).names

    @classmethod
    def check(cls, measure: Measure) -> None:
        _declaration(measure)
        super().check(measure)

    def metrics(self) -> dict[str, PooledMetric]:
        if len(formulas := {measure["rules"] for measure in self.measures}) > 1:
            raise SetupError(f"the samples of one result have different formulas for {self.key}: {listing(formulas)}")
        return {self.key: formula_metric(self.key, _declaration(self.measures[0]))}

    @property
    def reserved_names(self) -> list[str]:
        return [self.key]

    def may_reward_silence(self, name: str, measure: Measure, *, is_at_worst: bool) -> bool:
        """Counts that are all zero cost the figure nothing, whatever the formula makes of them alone."""
        return not is_at_worst or not any(measure["counts"])

    def views(self) -> list[View]:
        """The sum of each count, which opens the samples that added to it."""
        rows: list[list[str | Link]] = []
        for column, name in enumerate(self.count_names(self.measures[0])):
            counts = [measure["counts"][column] for measure in self.measures]
            places = [place for place, count in enumerate(counts) if count]
            rows.append([name, Link(math.fsum(counts), f"{name} over 0", places) if places else "0"])
        return [Table([f"In {self.key}", "Sum"], rows)]

    @classmethod
    def harm(cls, key: str, measure: Measure, scores: Mapping[str, float]) -> Harm | None:
        metric = stored_metric(measure["settings"])
        if key not in scores or metric.higher_is_better is None:
            return None
        text = score_text(key, metric, scores[key])
        if metric.higher_is_better:
            return Harm(((metric.high or 0) - scores[key], 0), text, f"the lowest {key}")
        return Harm((scores[key] - (metric.low or 0), 0), text, f"the highest {key}")


def _declaration(measure: Measure) -> Metric:
    return stored_metric({**measure["settings"], "formula": measure["rules"]})
