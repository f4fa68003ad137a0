"""Figures of summed counts, and how far they move when one cluster at a time is left out.

The jackknife resamples clusters without drawing a random number, so its result depends on the samples alone: not on
their order, the number of workers or a merge.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .intervals import t_quantile, wilson

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    Array = NDArray[float64]
    # From rows of summed counts to a figure for each row, which is NaN where there is none.
    Figures = Callable[[Array], Array]

# The cluster of each sample that has one, by id. Any other sample is a cluster of its own.
Clusters = Mapping[str, str]
_CELLS_AT_ONCE = 1_000_000
# What is left of a sum when all its terms are taken away again is at most this share of it.
_ROUNDING = 1e-11
# An interval that reaches beyond a thousand times its figure says nothing.
_WIDEST_FACTOR = math.log(1000)


class Spread(NamedTuple):
    """A figure's standard error, NaN if it has none, and the number of clusters that it rests on."""

    error: float
    clusters: int

    @classmethod
    def of(cls, left_out: Array) -> Spread:
        """From the figure without each cluster in turn."""
        clusters = len(left_out)
        if clusters < 2:
            return cls(math.nan, clusters)
        error = float(left_out.std()) * math.sqrt(clusters - 1)
        return cls(0.0 if error < 1e-12 else error, clusters)

    @property
    def margin(self) -> float:
        return t_quantile(0.975, max(1, self.clusters - 1)) * self.error

    def interval(self, figure: float, low: float | None, high: float | None) -> tuple[float, float] | None:
        """At 95%. It stays within `low` and `high`, and leans away from them as such figures do."""
        if math.isnan(self.error):
            return None
        if low is not None and high is not None and high > low:
            start, end = self._share_interval(min(1.0, max(0.0, (figure - low) / (high - low))), high - low)
            return min(figure, low + start * (high - low)), max(figure, low + end * (high - low))
        if not self.error:
            return None
        if low == 0 and high is None and figure > 0:
            # A rate is nearer to normal on its logarithm.
            factor = self.margin / figure
            return (figure / math.exp(factor), figure * math.exp(factor)) if factor < _WIDEST_FACTOR else None
        start, end = figure - self.margin, figure + self.margin
        if low is not None:
            start = max(low, start)
        if high is not None:
            end = min(high, end)
        return start, end

    def _share_interval(self, share: float, span: float) -> tuple[float, float]:
        if not self.error or share in (0, 1):
            unseen = wilson(0, self.clusters)[1]
            return share * (1 - unseen), share + (1 - share) * unseen
        return wilson(share, share * (1 - share) / (self.error / span) ** 2, self.margin / self.error)


def shares_clusters(ids: Sequence[str], clusters: Clusters) -> bool:
    named = [clusters[id] for id in ids if id in clusters] if clusters else []
    return len(set(named)) < len(named)


def unit_names(ids: Sequence[str], clusters: Clusters) -> list[str]:
    """Of the independent draws, in the order of the rows that `by_cluster` gives."""
    if not shares_clusters(ids, clusters):
        return list(ids)
    return list(dict.fromkeys(f"cluster {clusters[id]}" if id in clusters else f"sample {id}" for id in ids))


def by_cluster(rows: Any, ids: Sequence[str], clusters: Clusters) -> Any:
    """From a sparse row of counts for each id to one for each cluster."""
    if not shares_clusters(ids, clusters):
        return rows
    numbers: dict[object, int] = {}
    groups = []
    for id in ids:
        # The tuple keeps a sample's id apart from a cluster of the same name.
        unit = clusters.get(id, (id,))
        groups.append(numbers.setdefault(unit, len(numbers)))
    return summed(rows, groups, [1.0] * len(ids))


def summed(rows: Any, groups: Sequence[int], weights: Sequence[float]) -> Any:
    """The weighted sum of each group's rows. Groups are numbered from 0."""
    from scipy.sparse import csr_array

    return csr_array((weights, (groups, range(len(groups))))) @ rows


def figure_of(figures: Figures, rows: Any) -> float:
    return float(_figures_of(figures, rows.sum(axis=0)[None, :])[0])


def without_each(figures: Figures, rows: Any) -> Array:
    return with_each(figures, rows.sum(axis=0), -rows)


def with_each(figures: Figures, total: Array, changes: Any) -> Array:
    """The figure after each row of `changes`, alone, is added to the total."""
    import numpy

    step = max(1, _CELLS_AT_ONCE // len(total))
    blocks = (changes[start : start + step].toarray() for start in range(0, changes.shape[0], step))
    return numpy.concatenate([figures_after(figures, total, block) for block in blocks])


def figures_after(figures: Figures, total: Array, changes: Array) -> Array:
    """As `with_each`, for dense rows."""
    sums = total + changes
    # Rounding must not leave a trace of a count that is gone, since a figure may divide by it.
    sums[abs(sums) <= _ROUNDING * abs(total)] = 0
    return _figures_of(figures, sums)


def _figures_of(figures: Figures, sums: Array) -> Array:
    import numpy

    with numpy.errstate(all="ignore"):
        found = figures(sums)
    return numpy.where(numpy.isfinite(found), found, numpy.nan)
