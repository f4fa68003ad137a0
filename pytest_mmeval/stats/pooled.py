"""Estimators for figures of the whole set: each sample gives counts, and the figure is a function of their sums."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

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


class ErrorRate(Ratio):
    def _interval(self, figure: float, spread: Spread) -> tuple[float, float] | None:
        # A rate can pass 1. But where samples do not differ, as when all are right, 1 is a fair bound on the unseen.
        return spread.interval(figure, 0, 1 if not spread.error and figure <= 1 else None)


@dataclass(frozen=True)
class Formula(Pooled):
    """Any function of the summed counts."""

    function: Callable[[list[float]], float]

    def figures(self, sums: Array) -> Array:
        import numpy

        return numpy.array([self.function(row) for row in sums.tolist()])


ClassFigureName = Literal["macro_f1", "uar", "kappa", "f1", "precision", "recall"]


@dataclass(frozen=True)
class ClassFigure(Pooled):
    """Of samples that each give their true class and the predicted one, which is None if the reply was no class.

    A class for which a figure is undefined, such as the recall of one that never occurs, is left out of a mean.
    """

    name: ClassFigureName
    positive: str | None = None

    def rows(self, counts: Sequence[Counts]) -> Any:
        """Three blocks with a column for each class, the positive one first: true, predicted, and both."""
        from scipy.sparse import csr_array

        classes = sorted({each for pair in counts for each in pair if each is not None} - {self.positive})
        columns = {name: column for column, name in enumerate([self.positive, *classes])}
        size, cells = len(columns), []
        for row, (true, predicted) in enumerate(counts):
            cells.append((row, columns[true]))
            if predicted is not None:
                cells.append((row, size + columns[predicted]))
            if predicted == true:
                cells.append((row, 2 * size + columns[true]))
        return csr_array(([1.0] * len(cells), tuple(zip(*cells, strict=True))), shape=(len(counts), 3 * size))

    def figures(self, sums: Array) -> Array:
        import numpy

        true, predicted, right = numpy.hsplit(sums, 3)
        found: Array
        if self.name == "kappa":
            total = true.sum(axis=1)
            by_chance = (true * predicted).sum(axis=1) / total**2
            found = (right.sum(axis=1) / total - by_chance) / (1 - by_chance)
        elif self.name == "precision":
            # Never to say yes is no way to be precise, unless there was nothing to find.
            found = right[:, 0] / numpy.where(predicted[:, 0], predicted[:, 0], true[:, 0])
        else:
            by_class = right / true if self.name in ("uar", "recall") else 2 * right / (true + predicted)
            defined = numpy.isfinite(by_class)
            is_macro = self.name in ("macro_f1", "uar")
            found = numpy.nansum(by_class, axis=1) / defined.sum(axis=1) if is_macro else by_class[:, 0]
        return found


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
