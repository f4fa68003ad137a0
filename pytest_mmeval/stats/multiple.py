"""Corrections for making many tests at once."""

from collections.abc import Sequence


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, in the order given. They hold however the tests depend on one another."""
    adjusted = [1.0] * len(p_values)
    greatest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        greatest = max(greatest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = greatest
    return adjusted
