"""Estimators for figures of the whole set: each sample gives counts, and the figure is a function of their sums."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .intervals import Estimate
from .jackknife import Clusters, Spread, by_cluster, figure_of, summed, unit_names, with_each, without_each
from .paired import PooledPairing, clusters_to_test, without_rounding
from .randomisation import PairedCounts

if TYPE_CHECKING:
    from .jackknife import Array

Counts = Sequence[Any]
# Each sample's counts, once for each repeat.
Samples = Mapping[str, Sequence[Counts]]


@dataclass(frozen=True)
class Pooled(ABC):
    """A subclass says how sums become a figure, which runs from `low` to `high`."""

    low: float | None
    high: float | None
    higher_is_better: bool

    @abstractmethod
    def figures(self, sums: Array) -> Array:
        """One for each row."""

    def rows(self, counts: Sequence[Counts]) -> Any:
        """The counts as a sparse matrix."""
        import numpy
        from scipy.sparse import csr_array

        return csr_array(numpy.array(counts, dtype=float))

    def figure(self, rows: Any) -> float:
        """Of all these rows together, or NaN if they have none."""
        return figure_of(self.figures, rows)

    def why_no_figure(self, by_sample: Samples) -> str | None:
        """For samples that have no `estimate`, if there is a plain reason."""
        return None

    def depends_on_size(self, by_sample: Samples) -> bool:
        """Whether more samples like these would give another figure, as they would for a plain sum."""
        return False

    def by_sample(self, values: Iterable[tuple[str, Counts]]) -> dict[str, list[Counts]]:
        repeats: dict[str, list[Counts]] = {}
        for id, counts in values:
            repeats.setdefault(id, []).append(counts)
        return repeats

    def estimate(self, by_sample: Samples, clusters: Clusters) -> Estimate | None:
        """None if these samples have no such figure, as when a ratio's wholes are all zero."""
        ids = sorted(by_sample)
        rows = self.sample_rows([by_sample[id] for id in ids])
        if math.isnan(figure := self.figure(rows)):
            return None
        units = by_cluster(rows, ids, clusters)
        # A unit that counted nothing is no evidence, so it must not make the interval narrower.
        informative = _units_with_counts(self._counts_in_figure(units))
        spread = Spread.of(without_each(self.figures, units))._replace(clusters=informative)
        low, high = self._interval(figure, spread) or (None, None)
        return {"mean": figure, "low": low, "high": high, "n": len(ids)}

    def pair(self, before: Samples, after: Samples, clusters: Clusters) -> PooledPairing | None:
        """None if the two share no sample, or have no figure on those that they share."""
        if not (ids := sorted(after.keys() & before.keys())):
            return None
        both = self.sample_rows([samples[id] for samples in (before, after) for id in ids])
        old, new = both[: len(ids)], both[len(ids) :]
        was, now = self.figure(old), self.figure(new)
        if math.isnan(now - was):
            return None
        clusters = clusters_to_test(ids, clusters)
        old_units, new_units = by_cluster(old, ids, clusters), by_cluster(new, ids, clusters)
        weights = by_cluster(self._weights(old), ids, clusters)
        names = unit_names(ids, clusters)
        changes = with_each(self.figures, old.sum(axis=0), new - old) - was
        gains = changes if self.higher_is_better else -changes
        return PooledPairing(
            span=None if self.low is None or self.high is None else self.high - self.low,
            higher_is_better=self.higher_is_better,
            before=was,
            after=now,
            gains={id: without_rounding(gain) for id, gain in zip(ids, gains.tolist(), strict=True)},
            binary=False,
            has_both_signs=self._has_both_signs(old),
            spread=Spread.of(without_each(self.figures, new_units) - without_each(self.figures, old_units)),
            counts=PairedCounts(names, old_units, new_units, weights, self.figures, self.higher_is_better),
        )

    def running(self) -> RunningPooled:
        return RunningPooled(self)

    def _has_both_signs(self, rows: Any) -> bool:
        """Whether some samples' own figures are negative and others positive. It matters only without a range."""
        import numpy

        if self.low is not None and (self.low >= 0 or self.high is not None):
            return False
        own = with_each(self.figures, numpy.zeros(rows.shape[1]), rows)
        return bool((own < 0).any() and (own > 0).any())

    def _counts_in_figure(self, rows: Any) -> Any:
        """The columns that the figure is computed from."""
        return rows

    def _weights(self, rows: Any) -> Array:
        """Each sample's part in the figure."""
        import numpy

        return numpy.ones(rows.shape[0])

    def _interval(self, figure: float, spread: Spread) -> tuple[float, float] | None:
        return spread.interval(figure, self.low, self.high)

    def sample_rows(self, samples: Sequence[Sequence[Counts]]) -> Any:
        """A row for each sample: the mean of its repeats, so that each sample weighs as it would if asked once."""
        rows = self.rows([counts for repeats in samples for counts in repeats])
        if rows.shape[0] == len(samples):
            return rows
        groups = [number for number, repeats in enumerate(samples) for _ in repeats]
        return summed(rows, groups, [1 / len(samples[number]) for number in groups])


def _units_with_counts(units: Any) -> int:
    """At least 1, since an interval needs that many."""
    return max(1, int((abs(units).sum(axis=1) > 0).sum()))


@dataclass(frozen=True)
class Ratio(Pooled):
    """The sum of the counts at the places `parts`, over the sum of the last count."""

    parts: tuple[int, ...] = (0,)

    def figures(self, sums: Array) -> Array:
        ratios: Array = sums[:, self.parts].sum(axis=1) / sums[:, -1]
        return ratios

    def why_no_figure(self, by_sample: Samples) -> str:
        return "its denominator, the sum of the wholes, is zero"

    def _weights(self, rows: Any) -> Array:
        wholes: Array = rows[:, [-1]].toarray()[:, 0]
        return wholes


@dataclass(frozen=True)
class FunctionOfSums(Pooled):
    """Any function of the summed counts."""

    function: Callable[[list[float]], float]

    def figures(self, sums: Array) -> Array:
        import numpy

        return numpy.array([self.function(row) for row in sums.tolist()])


class RunningPooled:
    """The figure so far. Each repeat counts alone, which is near enough for progress."""

    def __init__(self, estimator: Pooled) -> None:
        self._estimator = estimator
        self._counts: list[Counts] = []

    def add(self, counts: Counts) -> None:
        self._counts.append(counts)

    @property
    def figure(self) -> float | None:
        found = self._estimator.figure(self._estimator.rows(self._counts))
        return None if math.isnan(found) else found
