"""What one run's result gives a trend: a value for each sample, or the reason why it gives none."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pytest_mmeval.gates.evidence import Evidence, no_figure
from pytest_mmeval.metric import Metric
from pytest_mmeval.report.candidates import Candidate
from pytest_mmeval.runs.record import Record, tag_values
from pytest_mmeval.runs.result import Result, Value
from pytest_mmeval.stats.history import Slice
from pytest_mmeval.text import count

# Beyond this share of errors, a run says more about the server than about the model.
_MOST_ERRORS = 0.5
# Where nothing is the worst value, earlier values may stand in for up to this share of the items.
_MOST_STAND_INS = 0.05


class Unusable(Exception):
    """Its text says why a result is left out."""


@dataclass(frozen=True)
class Reading:
    name: str
    metric: Metric
    # Errors and unscored samples are in at the worst value, as for a gate, if there is one.
    values: dict[str, Value]
    # The records that ended in an error, or that owe a value.
    faults: list[Record]
    # What those count as, in words, or None if there is no worst value.
    worst: str | None

    def filled_from(self, earlier: Mapping[str, Value]) -> dict[str, Value]:
        """A sample without a value keeps its last one, since to drop a hard sample would look like a gain."""
        return {record.id: earlier[record.id] for record in self.faults if record.id in earlier} | self.values


def read_result(candidate: Candidate, name: str | None) -> Reading:
    """Raises `Unusable`."""
    part = candidate.part
    if handicap := candidate.handicap:
        raise Unusable(handicap)
    errors = sum(record.outcome == "error" for record in part.records)
    if errors > _MOST_ERRORS * len(part.records):
        raise Unusable("over half of its samples ended in an error")
    if name is None:
        raise Unusable("it has no scores")
    metric = part.metrics[name]
    evidence = Evidence.of(part, name, {}, metric.wants_more)
    assert evidence
    _check_doubts(evidence, candidate.accepted)
    faults = [record for record in part.records if record.outcome == "error" or part.is_unscored(record, name)]
    if metric.higher_is_better is None:
        reading = Reading(name, metric, part.values(name), faults, None)
    else:
        reading = Reading(name, metric, evidence.values, faults, evidence.worst)
    if reading.worst is None and len(faults) > _MOST_STAND_INS * len(part.records):
        raise Unusable(f"{evidence.counted_at_worst} cannot be counted, as {name} has no worst value")
    if part.estimate(name, reading.values) is None:
        raise Unusable(no_figure(part, name, reading.values, f"on its {count(len(reading.values), 'sample')}"))
    return reading


def _check_doubts(evidence: Evidence, accepted: Collection[str]) -> None:
    for kind, cause in evidence.doubts:
        if kind.name not in accepted:
            raise Unusable(f"{cause}. To keep it anyway, pass --accept={kind.name}")


def slices_of(part: Result, records: Collection[Record]) -> dict[Slice, list[str]]:
    """The ids of these records in each slice, with the slices in the benchmark's order."""
    found: dict[Slice, dict[str, None]] = {
        (tag, value): {} for tag, values in part.plan.tags.items() for value in values
    }
    for record in records:
        for tag in part.plan.tags:
            for value in tag_values(record.tags, tag):
                found.setdefault((tag, value), {})[record.id] = None
    return {name: list(ids) for name, ids in found.items() if ids}
