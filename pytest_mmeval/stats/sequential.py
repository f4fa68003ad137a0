"""Tests on a finite set's mean that stay valid however often one looks.

These are betting tests for sampling without replacement (Waudby-Smith and Ramdas, "Estimating means of
bounded random variables by betting"). A gambler bets that the next value will exceed the mean that the
unseen values would have if the claim were false. If it is false the game is at best fair, so by Ville's
inequality the capital reaches 1/alpha with probability at most alpha.
"""

import math
from statistics import NormalDist

from .paired import ALPHA, FEWEST_LOSSES, LARGE_IN_RANGE

_NORMAL_CRITICAL = NormalDist().inv_cdf(1 - ALPHA)
# Capital is spread evenly over gamblers who each stake this share of the most that they could lose.
_STAKES = (0.03, 0.06, 0.12, 0.2, 0.3, 0.45, 0.65, 0.9)


class MeanExceeds:
    """Evidence that the mean of `size` values between 0 and 1, seen in random order, exceeds a threshold."""

    def __init__(self, size: int, alpha: float) -> None:
        self._size, self._unseen, self._goal = size, size, 1 / alpha
        self._total = 0.0
        self._capital = [1 / len(_STAKES)] * len(_STAKES)
        self.shown = False

    def add(self, value: float, threshold: float) -> None:
        """The threshold may fall as values come, if it is set before the value is seen."""
        fair = (self._size * threshold - self._total) / self._unseen
        if 0 < fair < 1:
            self._capital = [
                held * (1 + stake * (value - fair) / fair) for held, stake in zip(self._capital, _STAKES, strict=True)
            ]
        self._total += value
        self._unseen -= 1
        certain = self._total > self._size * threshold + 1e-9
        self.shown = self.shown or certain or math.fsum(self._capital) >= self._goal


class SideOfThreshold:
    """Which side of a threshold the full set's mean is on. Only one side can be wrong, so each gets all of alpha."""

    def __init__(self, size: int, bounds: tuple[float, float], alpha: float) -> None:
        self._low, self._span = bounds[0], bounds[1] - bounds[0]
        self._above, self._below = MeanExceeds(size, alpha), MeanExceeds(size, alpha)

    def add(self, value: float, above: float, below: float) -> bool | None:
        """True once the mean is shown to be over `above`, False once under `below`."""
        share, over, under = ((each - self._low) / self._span for each in (value, above, below))
        self._above.add(share, over)
        self._below.add(1 - share, 1 - under)
        return self._above.shown if self._above.shown != self._below.shown else None


class RegressionOutlook:
    """Whether `--against` would pass on the full set, from the gains seen so far.

    Its test fails when the sum of the gains is below a critical value, which depends on all the gains. Passing is
    shown against the highest value that it could take, and failing against the lowest. In standard deviations of the
    sum under random signs, it lies beyond 1 (Dvořák and Klein, "Probability mass of Rademacher sums beyond one
    standard deviation") and within Hoeffding's bound. The gains seen bound that deviation from below, and the metric's
    range from above. A drop of a quarter of the range fails in any case.
    """

    def __init__(self, size: int, span: float, max_drop: float, alpha: float, *, exact: bool) -> None:
        """`exact` says that the full test is known to be McNemar's, whose critical value is near the normal one."""
        self._size, self._max_drop, self._exact = size, max_drop, exact
        self._side = SideOfThreshold(size, (-span, span), alpha)
        self._too_large = -max_drop - LARGE_IN_RANGE * span
        if exact:
            lowest = -span * (_NORMAL_CRITICAL / math.sqrt(size) + 2 / size)
        else:
            lowest = -max_drop - (span + max_drop) * math.sqrt(-2 * math.log(ALPHA) / size)
        self._surely_fails = max(lowest, self._too_large)
        self._squares = 0.0

    def add(self, gain: float) -> bool | None:
        margin = math.sqrt(self._squares)
        if self._exact:
            margin = max(0.99 * _NORMAL_CRITICAL * margin, FEWEST_LOSSES - 0.5)
        surely_passes = max(-self._max_drop - margin / self._size, self._too_large)
        self._squares += (gain + self._max_drop) ** 2
        return self._side.add(gain, surely_passes, self._surely_fails)
