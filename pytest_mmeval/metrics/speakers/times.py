"""The seconds behind the diarization error rate (DER), for one recording."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_mmeval.segment import Segment

if TYPE_CHECKING:
    from numpy.typing import NDArray

Stretch = tuple[float, float]
# Floating point leaves slivers, as between 0.1 + 0.2 and 0.3. Nothing is counted finer than a microsecond.
_DIGITS = 6


class Seconds(NamedTuple):
    missed: float
    false_alarm: float
    confusion: float
    speech: float

    @property
    def errors(self) -> float:
        return self.missed + self.false_alarm + self.confusion


class TimeErrors(NamedTuple):
    seconds: Seconds
    # For each of the system's speakers who has one, the reference's speaker that they stand for.
    partners: dict[str, str]
    # For each kind of error, when it was made.
    stretches: dict[str, list[Stretch]]


class ScoredTime(NamedTuple):
    """All of `within`, or all time if that is None, less `without`."""

    within: Sequence[Stretch] | None = None
    without: Sequence[Stretch] = ()

    def touches(self, segment: Segment) -> bool:
        if any(start <= segment.start and segment.end <= end for start, end in self.without):
            return False
        return self.within is None or any(start <= segment.end and segment.start <= end for start, end in self.within)


def time_errors(
    segments: Sequence[Segment], reference: Sequence[Segment], collar: float, scored: ScoredTime
) -> TimeErrors:
    """Time is cut at every boundary, so that within a piece the same people speak throughout."""
    import numpy
    from scipy.optimize import linear_sum_assignment

    true, found = _by_speaker(reference), _by_speaker(segments)
    boundaries = [time for turns in true.values() for time in turns.ravel().tolist()] if collar else []
    unscored = _array([*scored.without, *((time - collar, time + collar) for time in boundaries)])
    within = _array(scored.within or ())
    edges = numpy.unique(numpy.concatenate([*true.values(), *found.values(), unscored, within]))

    lengths = numpy.diff(edges)
    lengths[_covered(edges, unscored)] = 0
    if scored.within is not None:
        lengths[~_covered(edges, within)] = 0
    true_activity, found_activity = _activity(edges, true), _activity(edges, found)
    shared = ((true_activity * lengths) @ found_activity.T).toarray()
    pairs = [pair for pair in zip(*linear_sum_assignment(shared, maximize=True), strict=True) if shared[pair] > 0]
    rows, columns = numpy.array(pairs, int).reshape(-1, 2).T

    speaking, heard = true_activity.sum(axis=0), found_activity.sum(axis=0)
    right = (true_activity[rows] * found_activity[columns]).sum(axis=0)
    wrong = {
        "missed": (speaking - heard).clip(min=0),
        "false_alarm": (heard - speaking).clip(min=0),
        "confusion": numpy.minimum(speaking, heard) - right,
    }
    true_names, found_names = list(true), list(found)
    return TimeErrors(
        Seconds(*(round(float((people * lengths).sum()), _DIGITS) for people in (*wrong.values(), speaking))),
        {found_names[column]: true_names[row] for row, column in pairs},
        {kind: _stretches(edges, people * lengths > 0) for kind, people in wrong.items()},
    )


def _array(stretches: Sequence[Stretch]) -> NDArray[Any]:
    import numpy

    return numpy.array(stretches, float).reshape(-1, 2).round(_DIGITS)


def _by_speaker(segments: Sequence[Segment]) -> dict[str, NDArray[Any]]:
    """In order of name, so that the order of a file's lines never settles a tie."""
    turns: dict[str, list[Stretch]] = {}
    for each in segments:
        if each.end > each.start:
            turns.setdefault(each.label, []).append((each.start, each.end))
    return {speaker: _array(turns[speaker]) for speaker in sorted(turns)}


def _covered(edges: NDArray[Any], stretches: NDArray[Any]) -> NDArray[Any]:
    """For each piece between two edges, whether any of the stretches holds it."""
    import numpy

    starts, ends = (numpy.bincount(edges.searchsorted(times), minlength=len(edges)) for times in stretches.T)
    is_covered: NDArray[Any] = (starts - ends).cumsum()[:-1] > 0
    return is_covered


def _activity(edges: NDArray[Any], speakers: dict[str, NDArray[Any]]) -> Any:
    """A row for each speaker, with 1 for each piece in which they speak. A system may name thousands of speakers."""
    import numpy
    from scipy.sparse import csr_array

    pieces = [_covered(edges, turns).nonzero()[0] for turns in speakers.values()]
    columns = numpy.concatenate([numpy.zeros(0, int), *pieces])
    row_starts = numpy.cumsum([0, *map(len, pieces)])
    return csr_array((numpy.ones(len(columns)), columns, row_starts), shape=(len(pieces), max(0, len(edges) - 1)))


def _stretches(edges: NDArray[Any], is_marked: NDArray[Any]) -> list[Stretch]:
    import numpy

    changes = numpy.diff(is_marked, prepend=False, append=False).nonzero()[0]
    return [(start, end) for start, end in edges[changes].reshape(-1, 2).tolist()]
