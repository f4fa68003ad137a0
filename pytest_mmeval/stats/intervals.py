"""Means with 95% intervals. Plain Python: importing SciPy would cost every run half a second."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import TypedDict

Z = NormalDist().inv_cdf(0.975)


class Estimate(TypedDict):
    mean: float
    low: float | None
    high: float | None
    n: int


def mean(values: Sequence[float]) -> float:
    return values[0] if len(values) == 1 else math.fsum(values) / len(values)


def variance(values: Sequence[float]) -> float:
    """The unbiased one; exactly 0 for equal values."""
    if min(values) == max(values):
        return 0.0
    centre = mean(values)
    return math.fsum((value - centre) * (value - centre) for value in values) / (len(values) - 1)


def t_quantile(probability: float, degrees: int) -> float:
    """Student's t: exact for 1 and 2 degrees of freedom, then Fisher's expansion (within 0.2%)."""
    if degrees == 1:
        return math.tan(math.pi * (probability - 0.5))
    if degrees == 2:
        return (2 * probability - 1) / math.sqrt(2 * probability * (1 - probability))
    z = NormalDist().inv_cdf(probability)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / degrees**power for power, term in enumerate(terms, 1))


def wilson(share: float, n: float, z: float = Z) -> tuple[float, float]:
    centre = (share + z * z / (2 * n)) / (1 + z * z / n)
    half = z * math.sqrt(share * (1 - share) / n + z * z / (4 * n * n)) / (1 + z * z / n)
    start = 0.0 if share == 0 else max(0.0, centre - half)
    end = 1.0 if share == 1 else min(1.0, centre + half)
    return start, end


def estimate(values: Sequence[float], low: float | None, high: float | None) -> Estimate:
    """The mean of independent values that lie between `low` and `high`, None meaning unbounded."""
    centre, n = mean(values), len(values)
    if low is not None and high is not None and high > low:
        shares = _share_interval([(value - low) / (high - low) for value in values])
        start, end = (low + share * (high - low) for share in shares)
    elif deviation := _deviation(values, centre):
        half = t_quantile(0.975, n - 1) * deviation / math.sqrt(n)
        start = centre - half if low is None else max(low, centre - half)
        end = centre + half if high is None else min(high, centre + half)
    else:
        # Without a range, one value or equal ones say nothing of how far others might lie.
        return {"mean": centre, "low": None, "high": None, "n": n}
    return {"mean": float(centre), "low": min(start, centre), "high": max(end, centre), "n": n}


def _deviation(values: Sequence[float], centre: float) -> float | None:
    """None if it is only rounding, or is not finite."""
    deviation = math.sqrt(variance(values))
    return deviation if math.isfinite(deviation) and deviation > 1e-12 * abs(centre) else None


def _share_interval(shares: Sequence[float]) -> tuple[float, float]:
    centre, n = min(1.0, max(0.0, mean(shares))), len(shares)
    if all(share in (0, 1) for share in shares):
        return wilson(centre, n)
    spread = variance(shares)
    if spread < 1e-24 or centre in (0, 1):
        # Equal values prove little: a share of `unseen` samples could differ and still have been missed by the draw.
        unseen = wilson(0, n)[1]
        return centre * (1 - unseen), centre + (1 - centre) * unseen
    # Wilson's interval for as many 0/1 draws as would be this precise. It follows skew, and stays in range.
    return wilson(centre, n * centre * (1 - centre) / spread, t_quantile(0.975, n - 1))
