"""Finds the slices on which one result is worse than another by more than chance can explain."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.metric import Metric
from pytest_mmeval.metrics.kinds import PARTED_KINDS
from pytest_mmeval.runs.record import tag_values
from pytest_mmeval.runs.result import Result, Value
from pytest_mmeval.stats.multiple import holm
from pytest_mmeval.stats.paired import ALPHA, FEWEST_LOSSES, Pairing
from pytest_mmeval.text import count

_MOST_NAMED = 5
Values = Mapping[str, Value]


class WorseSlice(NamedTuple):
    tag: str
    value: str
    pairing: Pairing
    # Corrected for the number of slices that were tested.
    p_value: float

    def to_json(self) -> dict[str, Any]:
        figures = {"before": self.pairing.before, "after": self.pairing.after, "n": len(self.pairing.gains)}
        return {"tag": self.tag, "value": self.value, **figures, "p_value": self.p_value}

    def in_words(self, metric: Metric) -> str:
        change = f"{metric.show(self.pairing.before)} → {metric.show(self.pairing.after)}"
        return f"{self.tag}={self.value} {change} on {count(len(self.pairing.gains), 'sample')}"


def worse_slices(
    part: Result,
    earlier: Values,
    now: Values,
    pair: Callable[[Values, Values], Pairing | None],
    of_parts: Mapping[tuple[str, str], Pairing | None] | None = None,
) -> list[WorseSlice]:
    """The largest loss first. If nothing has changed, the chance that any is named is at most ALPHA."""
    pairings = {
        key: pair({id: earlier[id] for id in ids}, {id: now[id] for id in ids})
        for key, ids in _slices(part, earlier.keys() & now.keys()).items()
    }
    tested = []
    for (tag, value), pairing in {**pairings, **(of_parts or {})}.items():
        if pairing:
            # The test takes time, and a slice that lost nothing cannot fail it.
            tested.append(WorseSlice(tag, value, pairing, pairing.p_value(0) if pairing.drop > 0 else 1.0))
    corrected = holm([each.p_value for each in tested])
    found = [each._replace(p_value=p) for each, p in zip(tested, corrected, strict=True) if p <= ALPHA]
    return sorted(found, key=lambda each: each.pairing.drop, reverse=True)


def part_pairings(before: Result, after: Result, name: str) -> dict[tuple[str, str], Pairing | None]:
    """For the slices that lie within samples, such as fields."""
    found = {}
    for tag in after.part_tags:
        if tag in before.part_tags and name in PARTED_KINDS[tag].standard_metrics:
            for value in after.shown_parts(tag):
                old, new = before.in_part(tag, value), after.in_part(tag, value)
                found[tag, value] = new.pair(name, old.values(name), new.values(name))
    return found


def slice_lines(slices: Sequence[WorseSlice], metric: Metric) -> Iterator[str]:
    yield from (each.in_words(metric) for each in slices[:_MOST_NAMED])
    if others := slices[_MOST_NAMED:]:
        yield f"{count(len(others), 'more slice')} with smaller losses"


def _slices(part: Result, shared: set[str]) -> dict[tuple[str, str], set[str]]:
    """Those that are a part of the whole, and large enough to show a loss. The others would only blunt the test."""
    found: dict[tuple[str, str], set[str]] = {}
    for record in part.records:
        if record.id in shared:
            for tag in record.tags:
                for value in tag_values(record.tags, tag):
                    found.setdefault((tag, value), set()).add(record.id)
    return {key: ids for key, ids in found.items() if FEWEST_LOSSES <= len(ids) < len(shared)}
