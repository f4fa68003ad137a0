"""`score.fields`: how many values of a structured answer are right, in all and in each field."""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from pytest_mmeval.answers.json_values import structure_in
from pytest_mmeval.errors import SampleError
from pytest_mmeval.stats.pooled import Counts, Pooled
from pytest_mmeval.text import count, listing

from .field_matching import Match, Matcher
from .field_values import node_of
from .measures import Measure, Measured, Pool, PooledMetric, share_metric
from .views import MOST_PARTS, MOST_ROWS, Compared, Harm, Link, Table, View

if TYPE_CHECKING:
    from pytest_mmeval.stats.jackknife import Array

_RULES = "values are equal but for case and spacing, or as numbers; lists are in any order"


class FieldCounts(NamedTuple):
    """Of single values."""

    right: int
    given: int
    expected: int
    # 1 for a sample that had no answer to read.
    unanswered: int = 0

    @property
    def is_exact(self) -> bool:
        return self.right == self.given == self.expected and not self.unanswered

    @property
    def at_worst(self) -> FieldCounts:
        """Every value is wrong. Where none is expected, one invented value stands for that."""
        return FieldCounts(0, max(1, self.expected), self.expected, 1)


class ComparedFields(NamedTuple):
    measured: Measured
    rows: list[Compared]
    # Whether some list was too long to search for its best pairing.
    gave_up: bool


def expected_fields(cell: Any) -> Any:
    __tracebackhide__ = True
    try:
        return structure_in(cell)
    except ValueError as problem:
        raise SampleError(f"score.fields cannot use the expected answer: it {problem}") from None


def compare_fields(answer: Any, expected: Any) -> ComparedFields:
    """`answer` is None if there was none to read."""
    matcher = Matcher()
    matches = list(matcher.matches(node_of(answer), node_of(expected)))
    by_field = defaultdict(list)
    for match in matches:
        by_field[match.field].append(match)
    unanswered = int(answer is None)
    counts = _counted(matches, unanswered)
    if unanswered and not counts.expected:
        counts = counts.at_worst
    parts: dict[str, Counts] = {field: tuple(_counted(each, unanswered)) for field, each in by_field.items()}
    measure = Measure(kind=Fields.kind, counts=tuple(counts), rules=_RULES, settings={}, parts=parts)
    wrong = dict.fromkeys(match.field for match in matches if not match.is_right)
    miss = None if counts.is_exact else "there are no fields to score"
    if wrong and not unanswered:
        miss = f"the values differ in {listing(wrong, 5)}"
    rows = [
        Compared(
            each.label,
            each.given.text if each.given else None,
            each.expected.text if each.expected else None,
            each.is_right,
        )
        for each in matches
    ]
    return ComparedFields(Measured(Fields.kind, measure, _scores(counts), "field_f1", miss), rows, matcher.gave_up)


def _counted(matches: Sequence[Match], unanswered: int) -> FieldCounts:
    right = sum(each.is_right for each in matches)
    given = sum(each.given is not None for each in matches)
    return FieldCounts(right, given, sum(each.expected is not None for each in matches), unanswered)


def _scores(counts: FieldCounts) -> dict[str, float]:
    right, given, expected, _ = counts
    if not given and not expected:
        return {"field_f1": float(counts.is_exact), "exact": int(counts.is_exact)}
    scores = {"field_f1": 2 * right / (given + expected), "field_precision": right / max(1, given)}
    if expected:
        scores["field_recall"] = right / expected
    return {**scores, "exact": int(counts.is_exact)}


@dataclass(frozen=True)
class FieldFigure(Pooled):
    name: str

    def figures(self, sums: Array) -> Array:
        import numpy

        right, given, expected, _ = sums.T
        wholes = {
            "field_f1": (given + expected) / 2,
            # A model that gives no value at all gets 0, unless there was none to give.
            "field_precision": numpy.where(given, given, expected),
            "field_recall": expected,
        }
        found: Array = right / wholes[self.name]
        return found

    def why_no_figure(self, by_sample: Any) -> str:
        return "no value is expected"

    def _counts_in_figure(self, rows: Any) -> Any:
        given, expected = FieldCounts._fields.index("given"), FieldCounts._fields.index("expected")
        return rows[:, {"field_precision": [given], "field_recall": [expected]}.get(self.name, [given, expected])]


class Fields(Pool):
    kind = "fields"
    standard_metrics: ClassVar = {
        "field_f1": share_metric("the harmonic mean of precision and recall"),
        "field_precision": share_metric("of the values given, those that are right"),
        "field_recall": share_metric("of the values expected, those that were found"),
        "exact": share_metric(""),
    }
    part_tag = "field"
    takes_structures = True
    worst_in_words = "wrong in every field"
    view_title = "fields"

    @classmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        return FieldCounts._fields

    def metrics(self) -> dict[str, PooledMetric]:
        """`exact` is not among them, since it is a plain mean of the samples' scores."""
        return {
            name: PooledMetric.of(metric, self.key, FieldFigure(0, 1, True, name))
            for name, metric in self.standard_metrics.items()
            if name != "exact"
        }

    @property
    def own_metric(self) -> str:
        return "field_f1"

    @classmethod
    def is_of_answer(cls, reference: Any, row_answer: Any) -> bool:
        """The body may have parsed the row's JSON by itself."""
        with contextlib.suppress(ValueError):
            return bool(structure_in(row_answer) == reference)
        return False

    def worst_counts(self, reference: Any, reply: str) -> Counts | None:
        if (parts := self.worst_parts(reference)) is None:
            return None
        if field := self.measures[0]["settings"].get("field"):
            return self._sum_within(parts, field).at_worst
        return FieldCounts(0, 0, sum(FieldCounts(*each).expected for each in parts.values())).at_worst

    def worst_parts(self, reference: Any) -> dict[str, Counts] | None:
        try:
            expected = node_of(structure_in(reference))
        except ValueError:
            return None
        sizes = Counter(match.field for match in Matcher().matches(None, expected))
        return {field: FieldCounts(0, 0, size).at_worst for field, size in sizes.items()}

    def counts_for_gate(self, name: str, measure: Measure) -> Counts | None:
        """To give no answer is to give no wrong value, which would raise the precision."""
        counts = FieldCounts(*measure["counts"])
        return counts.at_worst if name == "field_precision" and counts.unanswered and not counts.given else None

    @classmethod
    def is_expected(cls, counts: Counts) -> bool:
        return bool(FieldCounts(*counts).expected)

    @classmethod
    def lies_within(cls, name: str, part: str) -> bool:
        """The slice `items` holds `items.name` and `items.price`."""
        return name == part or name.startswith(f"{part}.")

    @classmethod
    def _sum_within(cls, parts: Mapping[str, Counts], part: str) -> FieldCounts:
        within = [counts for name, counts in parts.items() if cls.lies_within(name, part)]
        return FieldCounts(*map(sum, zip(*within, strict=True))) if within else FieldCounts(0, 0, 0)

    @classmethod
    def in_part(cls, measure: Measure, part: str) -> Measured:
        """A sample that rightly lacks the field stays in, so that two runs have the same samples to compare."""
        whole = FieldCounts(*measure["counts"])
        counts = cls._sum_within(measure.get("parts", {}), part)._replace(unanswered=whole.unanswered)
        # A baseline file holds a sample that was counted at the worst in this way.
        if whole.unanswered and whole.given:
            counts = counts.at_worst
        narrowed = Measure(kind=cls.kind, counts=counts, rules=measure["rules"], settings={"field": part})
        narrowed["of_answer"] = measure.get("of_answer", False)
        scores = _scores(counts) if counts.given or counts.expected else {"exact": int(counts.is_exact)}
        return Measured(cls.kind, narrowed, scores, "field_f1", None if counts.is_exact else f"{part} is wrong")

    def caveats(self) -> Iterator[str]:
        if strays := self._strays():
            values = sum(int(link.number) for link in strays.values())
            yield (
                f"No sample expects {count(len(strays), 'field')} that the model gave ({listing(strays, 5)}). "
                f"That makes {count(values, 'wrong value')} in the whole, and in no slice by field."
            )

    def views(self) -> list[View]:
        """The fields with the most mistakes come first."""
        mistakes = {}
        for field, samples in self._by_field().items():
            if expected := sum(counts.expected for counts in samples.values()):
                lost = {place: counts.expected - counts.right for place, counts in samples.items()}
                wrong = {place: counts.given - counts.right for place, counts in samples.items()}
                row = [
                    field,
                    f"{expected:,}",
                    _link(lost, f"{field} not found"),
                    _link(wrong, f"{field} given wrongly"),
                ]
                mistakes[field] = sum(lost.values()) + sum(wrong.values()), row
        rows = [row for _, row in sorted(mistakes.values(), key=lambda each: each[0], reverse=True)]
        tables: list[View] = []
        if rows:
            tables.append(Table(["Field", "Expected", "Not found", "Given wrongly"], rows[:MOST_PARTS]))
        if strays := list(self._strays().items()):
            tables.append(Table(["Never expected", "Given"], [list(each) for each in strays[:MOST_ROWS]]))
        return tables

    @classmethod
    def harm(cls, key: str, measure: Measure, scores: Mapping[str, float]) -> Harm:
        right, given, expected, _ = FieldCounts(*measure["counts"])
        weight = given + expected - 2 * right, 1 - scores.get("field_f1", 0)
        return Harm(weight, f"{right:,} of {max(given, expected):,} right", "the most wrong values")

    def _by_field(self) -> dict[str, dict[int, FieldCounts]]:
        """The counts of each sample that has the field on either side, by the sample's place."""
        found: dict[str, dict[int, FieldCounts]] = defaultdict(dict)
        for place, measure in enumerate(self.measures):
            for field, counts in measure.get("parts", {}).items():
                found[field][place] = FieldCounts(*counts)
        return found

    def _strays(self) -> dict[str, Link]:
        """The fields that no sample expects, the commonest first."""
        links = {
            field: Link(sum(counts.given for counts in samples.values()), f"{field} given", list(samples))
            for field, samples in self._by_field().items()
            if not any(counts.expected for counts in samples.values())
        }
        return dict(sorted(links.items(), key=lambda each: (-each[1].number, each[0])))


def _link(numbers: Mapping[int, int], title: str) -> str | Link:
    places = [place for place, number in numbers.items() if number]
    return Link(sum(numbers.values()), title, places) if places else "0"
