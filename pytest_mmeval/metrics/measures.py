"""What every kind of whole-set figure has in common. `kinds.py` lists the kinds, and each has a file of its own."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, NotRequired, Self, TypedDict

from pytest_mmeval.doubts import DoubtKind
from pytest_mmeval.metric import Metric
from pytest_mmeval.stats.pooled import Counts, Pooled

from .views import Harm, View

# Each piece is text that both have, or else a pair: what the reference has there, and what the reply has.
Alignment = list[str | tuple[str, str]]


class Measure(TypedDict):
    """One sample's counts, as they are stored. docs/runs.md describes the fields."""

    kind: str
    counts: Counts
    # How they were made, in words. Runs that differ in this do not compare.
    rules: str
    settings: Mapping[str, Any]
    # Whether the reference was the row's answer, which is then known for a sample that ended in an error too.
    of_answer: NotRequired[bool]
    alignment: NotRequired[Alignment]
    # The same counts for each part of the sample, such as each field, by its name.
    parts: NotRequired[dict[str, Counts]]
    # Whether the reference was an empty cell, and not a tag such as [silence].
    is_blank: NotRequired[bool]
    # The length of the clip that a transcript is of, and about when the transcript ends if that is early.
    seconds: NotRequired[float]
    heard_until: NotRequired[float]
    # The true and the predicted place, and the picture that they are on, for the page to draw.
    places: NotRequired[dict[str, Any]]


class Measured(NamedTuple):
    """What a kind makes of one sample, for its `Score` to keep."""

    # Measures with the same key are summed.
    key: str
    measure: Measure
    # The sample's own figures.
    scores: Mapping[str, float]
    # The one of those that the sample is held to, and how it fell short, if it did.
    asserted: str | None = None
    miss: str | None = None


@dataclass(frozen=True)
class PooledMetric(Metric):
    """A metric of the whole set. `measure` is the key of its counts among a record's measures."""

    measure: str = field(kw_only=True)
    pooled: Pooled = field(kw_only=True)
    # An empty reply is its best case, as for insertions, so nothing can stand in for a missing one.
    is_flattered_by_silence: bool = field(default=False, kw_only=True)
    # A sample without its counts is never taken to be meant that way, whatever else the sample recorded.
    needs_every_sample: bool = field(default=False, kw_only=True)

    @classmethod
    def of(cls, metric: Metric, measure: str, pooled: Pooled, **traits: Any) -> Self:
        declared = {each.name: getattr(metric, each.name) for each in dataclasses.fields(Metric)}
        return cls(**declared, measure=measure, pooled=pooled, **traits)

    @property
    def estimator(self) -> Pooled:
        return self.pooled


def share_metric(help: str) -> Metric:
    """From 0 to 1, where more is better."""
    return Metric(higher_is_better=True, help=help)


class Pool(ABC):
    """The measures that a result's samples have under one key. Each subclass is a kind of figure.

    A kind must name its counts and give its metrics. The defaults for the rest are the safe ones: it has no worst
    case, so a gate fails if a sample is missing, and it shows nothing beyond its figures.
    """

    # Stored with each measure. It is also the name of the method of `Score` that makes one.
    kind: ClassVar[str]
    # The metrics that it brings, which a benchmark need not declare.
    standard_metrics: ClassVar[Mapping[str, Metric]] = {}
    # Keys of which a sample has only one, and which cannot be added up. Each is also the name of a metric.
    alternatives: ClassVar[tuple[str, ...]] = ()
    # Metrics of which none speaks for the others. If one is the headline, --against tests them all.
    companions: ClassVar[tuple[str, ...]] = ()
    # Whether a sample can miss by it, and whether such a miss is a matter of degree rather than plainly wrong.
    is_asserted: ClassVar[bool] = True
    is_by_degrees: ClassVar[bool] = False
    # If runs that differ in its rules may still be compared, the doubt that the user must accept for that.
    doubt_of_other_rules: ClassVar[DoubtKind | None] = None

    def __init__(self, key: str, measures: Sequence[Measure], *, is_divided: bool = False) -> None:
        self.key, self.measures = key, measures
        # Whether other samples of the result have another of the `alternatives` or `companions`, and not this.
        self.is_divided = is_divided

    # Its counts

    @classmethod
    @abstractmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        """In the order in which the counts are stored."""

    @classmethod
    def check(cls, measure: Measure) -> None:
        """Raise ValueError if a measure that was read from a file cannot be one of this kind."""
        names = cls.count_names(measure)
        for counts in (measure["counts"], *measure.get("parts", {}).values()):
            are_numbers = all(isinstance(each, int | float) and 0 <= each < math.inf for each in counts)
            if len(counts) != len(names) or not are_numbers:
                raise ValueError(f"its counts must be {len(names)} numbers, none of them negative")

    @classmethod
    def columns(cls, measure: Measure) -> dict[str, Any]:
        """For an export, from which the figures of any subset can be computed."""
        return dict(zip(cls.count_names(measure), measure["counts"], strict=True))

    @property
    def has_only_blank_references(self) -> bool:
        return False

    @classmethod
    def upgrade_step(cls, one: Measure, other: Measure) -> str | None:
        """What to do, if their rules differ because our default has changed."""
        return None

    # Its figures

    @abstractmethod
    def metrics(self) -> dict[str, PooledMetric]:
        """By name, in the order in which they are shown."""

    @property
    def reserved_names(self) -> list[str]:
        """Those under which a sample that has these counts can record nothing else."""
        return list(self.metrics())

    @classmethod
    def alternatives_to(cls, key: str) -> list[str]:
        if key not in cls.alternatives:
            return []
        return [other for other in cls.alternatives if other != key]

    @property
    def own_metric(self) -> str:
        """The score that shows how one sample did, in place of a figure that only a set has."""
        return self.key

    def own_figure(self, measure: Measure) -> float | None:
        """For a sample that has counts and no score, as when it divides by zero."""
        return None

    @property
    def looks_like_share(self) -> bool:
        """For a figure whose units nobody declared."""
        return False

    # Its worst case

    # What a missing sample is counted as, to follow "2 errors counted as".
    worst_in_words: ClassVar[str] = "empty replies"
    # Whether a reference may be an object or a list, and not only text.
    takes_structures: ClassVar[bool] = False

    @classmethod
    def is_of_answer(cls, reference: Any, row_answer: Any) -> bool:
        """Whether the body scored against the row's answer, which is then known for a sample without counts too."""
        return isinstance(row_answer, str) and reference == row_answer

    def worst_counts(self, reference: str, reply: str) -> Counts | None:
        """For a sample that has no counts, from its row's answer and whatever reply did come."""
        return None

    def counts_for_gate(self, name: str, measure: Measure) -> Counts | None:
        """What a gate takes in place of these counts, if they are of no answer and would flatter this figure."""
        return None

    @classmethod
    def is_unanswered(cls, measure: Measure) -> bool:
        """Whether these counts show that a reply left out all that they count, though it was finished."""
        return False

    def may_reward_silence(self, name: str, measure: Measure, *, is_at_worst: bool) -> bool:
        """Whether a sample that had no reply may have improved this figure by these counts.

        `is_at_worst` says that the sample's own figure is the worst of the range.
        """
        return False

    # Its parts

    # A kind whose measures have `parts` names the slice that picks one, as in [field=total]. Its key is its `kind`.
    part_tag: ClassVar[str | None] = None

    @classmethod
    def in_part(cls, measure: Measure, part: str) -> Measured:
        """The sample as if only this part had been scored."""
        raise NotImplementedError

    @classmethod
    def is_expected(cls, counts: Counts) -> bool:
        """For a part's counts: whether the reference has that part, and not only the reply."""
        return True

    @classmethod
    def lies_within(cls, name: str, part: str) -> bool:
        """Whether the slice for `part` covers the part of this name."""
        return name == part

    def worst_parts(self, reference: Any) -> dict[str, Counts] | None:
        """As `worst_counts`, for each part of the reference."""
        return None

    # Its view

    view_title: ClassVar[str] = "confusions"

    def views(self) -> list[View]:
        """For the page."""
        return []

    def caveats(self) -> Iterator[str]:
        """What a reader must know before quoting its figures."""
        yield from ()

    def stored_summary(self) -> dict[str, Any]:
        """More fields for its result in `run.json`."""
        return {}

    @classmethod
    def harm(cls, key: str, measure: Measure, scores: Mapping[str, float]) -> Harm | None:
        """By which the page puts the worst samples first."""
        return None

    @property
    def has_spaces(self) -> bool:
        """Whether the pieces of an alignment are shown with spaces between them."""
        return True
