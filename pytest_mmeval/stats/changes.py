"""Finds the drops in one figure's course over runs. Higher is better here, and runs are known by their places."""

from __future__ import annotations

import enum
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from .noise import Noise

if TYPE_CHECKING:
    from .jackknife import Array

# Of the chance of a false alarm, this much goes to the test of a straight line, and the rest to the steps.
_SHARE_FOR_SLOPE = 0.25
# Once a drop is established, a level counts as part of it if it is this many standard errors under the old one.
_LOWER = 2.0
# A drop is a drift only if a slope fits it better than steps do by this much, in squared standard errors.
_BETTER_FIT = 1.0
# Another start is possible if it fits worse by less than this.
_POSSIBLE = 5.0
_FEWEST_FOR_DRIFT = 5
# The last runs are slight if together they have under this share of the samples of the run before them.
_SLIGHT = 0.5

Runs = Sequence[int]


class Shape(enum.Enum):
    STEP = enum.auto()
    DRIFT = enum.auto()
    # Only the last run shows it.
    LATEST = enum.auto()


@dataclass(frozen=True)
class Change:
    shape: Shape
    # The first run that is lower.
    start: int
    # The runs that show the old level and the new one.
    before: Runs
    after: Runs
    old: float
    new: float
    # The runs in which it fell further.
    later_steps: Runs = ()
    # The runs in which it may have begun, for all that the noise lets us tell.
    possible_starts: Runs = ()


class Course:
    """A figure in each of two runs or more. `alpha` is the chance of finding a drop where there is only noise."""

    def __init__(self, levels: Array, sizes: Array, noise: Noise, alpha: float) -> None:
        from scipy.special import stdtrit

        self._levels, self._weights = levels, 1 / noise.variances
        self._sizes, self._noise, self._alpha = sizes, noise, alpha
        # In standard errors: for the best of all possible steps, and for a single test such as the slope's.
        self._step_limit = -float(stdtrit(noise.degrees, alpha * (1 - _SHARE_FOR_SLOPE) / (len(levels) - 1)))
        self._single_limit = -float(stdtrit(noise.degrees, alpha * _SHARE_FOR_SLOPE))
        self._plateaus = self._partition()

    @property
    def has_moved(self) -> bool:
        """Whether it changed at all, in either direction."""
        return len(self._plateaus) > 1

    @property
    def choices(self) -> int:
        """The pairs of levels between which a drop could have been found."""
        return max(1, math.comb(len(self._plateaus), 2))

    def drops(self) -> list[Change]:
        """The lasting drop, if there is one, and a drop in the last run that is no part of it."""
        return self._drops_before_slight_runs() or self._drops_at_end()

    def _drops_before_slight_runs(self) -> list[Change]:
        """Last runs on a few samples, as in debugging, may have none of those that broke. So they end no drop."""
        sizes = self._sizes
        for end in range(2, len(sizes)):
            if sizes[end:].sum() < _SLIGHT * sizes[end - 1]:
                noise = Noise(self._noise.variances[:end], self._noise.degrees)
                return Course(self._levels[:end], sizes[:end], noise, self._alpha).drops()
        return []

    def _drops_at_end(self) -> list[Change]:
        lasting, latest = self._lasting_step() or self._slope(), self._latest()
        if lasting and latest and (lasting.before == latest.before or len(self._levels) - 1 in lasting.after):
            return [lasting]
        return [change for change in (lasting, latest) if change]

    def _partition(self) -> list[range]:
        """The stretches of one level that fit best, where each further one must gain the square of the limit."""
        import numpy

        centred = self._levels - numpy.median(self._levels)
        weights = numpy.concatenate([[0], self._weights.cumsum()])
        sums = numpy.concatenate([[0], (self._weights * centred).cumsum()])
        # For the first so many runs: the best gain, and where the last stretch then starts.
        gains, starts = numpy.zeros(len(weights)), [0]
        for end in range(1, len(weights)):
            options = gains[:end] + (sums[end] - sums[:end]) ** 2 / (weights[end] - weights[:end])
            starts.append(int(options.argmax()))
            gains[end] = options[starts[end]] - self._step_limit**2
        plateaus, end = [], len(centred)
        while end:
            plateaus.append(range(starts[end], end))
            end = starts[end]
        return plateaus[::-1]

    def _level(self, runs: Runs) -> float:
        weights = self._weights[list(runs)]
        return float(weights @ self._levels[list(runs)] / weights.sum())

    def _fall(self, before: Runs, after: Runs) -> float:
        """In standard errors."""
        variance = 1 / self._weights[list(before)].sum() + 1 / self._weights[list(after)].sum()
        return (self._level(before) - self._level(after)) / math.sqrt(variance)

    def _references(self) -> list[range]:
        """The levels that a drop can be from. One good night among others is none."""
        return [plateau for plateau in self._plateaus[:-1] if len(plateau) > 1 or plateau.start == 0]

    def _level_before_last(self) -> range:
        """The last reference, or the one from before a dip if the run before the last had returned to that."""
        *older, newest = self._references()
        night = self._plateaus[-2]
        regained = [each for each in older if self._fall(each, night) < _LOWER <= self._fall(each, newest)]
        return regained[-1] if regained else newest

    def _latest(self) -> Change | None:
        last = self._plateaus[-1]
        if not self.has_moved:
            return None
        before = self._level_before_last()
        if len(last) > 1:
            # The partition may have joined the last run to a poor one before it.
            last = last[-1:]
            if len(self._plateaus[-1]) > 2:
                return None
        if self._fall(before, last) < self._step_limit:
            return None
        return Change(Shape.LATEST, last.start, before, last, self._level(before), self._level(last))

    def _lasting_step(self) -> Change | None:
        for before in sorted(self._references(), key=self._level, reverse=True):
            lower = self._lower_ever_since(before)
            since = [run for plateau in lower for run in plateau]
            if len(since) < 2 or self._fall(before, since) < self._step_limit:
                continue
            if self._fall_without_worst(before, since) < self._single_limit:
                continue
            # A last run that stands alone is not yet the new level.
            settled = lower[:-1] if len(lower[-1]) == 1 and len(lower[-2]) > 1 else lower
            after = settled[-1] if len(settled[-1]) > 1 else [run for plateau in settled[-2:] for run in plateau]
            held: list[Runs] = [plateau for plateau in settled if len(plateau) > 1 and plateau.stop <= after[0]]
            later = [
                new[0] for old, new in itertools.pairwise([*held, after]) if self._fall(old, new) >= self._step_limit
            ]
            step = Change(Shape.STEP, since[0], before, after, self._level(before), self._level(after), later)
            return self._shaped(step, range(before.start, after[-1] + 1))
        return None

    def _lower_ever_since(self, before: range) -> list[range]:
        """The last plateaus, as far back as each is under `before`.

        A single good night between them ends nothing, once two worse ones have followed it.
        """
        lower: list[range] = []
        for plateau in reversed(self._plateaus[self._plateaus.index(before) + 1 :]):
            if self._fall(before, plateau) >= _LOWER:
                lower.insert(0, plateau)
            elif len(plateau) > 1 or sum(map(len, lower)) < 2:
                break
        # One bad night that recovered is not where a later drop began.
        while len(lower) > 1 and len(lower[0]) == 1 and lower[0].stop != lower[1].start:
            del lower[0]
        return lower

    def _fall_without_worst(self, before: Runs, since: Runs) -> float:
        """A drop that rests on one run does not last."""
        worst = min(since, key=lambda run: self._levels[run])
        return self._fall(before, [run for run in since if run != worst])

    def _slope(self) -> Change | None:
        """A drift that is too slight for any step to show it."""
        import numpy

        runs = range(len(self._levels))
        if self.has_moved or len(runs) < _FEWEST_FOR_DRIFT:
            return None
        places = numpy.arange(len(runs)) - numpy.average(runs, weights=self._weights)
        fall = -(self._weights * places) @ self._levels / math.sqrt(self._weights @ places**2)
        if fall < self._single_limit:
            return None
        start = max(runs[1:], key=lambda run: self._fall(runs[:run], runs[run:]))
        before, after = runs[:start], runs[start:]
        if len(after) < 2 or self._fall_without_worst(before, after) < _LOWER:
            return None
        step = Change(Shape.STEP, start, before, after, self._level(before), self._level(after))
        return self._shaped(step, runs)

    def _shaped(self, step: Change, runs: range) -> Change:
        """As a drift, if these runs look more like a level that gives way to a slope than like steps."""
        starts = self._possible_starts(step)
        if len(runs) < _FEWEST_FOR_DRIFT:
            return replace(step, possible_starts=starts)
        ramps = _ramps(self._levels[runs.start : runs.stop], self._weights[runs.start : runs.stop])
        bend, gain_of_steps = int(ramps.gains.argmax()), self._gain_of_steps(step, runs)
        best = max(ramps.gains[bend], gain_of_steps)
        bends = [runs[place + 1] for place, gain in enumerate(ramps.gains) if gain > best - _POSSIBLE]
        if ramps.gains[bend] < gain_of_steps + _BETTER_FIT:
            return replace(step, possible_starts=sorted({*starts, *bends}))
        third = (len(runs) - bend) // 3 + 1
        before, after = runs[: bend + third], runs[-third:]
        old, new = float(ramps.firsts[bend]), float(ramps.lasts[bend])
        return Change(Shape.DRIFT, runs[bend + 1], before, after, old, new, possible_starts=bends)

    def _gain_of_steps(self, step: Change, runs: range) -> float:
        """How much better the steps fit than one level, in squared standard errors, less the price of all but one."""
        starts = [plateau.start for plateau in self._plateaus if plateau.start in runs]
        cuts = sorted({runs.start, step.start, *starts, runs.stop})
        pieces = [range(start, stop) for start, stop in itertools.pairwise(cuts)]
        mean = self._level(runs)
        gain = sum(self._weights[list(piece)].sum() * (self._level(piece) - mean) ** 2 for piece in pieces)
        return float(gain - (len(pieces) - 2) * self._step_limit**2)

    def _possible_starts(self, step: Change) -> list[int]:
        """Where else the step could stand between the plateaus on either side of it, and fit nearly as well."""
        first = next(plateau.start for plateau in self._plateaus if step.start - 1 in plateau)
        stop = next(plateau.stop for plateau in self._plateaus if step.start in plateau)
        fits = {run: self._fall(range(first, run), range(run, stop)) ** 2 for run in range(first + 1, stop)}
        return [run for run, fit in fits.items() if fit > fits[step.start] - _POSSIBLE]


class _Ramps(NamedTuple):
    """For each run that may be the last at the old level, the best fit of that level and then a falling line."""

    # How much better it fits than one level, in squared standard errors.
    gains: Array
    # Its values in the first run and in the last.
    firsts: Array
    lasts: Array


def _ramps(levels: Array, weights: Array) -> _Ramps:
    import numpy

    places, mean = numpy.arange(len(levels)), numpy.average(levels, weights=weights)
    # A row for each bend, with how many runs each one comes after it.
    since = (places - places[: len(levels) - _FEWEST_FOR_DRIFT + 1, None]).clip(min=0)
    centred = since - numpy.average(since, axis=1, weights=weights)[:, None]
    spreads = centred**2 @ weights
    slopes = (centred @ (weights * (levels - mean)) / spreads).clip(max=0)
    return _Ramps(slopes**2 * spreads, mean + slopes * centred[:, 0], mean + slopes * centred[:, -1])
