"""The paired randomisation test.

If two runs are alike, each unit's pair of replies could as well have come the other way round. So the test takes
random halves of the units from the new run and the rest from the old, and counts how often that does no harm. For a
mean or an error rate, a worse reply can only lower that count. In a t-test it can widen the standard error by more than
it moves the mean.

Whether a unit is in a half depends on its name alone: not on its scores, the other units, their order or a merge.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from .jackknife import figure_of, figures_after, with_each

if TYPE_CHECKING:
    from .jackknife import Array, Figures

# Up to this many units, every half is tried.
_MOST_FOR_EXACT = 13
_HALVES = 1 << _MOST_FOR_EXACT
_CELLS_AT_ONCE = 2_000_000
# The bend from which both runs weigh the same, in standard errors of their difference.
_FULL_BEND = 0.25


def share_of_halves(names: Sequence[str], changes: Any, is_harmless: Callable[[Array], Any]) -> float:
    """The p-value. `changes` has a row for each unit, and `is_harmless` takes a row of their sums for each half."""
    import numpy

    is_exact = len(names) <= _MOST_FOR_EXACT
    if is_exact:
        # Unit u is in half h if bit u of h is set.
        members = (numpy.arange(_HALVES) >> numpy.arange(len(names))[:, None]) & 1
        packed = numpy.packbits(members, axis=1)
    else:
        drawn = b"".join(hashlib.shake_128(name.encode(errors="replace")).digest(_HALVES // 8) for name in names)
        packed = numpy.frombuffer(drawn, numpy.uint8).reshape(len(names), -1)
    step = max(1, _CELLS_AT_ONCE // (8 * max(changes.shape)))
    harmless = 0
    for start in range(0, packed.shape[1], step):
        halves = numpy.unpackbits(packed[:, start : start + step], axis=1).astype(float)
        harmless += int(numpy.count_nonzero(is_harmless((changes.T @ halves).T)))
    return harmless / _HALVES if is_exact else (harmless + 1) / (_HALVES + 1)


def p_value_of_gains(names: Sequence[str], gains: Sequence[float]) -> float:
    """For a mean, where this is the sign-flip test."""
    import numpy

    if not any(gains):
        return 1.0
    return share_of_halves(names, numpy.array(gains, dtype=float)[:, None], lambda sums: sums[:, 0] > -1e-10)


@dataclass(frozen=True)
class PairedCounts:
    """Two runs' counts, as sparse rows for each unit, and how sums of counts become a figure."""

    names: Sequence[str]
    old: Any
    new: Any
    # Each unit's part in the figure, by which it shares in an allowed drop.
    weights: Array
    figures: Figures
    higher_is_better: bool

    def reversed(self) -> PairedCounts:
        return replace(self, old=self.new, new=self.old)

    @property
    def has_gain(self) -> bool:
        """Whether some unit's change, alone, makes the figure better."""
        changes = with_each(self.figures, self.old.sum(axis=0), self.new - self.old) - figure_of(self.figures, self.old)
        return bool(((changes if self.higher_is_better else -changes) > 1e-12).any())

    def p_value(self, max_drop: float, error: float) -> float:
        """`error` is the standard error of the difference between the two figures.

        Where two models make different kinds of mistake, a mix of their replies may beat both, as for macro-F1, or lose
        to both. Then what a half does to the old run says little, and it is averaged with what it does within the new.
        """
        import numpy
        from scipy.sparse import csr_array, hstack

        old_total, was = self.old.sum(axis=0), figure_of(self.figures, self.old)
        new_total, now = self.new.sum(axis=0), figure_of(self.figures, self.new)
        bend = figure_of(self.figures, (self.old + self.new) / 2) - (was + now) / 2
        share_of_new = _share_of_new(bend, error)
        allowed = max_drop * self.weights / self.weights.sum()

        def is_harmless(sums: Array) -> Any:
            changed_counts, allowance = sums[:, :-1], sums[:, -1]
            change = figures_after(self.figures, old_total, changed_counts) - was
            if share_of_new:
                within_new = now - figures_after(self.figures, new_total, -changed_counts)
                change += share_of_new * (within_new - change)
            gain = change if self.higher_is_better else -change
            # A half that has no figure, as when it divides by zero, counts as harmed.
            return numpy.nan_to_num(gain, nan=-numpy.inf) + allowance > -1e-12

        changes = hstack([self.new - self.old, csr_array(allowed[:, None])], format="csr")
        return share_of_halves(self.names, changes, is_harmless)


def _share_of_new(bend: float, error: float) -> float:
    """`bend` is how far the figure of an even mix of two runs lies from the middle of theirs.

    The share grows with that by degrees, since at a step one more mistake could rescue a run.
    """
    if abs(bend) <= 1e-12:
        return 0
    if math.isnan(bend + error) or abs(bend) >= _FULL_BEND * error:
        return 0.5
    return 0.5 * abs(bend) / (_FULL_BEND * error)
