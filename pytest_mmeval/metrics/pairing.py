"""The best one-to-one pairing of the items of two lists."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple


class Twins(NamedTuple):
    """Places in the two lists: of the pairs of equal items, and of the items that are left on each side."""

    pairs: list[tuple[int, int]]
    given: list[int]
    expected: list[int]


def pair_equals(given: Sequence[Hashable], expected: Sequence[Hashable]) -> Twins:
    """Some best pairing holds all of these pairs, so only the rest needs a search."""
    waiting = defaultdict(list)
    for place in reversed(range(len(given))):
        waiting[given[place]].append(place)
    pairs, unpaired = [], []
    for place, item in enumerate(expected):
        if waiting[item]:
            pairs.append((waiting[item].pop(), place))
        else:
            unpaired.append(place)
    return Twins(pairs, sorted(place for places in waiting.values() for place in places), unpaired)


def best_pairs(weights: Any) -> list[tuple[int, int]]:
    """The rows and columns of a matrix whose weights have the greatest sum. Pairs of no weight are left out."""
    if not weights.any():
        return []
    # A single row or column needs no solver, which is slow to import.
    if 1 in weights.shape:
        return [divmod(int(weights.argmax()), weights.shape[1])]
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(weights, maximize=True)
    return [(row, column) for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if weights[row, column]]
