"""One figure over many runs, for the whole set and each slice, and the drops in it.

A drop must pass two tests. It must stand out from the noise between runs, which keeps an unchanged model quiet. And its
samples must bear it out, since a new checkpoint that is just as good also leaves half the slices lower for good.

Memory grows with the distinct samples, and with runs times slices. What each run scored on each sample is on disk.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from .changes import Change, Course, Runs, Shape
from .estimators import Estimator
from .jackknife import Clusters, shares_clusters
from .noise import noise_of
from .paired import ALPHA, FEWEST_LOSSES, clusters_to_test, without_rounding
from .pseudovalues import pseudovalues
from .randomisation import p_value_of_gains
from .spool import Place, Spool

if TYPE_CHECKING:
    from .jackknife import Array

# A tag and one of its values.
Slice = tuple[str, str]
WHOLE: Slice = ("", "")

# The whole set's part of the chance of a false alarm. The slices share the rest.
_SHARE_FOR_WHOLE = 1 / 3
# Noise has heavier tails than the tests assume, so they spend only this part of the chance that they are given.
_SPENT = 0.7
_ROUNDS_OF_FITTING = 12
_LEAST_P_VALUE = 1 / 8192
# Further pairs of levels overlap too much to be new chances.
_MOST_CHOICES = 10
# The p-value of three samples that all got worse.
_WORTH_A_NOTE = 0.5**3


@dataclass(frozen=True)
class Drop:
    """`change` has the figure's own values, and counts runs in the order in which they were added."""

    slice: Slice
    change: Change
    # The samples behind it, and whether others were left out because only the runs on one side had them.
    samples: int
    is_on_shared: bool
    # Of the test of its samples.
    p_value: float


class Drops(NamedTuple):
    found: list[Drop]
    # Beyond the noise of the runs and lasting, but not borne out by enough samples.
    slight: list[Drop]
    # Whether the whole was tested, how many slices were, and how many have too few samples for that.
    is_tested: bool
    tested: int
    too_small: int


class _Courses(NamedTuple):
    """A row for each slice that is tested, and a column for each run."""

    levels: Array
    sizes: Array
    # Of the move to this run from the last one that had the slice.
    move_variances: Array
    degrees: Array


class History:
    """A cell is one sample in one slice. A unit is one independent draw in one slice: a cluster, or else a sample."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._runs: list[Place] = []
        self._slice_numbers: dict[Slice, int] = {}
        # For each slice, the number of each sample's cell.
        self._cells: list[dict[str, int]] = []
        self._slice_of_cell: list[int] = []
        self._clusters: dict[str, str] = {}

    def add(
        self,
        estimator: Estimator,
        by_sample: Mapping[str, Any],
        slices: Mapping[Slice, Sequence[str]],
        clusters: Clusters,
    ) -> None:
        """The next run. `slices` has the ids in each, all of which are in `by_sample`."""
        import numpy

        places = {id: place for place, id in enumerate(by_sample)}
        cells, samples, numbers = [], [], []
        for name, ids in {WHOLE: list(by_sample), **slices}.items():
            number = self._slice_numbers.setdefault(name, len(self._cells))
            if number == len(self._cells):
                self._cells.append({})
            known = self._cells[number]
            for id in ids:
                if id not in known:
                    known[id] = len(self._slice_of_cell)
                    self._slice_of_cell.append(number)
            cells += [known[id] for id in ids]
            samples += [places[id] for id in ids]
            numbers += [number] * len(ids)
        values = pseudovalues(estimator, list(by_sample.values()), numpy.array(samples), numpy.array(numbers))
        kept = numpy.isfinite(values)
        self._runs.append(self._spool.write((numpy.array(cells)[kept], values[kept])))
        self._clusters.update(clusters)

    def drops(self, *, higher_is_better: bool, is_redrawn: bool = False, alpha: float = ALPHA) -> Drops:
        """`is_redrawn` says that the runs drew their samples at random, so that each one's own figure is fair."""
        import numpy

        tested = [name for name, number in self._slice_numbers.items() if len(self._cells[number]) >= FEWEST_LOSSES]
        slices = len(tested) - (WHOLE in tested)
        too_small = len(self._slice_numbers.keys() - {WHOLE, *tested})
        if len(self._runs) < 2 or not tested:
            return Drops([], [], False, slices, too_small)
        sign = 1 if higher_is_better else -1
        courses = self._courses(tested, is_redrawn)
        candidates, varying, has_any_risen = [], 0, False
        for row, name in enumerate(tested):
            runs = numpy.flatnonzero(courses.sizes[row])
            levels = sign * courses.levels[row, runs]
            if len(runs) < 2 or numpy.ptp(levels) <= 1e-9 * abs(levels).max():
                continue
            moves = courses.move_variances[row, runs[1:]]
            sizes, degrees = courses.sizes[row, runs], max(1, courses.degrees[row])
            noise = noise_of(levels, sizes, moves, degrees, is_understated=self._has_few_clusters(name))
            course = Course(levels, sizes, noise, _SPENT * alpha * _share_of(name, slices))
            changes = [_placed(change, runs.tolist(), sign) for change in course.drops()]
            varying += 1
            has_any_risen |= course.has_moved and not changes
            for change in changes:
                drop = self._checked(name, change, sign, is_redrawn)
                candidates.append(replace(drop, p_value=_corrected(drop.p_value, course.choices)))
        # Other samples, or slices that went the other way, mean a reshuffle in which every slice might have fallen.
        tests = max(varying, len(candidates)) if is_redrawn or has_any_risen else len(candidates)
        # A new draw can move an unchanged model for good, and then only this test stands against a false alarm.
        # It gets half as much, because the runs that it compares were picked for differing.
        limit = _limit_for([drop.p_value for drop in candidates], tests, _SPENT * (alpha / 2 if is_redrawn else ALPHA))
        found = [drop for drop in candidates if drop.p_value <= limit]
        slight = [drop for drop in candidates if limit < drop.p_value <= _WORTH_A_NOTE and _has_held(drop.change)]
        return Drops(found, slight, True, slices, too_small)

    def _read(self, runs: Runs) -> Iterator[tuple[Any, Array]]:
        """Each run's cells and their values."""
        for run in runs:
            yield self._spool.read(self._runs[run])

    def _units(self, name: Slice) -> list[str]:
        """The unit of each of a slice's cells."""
        ids = list(self._cells[self._slice_numbers[name]])
        clusters = clusters_to_test(ids, self._clusters)
        return [f"cluster {clusters[id]}" if id in clusters else f"sample {id}" for id in ids]

    def _has_few_clusters(self, name: Slice) -> bool:
        """Whether its samples are its units only because it has too few clusters to test."""
        ids = list(self._cells[self._slice_numbers[name]])
        return shares_clusters(ids, self._clusters) and not clusters_to_test(ids, self._clusters)

    def _cells_of(self, name: Slice) -> list[int]:
        return list(self._cells[self._slice_numbers[name]].values())

    def _courses(self, tested: Sequence[Slice], is_redrawn: bool) -> _Courses:
        import numpy

        # Cells of slices that are not tested share a last row and a last unit, which nothing reads.
        row_of_cell = numpy.full(len(self._slice_of_cell), len(tested))
        unit_of_cell = numpy.full(len(self._slice_of_cell), -1)
        unit_numbers: dict[tuple[int, str], int] = {}
        for row, name in enumerate(tested):
            cells = self._cells_of(name)
            row_of_cell[cells] = row
            unit_of_cell[cells] = [
                unit_numbers.setdefault((row, each), len(unit_numbers)) for each in self._units(name)
            ]
        unit_of_cell[unit_of_cell < 0] = len(unit_numbers)
        row_of_unit = numpy.array([*(row for row, _ in unit_numbers), len(tested)])

        height = len(tested) + 1
        ease = numpy.zeros(len(row_of_cell)) if is_redrawn else self._ease(row_of_cell, height)
        levels, sizes, move_variances = numpy.zeros((3, height, len(self._runs)))
        degrees, units_before = numpy.zeros((2, height))
        # How far each unit pulled its slice's figure, in the last run that had the slice.
        pulls_before = numpy.zeros(len(row_of_unit))
        for run, (present, values) in enumerate(self._read(range(len(self._runs)))):
            rows, units, fair = row_of_cell[present], unit_of_cell[present], values - ease[present]
            sizes[:, run] = numpy.bincount(rows, minlength=height)
            levels[:, run] = _means(rows, fair, height)
            pulls = numpy.bincount(units, (fair - levels[rows, run]) / sizes[rows, run], len(row_of_unit))
            draws = numpy.bincount(row_of_unit[numpy.unique(units)], minlength=height)
            squares = numpy.bincount(row_of_unit, (pulls - pulls_before) ** 2, height)
            free = (numpy.minimum(draws, units_before) - 1).clip(min=0)
            move_variances[:, run] = squares * (1 + 1 / free.clip(min=1))
            degrees += free
            pulls_before = numpy.where(draws[row_of_unit] > 0, pulls, pulls_before)
            units_before = numpy.where(draws > 0, draws, units_before)
        return _Courses(levels, sizes, move_variances, degrees)

    def _ease(self, row_of_cell: Any, height: int) -> Array:
        """How far each sample usually scores above its slice, by least squares with a level for each run.

        With that taken off, a figure does not move because hard samples were added, or easy ones removed.
        """
        import numpy

        ease = numpy.zeros(len(row_of_cell))
        for _ in range(_ROUNDS_OF_FITTING):
            sums, seen = numpy.zeros((2, len(row_of_cell)))
            for cells, values in self._read(range(len(self._runs))):
                rows = row_of_cell[cells]
                sums[cells] += values - _means(rows, values - ease[cells], height)[rows]
                seen[cells] += 1
            ease = sums / seen.clip(min=1)
            if (seen == len(self._runs)).all():
                break
        return ease

    def _checked(self, name: Slice, change: Change, sign: int, is_redrawn: bool) -> Drop:
        """With the randomisation test of `--against`, on each sample's mean before and its mean after."""
        import numpy

        cells = self._cells_of(name)
        old, old_runs = self._cell_means(change.before, cells)
        new, new_runs = self._cell_means(change.after, cells)
        shared, either = (old_runs > 0) & (new_runs > 0), (old_runs > 0) | (new_runs > 0)
        old_weights, new_weights = old_runs / old_runs.sum(), new_runs / new_runs.sum()
        is_paired = not is_redrawn or numpy.minimum(old_weights, new_weights).sum() >= 0.5
        if is_paired and not shared.any():
            return Drop(name, change, 0, True, 1.0)
        if is_paired:
            gains = (new - old) * shared
        else:
            centre = numpy.average([*old, *new], weights=[*old_runs, *new_runs])
            gains = (new - centre) * new_weights - (old - centre) * old_weights
        by_unit: dict[str, float] = {}
        for unit, gain in zip(self._units(name), gains.tolist(), strict=True):
            by_unit[unit] = by_unit.get(unit, 0) + sign * gain
        changed = sorted(unit for unit, gain in by_unit.items() if without_rounding(gain))
        p_value = p_value_of_gains(changed, [by_unit[unit] for unit in changed])
        if is_redrawn or change.shape is Shape.DRIFT:
            return Drop(name, change, int(either.sum()), False, p_value)
        change = replace(change, old=float(old[shared].mean()), new=float(new[shared].mean()))
        return Drop(name, change, int(shared.sum()), bool((shared != either).any()), p_value)

    def _cell_means(self, runs: Runs, cells: Sequence[int]) -> tuple[Array, Array]:
        """Each cell's mean over these runs, and how many of them had it."""
        import numpy

        sums, seen = numpy.zeros((2, len(self._slice_of_cell)))
        for present, values in self._read(runs):
            sums[present] += values
            seen[present] += 1
        return sums[cells] / seen[cells].clip(min=1), seen[cells]


def _means(groups: Any, values: Array, length: int) -> Array:
    import numpy

    means: Array = numpy.bincount(groups, values, length) / numpy.bincount(groups, minlength=length).clip(min=1)
    return means


def _share_of(name: Slice, slices: int) -> float:
    if name != WHOLE:
        return (1 - _SHARE_FOR_WHOLE) / slices
    return _SHARE_FOR_WHOLE if slices else 1


def _placed(change: Change, runs: Runs, sign: int) -> Change:
    """From places among the runs that have a slice to places among all, and back to the figure's own direction."""

    def among_all(places: Runs) -> list[int]:
        return [runs[place] for place in places]

    return Change(
        change.shape,
        start=runs[change.start],
        before=among_all(change.before),
        after=among_all(change.after),
        old=sign * change.old,
        new=sign * change.new,
        later_steps=among_all(change.later_steps),
        possible_starts=among_all(change.possible_starts),
    )


def _has_held(change: Change) -> bool:
    return min(len(change.before), len(change.after)) > 2


def _corrected(p_value: float, choices: int) -> float:
    """For having picked the worst of several. The least that the test can give stands for anything smaller."""
    return 0.0 if p_value <= _LEAST_P_VALUE else p_value * min(choices, _MOST_CHOICES)


def _limit_for(p_values: Sequence[float], tests: int, alpha: float) -> float:
    """The largest p-value that passes by Benjamini and Hochberg's rule."""
    passing = [p_value for rank, p_value in enumerate(sorted(p_values), 1) if p_value <= alpha * rank / tests]
    return max(passing, default=-math.inf)
