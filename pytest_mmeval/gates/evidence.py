"""What a gate has to go on: every planned sample in its scope is scored, counted at the worst, or named as left out."""

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_mmeval.metric import Metric
from pytest_mmeval.results.record import tags_match
from pytest_mmeval.results.result import Result
from pytest_mmeval.text import count


@dataclass(frozen=True)
class Evidence:
    metric: Metric
    name: str
    # By sample. Errors and unscored samples are in, at the `worst` value, unless there is none.
    values: dict[str, float]
    worst: float | None
    scored: int
    errors: int
    unscored: int
    without_value: int
    skipped: int

    @classmethod
    def of(cls, part: Result, name: str, tags: Mapping[str, str], wants_more: bool) -> "Evidence | None":
        """None if there is no such metric."""
        if (found := part.find(name)) is None:
            return None
        metric, read = found
        worst = worst_value(metric, wants_more)
        records = [record for record in part.records if record.has_tags(tags)]
        errors = [record for record in records if record.outcome == "error"]
        unscored = [record for record in records if part.is_unscored(record, name)]
        scored = [(r.id, value) for r in records if r.outcome != "error" and (value := read(r)) is not None]
        at_worst = [] if worst is None else [(record.id, worst) for record in errors + unscored]
        values = metric.estimator.by_sample(scored + at_worst)
        without_value = len({record.id for record in records}) - len(values)
        skipped = sum(tags_match(each, tags) for each in part.plan.skipped.values())
        return cls(metric, name, values, worst, len(scored), len(errors), len(unscored), without_value, skipped)

    @property
    def counted_at_worst(self) -> str:
        """Such as "2 errors and 1 unscored sample"; empty if there are none."""
        numbers = {"error": self.errors, "unscored sample": self.unscored}
        return " and ".join(count(number, noun) for noun, number in numbers.items() if number)

    @property
    def left_out(self) -> str:
        numbers = {"more have no value": self.without_value, "more were skipped": self.skipped}
        return ", ".join(f"{number:,} {how}" for how, number in numbers.items() if number)

    @property
    def problem(self) -> str | None:
        """Why no decision can rest on it."""
        if self.counted_at_worst and self.worst is None:
            mend = "Run again with --resume" if self.errors else "Record a value for every sample that is asked"
            return (
                f"{self.counted_at_worst} cannot be counted, as {self.name} has no worst value. "
                f"{mend}, or declare the metric's range."
            )
        if not self.scored:
            why = f": there are only {self.counted_at_worst}" if self.counted_at_worst else ""
            return f"no sample has a value for {self.name!r}{why}"
        return None


def worst_value(metric: Metric, wants_more: bool) -> float | None:
    return metric.low if wants_more else metric.high
