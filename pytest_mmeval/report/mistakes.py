"""What a model gets wrong again and again. Each kind of figure makes its own views, and the page draws them."""

from typing import NamedTuple

from pytest_mmeval.metrics.kinds import kind_of
from pytest_mmeval.metrics.measures import Alignment
from pytest_mmeval.metrics.views import Harm, Link, Matrix, Table, View
from pytest_mmeval.runs.record import Record

from .candidates import Candidate


class Shown(NamedTuple):
    """A view, and the records of the pool that it was made of."""

    view: View
    records: list[Record]

    def behind(self, link: Link) -> list[Record]:
        return [self.records[place] for place in link.places]


class Mistakes:
    """The views of one run in one result."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate
        self.titles: list[str] = []
        self._shown: list[Shown] = []
        for pool in candidate.part.pools.values():
            records = candidate.part.records_in(pool)
            for view in pool.views():
                self.titles.append(pool.view_title)
                self._shown.append(Shown(view, records))

    def __bool__(self) -> bool:
        return bool(self._shown)

    @property
    def tables(self) -> list[Shown]:
        return [each for each in self._shown if isinstance(each.view, Table)]

    @property
    def matrices(self) -> list[Shown]:
        return [each for each in self._shown if isinstance(each.view, Matrix)]


def alignment_of(record: Record) -> Alignment:
    for measure in record.measures.values():
        if alignment := measure.get("alignment"):
            return alignment
    return []


def harm(record: Record) -> Harm | None:
    """By the first of its measures that can tell."""
    for key, measure in record.measures.items():
        if found := kind_of(measure).harm(key, measure, record.scores):
            return found
    return None
