"""The shapes in which a kind of figure shows its samples. They are plain data, which the report draws."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pytest_mmeval.metric import UNBOUNDED, Metric

MOST_ROWS = 10
# Of slices that lie within samples, such as fields, only so many are shown. Gates still cover them all.
MOST_PARTS = 60
# The detail of a record that holds its rows of `Compared`.
SIDE_BY_SIDE = "side_by_side"
_MOST_COMPARED = 200


class Link(NamedTuple):
    """A number that the reader can open, to see the samples behind it."""

    number: float
    # What the page calls those samples.
    title: str
    # Their places among the pool's measures.
    places: list[int]

    @property
    def text(self) -> str:
        return f"{self.number:,.0f}" if self.number == round(self.number) else UNBOUNDED.show(self.number)


class Table(NamedTuple):
    """The first cell of a row names it."""

    headings: list[str]
    rows: list[list[str | Link]]


class MatrixCell(NamedTuple):
    # None where there is no sample.
    link: Link | None
    is_right: bool
    share_of_row: float


class MatrixRow(NamedTuple):
    name: str
    cells: list[MatrixCell]
    figure: str


class Matrix(NamedTuple):
    caption: str
    columns: list[str]
    # Whether the last of the columns is our own, for what fits none of the others.
    has_rest_column: bool
    # Over each row's figure.
    figure_heading: str
    rows: list[MatrixRow]


View = Table | Matrix


class Compared(NamedTuple):
    """A piece of one sample's answer beside the expected piece. A side that lacks it has None."""

    name: str
    given: str | None
    expected: str | None
    is_right: bool


def rows_to_show(rows: Sequence[Compared]) -> list[Compared]:
    """All of them, or of very many the first mistakes."""
    if len(rows) <= _MOST_COMPARED:
        return list(rows)
    kept = sorted(sorted(range(len(rows)), key=lambda place: rows[place].is_right)[:_MOST_COMPARED])
    return [*(rows[place] for place in kept), Compared(f"{len(rows) - len(kept):,} more", "…", "…", True)]


class Harm(NamedTuple):
    """How much one sample weighs on its figure."""

    # The greatest comes first, and the second number breaks ties.
    weight: tuple[float, float]
    # Such as "3 edits".
    text: str
    # What comes first, such as "the most edits".
    order: str


class Confusion(NamedTuple):
    """What the reference has, and what the model gave for it. Either may be empty."""

    expected: str
    given: str


def gather(occurrences: Iterable[tuple[Confusion, int]]) -> dict[Confusion, Link]:
    """From each occurrence and the place of its sample to how often each confusion came, the commonest first."""
    times: Counter[Confusion] = Counter()
    places: dict[Confusion, set[int]] = {}
    for confusion, place in occurrences:
        times[confusion] += 1
        places.setdefault(confusion, set()).add(place)
    links = {}
    for confusion, number in times.most_common():
        title = f"{confusion.expected or '(nothing)'} → {confusion.given or '(nothing)'}"
        links[confusion] = Link(number, title, sorted(places[confusion]))
    return links


def score_text(name: str, metric: Metric, value: float) -> str:
    """Such as "chrf 41.25"."""
    if value == round(value) and not metric.is_share:
        return f"{name} {value:,.0f}"
    return f"{name} {metric.show(value)}"
