"""The best one-to-one match between two lists of segments."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pytest_mmeval.segment import Segment

if TYPE_CHECKING:
    from numpy.typing import NDArray

# In floating point, 0.1 to 0.2 covers a hair under half of 0.1 to 0.3.
_ROUNDING = 1e-9
# Costs are whole numbers up to this, so that the solver's sums are exact.
_COST_STEPS = 10**9
_BATCH_EDGES = 500


def match_segments(
    truth: Sequence[Segment],
    detections: Sequence[Segment],
    *,
    iou: float = 0.5,
    onset: float | None = None,
    key: Callable[[str], Hashable] | None = None,
) -> list[tuple[int, int]]:
    """Pair segments one to one, with the most pairs and then the most overlap. Returns the pairs' indexes.

    Args:
        truth: The true segments, in any order. They may overlap.
        detections: The same for a detector.
        iou: The least intersection over union of a pair. At 0, any overlap will do.
        onset: If given, a pair's starts are at most this many seconds apart, and closeness replaces overlap.
        key: If given, a pair's labels have the same key. Otherwise labels are ignored.
    """
    import numpy

    if not 0 <= iou <= 1 or (onset is not None and not 0 <= onset < math.inf):
        raise ValueError(f"iou runs from 0 to 1, and onset from 0 up; got iou={iou}, onset={onset}")
    candidates = _grouped(detections, key)
    pairs = []
    for name, rows in _grouped(truth, key).items():
        if columns := candidates.get(name):
            starts, ends = numpy.array([(detections[at].start, detections[at].end) for at in columns], float).T
            segments = [truth[at] for at in rows]
            edges = _by_overlap(segments, starts, ends, iou) if onset is None else _by_onset(segments, starts, onset)
            pairs += [(rows[row], columns[column]) for row, column in _assign(list(edges), len(columns))]
    return sorted(pairs)


def _grouped(segments: Sequence[Segment], key: Callable[[str], Hashable] | None) -> dict[Hashable, list[int]]:
    """Indexes by label, in order of time, so that the order of a file's rows never settles a tie."""

    def order(index: int) -> tuple[float, float, float, str]:
        each = segments[index]
        return each.start, each.end, math.inf if each.detected_at is None else each.detected_at, each.label

    groups = defaultdict(list)
    for index in sorted(range(len(segments)), key=order):
        groups[key(segments[index].label) if key else None].append(index)
    return groups


if TYPE_CHECKING:
    # The detections that one true segment may take, and what each costs, from 0 to 1.
    Edges = tuple[NDArray[Any], NDArray[Any]]


def _by_overlap(truth: list[Segment], starts: NDArray[Any], ends: NDArray[Any], least: float) -> Iterator[Edges]:
    import numpy

    least = max(least - _ROUNDING, math.ulp(0))
    reached = numpy.maximum.accumulate(ends)
    for each in truth:
        # A detection that starts further back is too long to reach the threshold, or over before the segment.
        furthest = each.end - (each.end - each.start) / least - _ROUNDING
        first = max(starts.searchsorted(furthest), reached.searchsorted(each.start))
        near = slice(first, starts.searchsorted(each.end, "right"))
        shared = numpy.minimum(ends[near], each.end) - numpy.maximum(starts[near], each.start)
        union = numpy.maximum(ends[near], each.end) - numpy.minimum(starts[near], each.start)
        overlap = numpy.divide(shared, union, out=numpy.ones(len(union)), where=union > 0)
        (kept,) = (overlap >= least).nonzero()
        yield kept + first, 1 - overlap[kept]


def _by_onset(truth: list[Segment], starts: NDArray[Any], tolerance: float) -> Iterator[Edges]:
    import numpy

    reach = tolerance + _ROUNDING
    for each in truth:
        near = numpy.arange(starts.searchsorted(each.start - reach), starts.searchsorted(each.start + reach, "right"))
        yield near, abs(starts[near] - each.start) / reach


def _assign(edges: list[Edges], width: int) -> list[tuple[int, int]]:
    import numpy

    counts = numpy.array([len(columns) for columns, _ in edges])
    columns, costs = (numpy.concatenate(part) for part in zip(*edges, strict=True))
    rows = numpy.repeat(numpy.arange(len(edges)), counts)
    # Most pairs have no rival, and then the solver need not even be imported.
    rivals = (counts[rows] > 1) | (numpy.bincount(columns, minlength=width)[columns] > 1)
    pairs = list(zip(rows[~rivals].tolist(), columns[~rivals].tolist(), strict=True))
    rows, columns, costs = rows[rivals], columns[rivals], costs[rivals]
    for batch in _batches(rows, columns):
        pairs += _solve(rows[batch], columns[batch], costs[batch])
    return pairs


def _batches(rows: NDArray[Any], columns: NDArray[Any]) -> Iterator[slice]:
    """The solver's time grows with the square of its size, so cut wherever no later row shares a column."""
    import numpy

    lowest_to_come = numpy.minimum.accumulate(columns[::-1])[::-1]
    is_cut = (rows[1:] != rows[:-1]) & (numpy.maximum.accumulate(columns)[:-1] < lowest_to_come[1:])
    start = 0
    for end in (is_cut.nonzero()[0] + 1).tolist():
        if end - start >= _BATCH_EDGES:
            yield slice(start, end)
            start = end
    if start < len(rows):
        yield slice(start, len(rows))


def _solve(rows: NDArray[Any], columns: NDArray[Any], costs: NDArray[Any]) -> list[tuple[int, int]]:
    """Each row may also stay unmatched, in a column of its own that costs more than all real pairs together."""
    import numpy
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    names, rows = numpy.unique(rows, return_inverse=True)
    column_names, columns = numpy.unique(columns, return_inverse=True)
    own, width = numpy.arange(len(names)), len(column_names)
    unmatched = numpy.full(len(names), (len(names) + 1.0) * _COST_STEPS)
    # The solver takes a cost of 0 for no edge.
    weights = numpy.concatenate([numpy.rint(costs * _COST_STEPS), unmatched]) + 1
    places = numpy.concatenate([rows, own], dtype="int32"), numpy.concatenate([columns, width + own], dtype="int32")
    rows, columns = min_weight_full_bipartite_matching(csr_array((weights, places)))
    matched = columns < width
    return list(zip(names[rows[matched]].tolist(), column_names[columns[matched]].tolist(), strict=True))
