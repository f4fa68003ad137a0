"""Estimators for figures of the whole set: each sample gives counts, and the figure is a function of their sums."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .intervals import Estimate
from .jackknife import Clusters, Spread, by_cluster, figure_of, summed, unit_names, with_each, without_each
from .paired import PooledPairing, clusters_to_test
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

    def by_sample(self, values: Iterable[tuple[str, Counts]]) -> dict[str, list[Counts]]:
        repeats: dict[str, list[Counts]] = {}
        for id, counts in values:
            repeats.setdefault(id, []).append(counts)
        return repeats

    def estimate(self, by_sample: Samples, clusters: Clusters) -> Estimate | None:
        """None if these samples have no such figure, as when a ratio's wholes are all zero."""
        ids = sorted(by_sample)
        rows = self._sample_rows([by_sample[id] for id in ids])
        if math.isnan(figure := figure_of(self.figures, rows)):
            return None
        spread = Spread.of(without_each(self.figures, by_cluster(rows, ids, clusters)))
        low, high = self._interval(figure, spread) or (None, None)
        return {"mean": figure, "low": low, "high": high, "n": len(ids)}

    def pair(self, before: Samples, after: Samples, clusters: Clusters) -> PooledPairing | None:
        """None if the two share no sample, or have no figure on those that they share."""
        if not (ids := sorted(after.keys() & before.keys())):
            return None
        both = self._sample_rows([samples[id] for samples in (before, after) for id in ids])
        old, new = both[: len(ids)], both[len(ids) :]
        was, now = figure_of(self.figures, old), figure_of(self.figures, new)
        if math.isnan(now - was):
            return None
        clusters = clusters_to_test(ids, clusters)
        then, since, weights = (by_cluster(rows, ids, clusters) for rows in (old, new, self._weights(old)))
        spread = Spread.of(without_each(self.figures, since) - without_each(self.figures, then))
        counts = PairedCounts(unit_names(ids, clusters), then, since, weights, self.figures, self.higher_is_better)
        changes = (with_each(self.figures, old.sum(axis=0), new - old) - was) * (1 if self.higher_is_better else -1)
        gains = {id: gain if abs(gain) > 1e-12 else 0.0 for id, gain in zip(ids, changes.tolist(), strict=True)}
        span = None if self.low is None or self.high is None else self.high - self.low
        return PooledPairing(span, self.higher_is_better, was, now, gains, False, False, spread, counts)

    def running(self) -> RunningPooled:
        return RunningPooled(self)

    def _weights(self, rows: Any) -> Array:
        """Each sample's part in the figure."""
        import numpy

        return numpy.ones(rows.shape[0])

    def _interval(self, figure: float, spread: Spread) -> tuple[float, float] | None:
        return spread.interval(figure, self.low, self.high)

    def _sample_rows(self, samples: Sequence[Sequence[Counts]]) -> Any:
        """A row for each sample: the mean of its repeats, so that each sample weighs as it would if asked once."""
        rows = self.rows([counts for repeats in samples for counts in repeats])
        if rows.shape[0] == len(samples):
            return rows
        groups = [number for number, repeats in enumerate(samples) for _ in repeats]
        return summed(rows, groups, [1 / len(samples[number]) for number in groups])


@dataclass(frozen=True)
class Ratio(Pooled):
    """The sum of the counts at the places `parts`, over the sum of the last count."""

    parts: tuple[int, ...] = (0,)

    def figures(self, sums: Array) -> Array:
        ratios: Array = sums[:, self.parts].sum(axis=1) / sums[:, -1]
        return ratios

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
        found = figure_of(self._estimator.figures, self._estimator.rows(self._counts))
        return None if math.isnan(found) else found
