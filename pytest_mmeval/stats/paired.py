"""Compares two sets of scores on the same samples."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

from .intervals import estimate, mean, t_quantile, variance
from .jackknife import Clusters, Spread, unit_names
from .randomisation import PairedCounts, p_value_of_gains

ALPHA = 0.05
POWER = 0.8
# With fewer independent pairs than this, not even a clean sweep is significant: 0.5 ** 4 > ALPHA.
FEWEST_LOSSES = 5
# Damage that is too large to put down to chance: this share of a metric's range, and for a rate this many points.
LARGE_IN_RANGE, _LARGE_IN_RATE = 0.25, 0.1

# Where clusters cannot show a drop, their samples must show it this plainly.
PLAIN_ALPHA = 0.001


def clusters_to_test(ids: Sequence[str], clusters: Clusters) -> Clusters:
    """None of them if they are too few to show a drop. The test is then of the samples, and speaks of those alone."""
    return clusters if len(unit_names(ids, clusters)) >= FEWEST_LOSSES else {}


def without_rounding(gain: float) -> float:
    """Zero for a gain that is only rounding, or NaN."""
    return gain if abs(gain) > 1e-12 else 0.0


@dataclass(frozen=True)
class Pairing:
    """`gains` are after less before, signed so that more is better."""

    # The width of the metric's range, if it has one.
    span: float | None
    higher_is_better: bool
    before: float
    after: float
    gains: Mapping[str, float]
    binary: bool
    # Whether some of the values before were negative, and others positive.
    has_both_signs: bool

    @classmethod
    def of(
        cls, before: Mapping[str, float], after: Mapping[str, float], span: float | None, higher_is_better: bool
    ) -> "Pairing | None":
        ids = [id for id in after if id in before]
        if not ids:
            return None
        old, new = [before[id] for id in ids], [after[id] for id in ids]
        sign = 1 if higher_is_better else -1
        gains = {id: without_rounding(sign * (after[id] - before[id])) for id in ids}
        binary = all(value in (0, 1) for value in old + new)
        return cls(span, higher_is_better, mean(old), mean(new), gains, binary, min(old) < 0 < max(old))

    @property
    def better(self) -> list[str]:
        """The ids, the greatest gain first."""
        return sorted((id for id, gain in self.gains.items() if gain > 0), key=lambda id: -self.gains[id])

    @property
    def worse(self) -> list[str]:
        """The ids, the greatest loss first."""
        return sorted((id for id, gain in self.gains.items() if gain < 0), key=self.gains.__getitem__)

    @property
    def draws(self) -> int:
        """How many independent pairs there are."""
        return len(self.gains)

    @property
    def drop(self) -> float:
        return (self.before - self.after) * (1 if self.higher_is_better else -1)

    def reversed(self) -> Self:
        """With before and after changed over."""
        return replace(self, before=self.after, after=self.before, gains={id: -gain for id, gain in self.gains.items()})

    def is_large_drop(self, max_drop: float, *, is_rate: bool) -> bool:
        """A quarter of the range or, without one, a figure that has doubled or halved."""
        if self.span:
            least = LARGE_IN_RANGE * self.span
        elif self.has_both_signs:
            return False  # such a figure may be near zero, where to double means nothing
        else:
            shrinks = (self.before > 0) == self.higher_is_better
            least = abs(self.before) / 2 if shrinks else abs(self.before)
            if is_rate or not least:
                least = max(least, _LARGE_IN_RATE)
        return self.drop - max_drop >= least - 1e-12

    def may_hide_drop(self, p_value: float) -> bool:
        """Whether the test is of clusters, and too few of them changed for it to fail."""
        return False

    def test_name(self, max_drop: float) -> str:
        return "exact McNemar" if self.is_exact(max_drop) else "paired randomisation"

    def difference(self) -> dict[str, float | None]:
        """After less before, in the metric's own direction, with a 95% interval."""
        sign = 1 if self.higher_is_better else -1
        changes = [sign * gain for gain in self.gains.values()]
        if self.binary:
            low, high = _paired_shares_interval(changes)
            return {"mean": mean(changes), "low": low, "high": high, "n": len(changes)}
        found = estimate(changes, None if self.span is None else -self.span, self.span)
        return {"mean": found["mean"], "low": found["low"], "high": found["high"], "n": found["n"]}

    def is_exact(self, max_drop: float) -> bool:
        return self.binary and max_drop == 0

    def p_value(self, max_drop: float) -> float:
        """One-sided, against a true drop of no more than `max_drop`."""
        if self.is_exact(max_drop):
            return mcnemar(len(self.worse), len(self.better))
        ids = sorted(self.gains)
        return p_value_of_gains(ids, [self.gains[id] + max_drop for id in ids])

    def detectable_drop(self, max_drop: float, alpha: float = ALPHA) -> float:
        """The smallest true drop that would fail four runs in five, with this many samples and this much noise."""
        from scipy.special import gammaincinv

        n = len(self.gains)
        spread = variance(list(self.gains.values())) if n > 1 else 0.0
        noise = _reach(n, alpha) * math.sqrt(spread / n)
        # The mean that a Poisson count needs to reach the fewest losses four times in five: 6.72 for five of them.
        losses = float(gammaincinv(fewest_losses(alpha), POWER))
        return max_drop + (max(noise + 1 / n, losses / n) if self.binary else noise)


@dataclass(frozen=True)
class PooledPairing(Pairing):
    """For a figure of the whole set, or for clusters. A sample's gain is what its change alone does to the figure."""

    # Of the difference.
    spread: Spread
    counts: PairedCounts

    @property
    def draws(self) -> int:
        return self.spread.clusters

    def reversed(self) -> Self:
        return replace(super().reversed(), counts=self.counts.reversed())

    def may_hide_drop(self, p_value: float) -> bool:
        if self.draws == len(self.gains):
            return False
        # With just five clusters, all must get worse for the test to fail, so one that stays as it was hides a drop.
        return not self.counts.has_gain or (self.draws == FEWEST_LOSSES and p_value <= 2 / 2**FEWEST_LOSSES)

    def test_name(self, max_drop: float) -> str:
        clusters = f" over {self.spread.clusters:,} clusters" if self.spread.clusters < len(self.gains) else ""
        return f"paired randomisation{clusters}"

    def difference(self) -> dict[str, float | None]:
        change = self.after - self.before
        interval = self.spread.interval(change, None, None)
        if interval is None:
            return {"mean": change, "low": None, "high": None, "n": len(self.gains)}
        low, high = interval
        if self.span:
            low, high = max(low, -self.span), min(high, self.span)
        return {"mean": change, "low": low, "high": high, "n": len(self.gains)}

    def p_value(self, max_drop: float) -> float:
        return self.counts.p_value(max_drop, self.spread.error)

    def detectable_drop(self, max_drop: float, alpha: float = ALPHA) -> float:
        if math.isnan(self.spread.error):
            return max_drop  # As where there is no noise, the samples cannot tell.
        return max_drop + _reach(self.draws, alpha) * self.spread.error


def fewest_losses(alpha: float) -> int:
    """With fewer independent pairs, not even a clean sweep is significant."""
    return math.ceil(-math.log2(alpha))


def _reach(draws: int, alpha: float) -> float:
    """How many standard errors a drop needs to fail four runs in five."""
    return t_quantile(1 - alpha, max(1, draws - 1)) + NormalDist().inv_cdf(POWER)


def mcnemar(losses: int, wins: int) -> float:
    """The exact chance of at least this many losses, if losses and wins were equally likely."""
    from scipy.special import bdtr

    return float(bdtr(wins, losses + wins, 0.5)) if losses else 1.0


def _paired_shares_interval(changes: Sequence[float]) -> tuple[float, float]:
    """Bonett and Price's interval, which adds one flip each way and so holds when flips are few."""
    n = len(changes) + 2
    up, down = (changes.count(1) + 1) / n, (changes.count(-1) + 1) / n
    half = NormalDist().inv_cdf(0.975) * math.sqrt((up + down - (up - down) ** 2) / n)
    return max(-1.0, up - down - half), min(1.0, up - down + half)
