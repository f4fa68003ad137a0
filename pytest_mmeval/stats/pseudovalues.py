"""Gives each sample a number such that a slice's figure is the mean of its samples' numbers.

For a mean, that is the sample's value. For a figure of the whole set it is the jackknife's pseudo-value, which says how
far the sample pulls the figure. Code that follows samples over many runs then needs to know only about means.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .estimators import Estimator, Mean
from .jackknife import figures_after

if TYPE_CHECKING:
    from .jackknife import Array

_CELLS_AT_ONCE = 1_000_000


def pseudovalues(estimator: Estimator, values: Sequence[Any], samples: Any, slices: Any) -> Array:
    """One for each sample of each slice, or NaN if the slice has no figure.

    `samples` and `slices` are equally long arrays, which say that the sample at this place in `values` is in the slice
    with this number.
    """
    import numpy
    from scipy.sparse import csr_array

    if isinstance(estimator, Mean):
        own: Array = numpy.array(values, dtype=float)[samples]
        return own
    rows = estimator.sample_rows(values)
    members = csr_array((numpy.ones(len(samples)), (slices, samples)), shape=(slices.max() + 1, len(values)))
    totals = (members @ rows).toarray()
    figures = figures_after(estimator.figures, totals, numpy.zeros_like(totals))[slices]
    without = numpy.empty(len(samples))
    step = max(1, _CELLS_AT_ONCE // rows.shape[1])
    for start in range(0, len(samples), step):
        block = slice(start, start + step)
        without[block] = figures_after(estimator.figures, totals[slices[block]], -rows[samples[block]].toarray())
    sizes = numpy.bincount(slices)[slices]
    # A sample without which there is no figure, as when it holds the whole denominator, is given no pull.
    pulls = numpy.nan_to_num((sizes - 1) * (figures - without))
    centred: Array = figures + pulls - numpy.bincount(slices, pulls)[slices] / sizes
    return centred
