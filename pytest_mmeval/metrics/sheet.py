"""All that a body told its `score`, and what of that goes into the sample's record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_mmeval.metric import UNBOUNDED, Metric

from .kinds import kind_of
from .measures import Measure


@dataclass
class ScoreSheet:
    declared: Mapping[str, Metric]
    values: dict[str, float] = field(default_factory=dict)
    answer: Any = None
    # An answer of None is an unreadable one only if the body set it.
    has_answer: bool = False
    expected: Any = None
    details: dict[str, Any] = field(default_factory=dict)
    # The metrics that were asserted on, in order.
    asserted: list[str] = field(default_factory=list)
    # By metric, how each assertion that did not hold fell short.
    shortfalls: dict[str, str] = field(default_factory=dict)
    # Whether the first assertion is on a text that is scored by degrees, whose miss is not plainly wrong.
    is_inexact: bool = False
    # For each number whose asserted bounds state a direction, whether higher is better.
    directions: dict[str, bool] = field(default_factory=dict)
    scales: dict[str, list[float]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)
    files: dict[str, str | bytes] = field(default_factory=dict)
    exports: dict[str, Any] = field(default_factory=dict)
    graded: bool = True
    measures: dict[str, Measure] = field(default_factory=dict)
    # The names of the metrics that those count towards.
    whole_set_names: set[str] = field(default_factory=set)
    # What each measure's counts were made against.
    references: dict[str, Any] = field(default_factory=dict)
    # Whether the rules leave the sample's reference out.
    has_empty_reference: bool = False
    # Whether it was scored as a clip without speech, for which an empty reply is right.
    expects_no_words: bool = False

    @property
    def misses(self) -> list[str]:
        return list(self.shortfalls.values())

    def scores_without_credit(self) -> dict[str, float]:
        """For a sample whose reply was empty. That meets an assertion such as `"bomb" not in reply.text`.

        It must earn nothing by that. A number is taken away, since a sample without one counts at the worst.
        """
        scores = dict(self.values)
        for name in set(self.asserted) - self.whole_set_names:
            metric = self._range_of(name)
            wants_more = self.directions.get(name, metric.wants_more)
            worst = metric.worst(wants_more)
            if type(scores[name]) is int:
                scores[name] = 0 if wants_more else 1
            elif worst is None and name in self.shortfalls:
                continue  # No worst value could take its place, and to drop a miss would improve the mean.
            elif scores[name] != worst:
                del scores[name]
        return scores

    def stored_measures(self, row_answer: Any, storable: Callable[[Any], Any]) -> dict[str, Measure]:
        """`storable` makes plain JSON of what users and models wrote, and hides any key in it."""
        stored = {key: measure.copy() for key, measure in self.measures.items()}
        for key, measure in stored.items():
            if key in self.references:
                measure["of_answer"] = kind_of(measure).is_of_answer(self.references[key], row_answer)
            if "alignment" in measure:
                # An alignment holds normalised text, in which a key is still readable but can no longer be found.
                texts = [self.answer, self.expected]
                has_key = storable(texts) != texts
                measure["alignment"] = [] if has_key else storable(measure["alignment"])
        return stored

    def _range_of(self, name: str) -> Metric:
        if name in self.declared:
            return self.declared[name]
        if name in self.scales:
            return Metric(*self.scales[name])
        return UNBOUNDED
