"""What a model gets wrong again and again: the commonest edits of its transcripts, and its confusion matrix."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from pytest_mmeval.runs.record import Record

from .candidates import Candidate

MOST_LISTED = 10
MOST_CLASSES = 20


class Mistake(NamedTuple):
    """What the reference has, and what the model gave for it. Either may be empty."""

    expected: str
    given: str
    times: int
    records: list[Record]


class MatrixRow(NamedTuple):
    name: str
    total: int
    cells: list[Mistake]


class Harm(NamedTuple):
    """How much a sample that is scored by degrees weighs on its figure, to put the worst first."""

    weight: tuple[float, float]
    # `edits` or `chrf`
    by: str


class Mistakes:
    """Those of one run in one result."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate

    @cached_property
    def edits(self) -> dict[str, list[Mistake]]:
        pairs = ((tuple(piece), r) for r in self.candidate.part.records for piece in alignment_of(r) if _is_edit(piece))
        found: dict[str, list[Mistake]] = {"Misheard": [], "Left out": [], "Added": []}
        for each in self._gathered(pairs):
            found["Added" if not each.expected else "Misheard" if each.given else "Left out"].append(each)
        return {kind: mistakes[:MOST_LISTED] for kind, mistakes in found.items() if mistakes}

    @cached_property
    def columns(self) -> list[str]:
        """The matrix's classes, and then "" if some reply was no class. Empty if there are too many to draw."""
        names = {name for cell in self._cells for name in (cell.expected, cell.given)}
        ordered = sorted(names, key=lambda name: (not name, name.zfill(20) if name.isdecimal() else name))
        return ordered if len(names - {""}) <= MOST_CLASSES else []

    @cached_property
    def matrix(self) -> list[MatrixRow]:
        found = {(cell.expected, cell.given): cell for cell in self._cells}
        rows = {
            true: [found.get((true, given)) or Mistake(true, given, 0, []) for given in self.columns]
            for true in filter(None, self.columns)
        }
        return [MatrixRow(true, sum(cell.times for cell in cells), cells) for true, cells in rows.items()]

    @cached_property
    def confusions(self) -> list[Mistake]:
        """In place of a matrix that is too large."""
        return [] if self.columns else [cell for cell in self._cells if cell.expected != cell.given][:MOST_LISTED]

    def __bool__(self) -> bool:
        return bool(self.edits or self._cells)

    @cached_property
    def _cells(self) -> list[Mistake]:
        records = [record for record in self.candidate.part.records if "classification" in record.measures]
        counts = (record.measures["classification"]["counts"] for record in records)
        return self._gathered(zip(((true, given or "") for true, given in counts), records, strict=True))

    def _gathered(self, pairs: Iterable[tuple[tuple[str, ...], Record]]) -> list[Mistake]:
        """The commonest first."""
        times: Counter[tuple[str, ...]] = Counter()
        records: dict[tuple[str, ...], dict[int, Record]] = {}
        for pair, record in pairs:
            times[pair] += 1
            records.setdefault(pair, {})[id(record)] = record
        return [Mistake(pair[0], pair[1], count, list(records[pair].values())) for pair, count in times.most_common()]


def alignment_of(record: Record) -> list[str | tuple[str, str]]:
    return next((each["alignment"] for each in record.measures.values() if each.get("alignment")), [])


def _is_edit(piece: object) -> bool:
    return not isinstance(piece, str)


def harm(record: Record) -> Harm | None:
    for key, measure in record.measures.items():
        if measure["kind"] == "transcription":
            return Harm((sum(measure["counts"][:3]), record.scores.get(key, 0)), "edits")
        if measure["kind"] == "translation" and "chrf" in record.scores:
            return Harm((100 - record.scores["chrf"], 0), "chrf")
    return None
