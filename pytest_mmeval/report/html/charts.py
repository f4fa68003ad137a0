"""Lays out the report's bars: where a mean, its interval and chance fall on a track from 0 to 100."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.metric import Metric
from pytest_mmeval.report.candidates import Candidate
from pytest_mmeval.report.comparison import Comparison, Standing
from pytest_mmeval.report.figures import interval_text
from pytest_mmeval.runs.parts import record_in_part
from pytest_mmeval.runs.record import Record
from pytest_mmeval.stats.intervals import Estimate

MOST_SLICES = 60

Figures = Mapping[str, Estimate]


class Extent(NamedTuple):
    start: float
    width: float


class Scale(NamedTuple):
    low: float
    high: float

    @classmethod
    def of(cls, metric: Metric, figures: Iterable[Mapping[str, Any]]) -> "Scale":
        """The metric's own range if it has one, or else from zero to the furthest interval."""
        ends = [0.0, *(each[end] for each in figures for end in ("mean", "low", "high") if each[end] is not None)]
        low, high = metric.bounds or (min(ends), max(ends))
        return cls(low, high if high > low else low + 1)

    def at(self, value: float) -> float:
        return round(min(100, max(0, 100 * (value - self.low) / (self.high - self.low))), 2)

    def span(self, first: float, second: float) -> Extent:
        start, end = sorted((self.at(first), self.at(second)))
        return Extent(start, round(end - start, 2))


class Mark(NamedTuple):
    """A chance level or floor."""

    name: str
    text: str
    at: float


class Bar(NamedTuple):
    candidate: Candidate
    mean: str
    interval: str
    n: int
    fill: Extent
    whisker: Extent | None
    marks: list[Mark]
    # Alone and without a range, a bar would be full whatever its value.
    has_scale: bool = True


class Group(NamedTuple):
    """A metric or a slice, with a bar for each run that has it."""

    name: str
    help: str
    bars: list[Bar]


class Chart(NamedTuple):
    tag: str
    groups: list[Group]
    left_out: int


class Charts:
    """The bars of one suite, split and mode."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self._candidates = [standing.candidate for standing in comparison.standings]
        found = {
            name: metric for candidate in reversed(self._candidates) for name, metric in candidate.part.metrics.items()
        }
        self._marks = {name: metric.chance_of for name, metric in found.items() if metric.chance_of in found}
        names = sorted(found, key=lambda name: name != comparison.headline)
        self.metrics = {name: found[name] for name in names if name not in self._marks or name == comparison.headline}

    def standing(self, standing: Standing) -> Bar | None:
        name = self._comparison.headline
        if name is None or standing.figure is None:
            return None
        scale = Scale.of(self.metrics[name], (each.figure for each in self._comparison.standings if each.figure))
        marks = {
            mark: found
            for mark in self.mark_names(name)
            if (found := self._comparison.figure(standing.candidate, mark))
        }
        return self._bar(standing.candidate, name, {**marks, name: standing.figure}, scale)

    def totals(self) -> Iterator[Group]:
        """Every metric, the headline first."""
        figures = {candidate: candidate.result["metrics"] for candidate in self._candidates}
        for name, metric in self.metrics.items():
            has_odd_range = metric.bounds and metric.low != 0
            notes = [
                metric.help,
                f"from {metric.low:g} to {metric.high:g}" if has_odd_range else "",
                "lower is better" if metric.higher_is_better is False else "",
            ]
            bars = self._bars(name, figures, self._scale(name, figures.values()))
            if len(bars) == 1 and not metric.bounds and not bars[0].marks:
                bars = [bars[0]._replace(has_scale=False)]
            yield Group(name, "; ".join(filter(None, notes)), bars)

    def slices(self, name: str) -> list[Chart]:
        """A metric by each tag, all on one scale. Of a tag with very many values, the commonest."""
        tags: dict[str, dict[str, dict[Candidate, Figures]]] = {}
        for candidate in self._candidates:
            for tag, values in candidate.result["slices"].items():
                for value, figures in values.items():
                    if name in figures:
                        tags.setdefault(tag, {}).setdefault(value, {})[candidate] = figures
        kept = {tag: _commonest(values, name) for tag, values in tags.items()}
        scale = self._scale(name, (f for values in kept.values() for runs in values.values() for f in runs.values()))
        return [
            Chart(
                tag,
                [Group(value, "", self._bars(name, runs, scale)) for value, runs in values.items()],
                len(tags[tag]) - len(values),
            )
            for tag, values in kept.items()
        ]

    def missed_in_part(self, tag: str, value: str) -> list[Record] | None:
        """For a slice that lies within samples, such as a field: those that have it wrong. None for a tag's."""
        parts = [candidate.part for candidate in self._candidates if tag in candidate.part.part_tags]
        missed = [
            record
            for part in parts
            for record in part.records
            if record_in_part(record, tag, value).outcome == "missed"
        ]
        return missed if parts else None

    def mark_names(self, name: str) -> list[str]:
        return [mark for mark, marked in self._marks.items() if marked == name]

    def _scale(self, name: str, figures: Iterable[Figures]) -> Scale:
        names = [name, *self.mark_names(name)]
        return Scale.of(self.metrics[name], (each[n] for each in figures for n in names if n in each))

    def _bars(self, name: str, figures: Mapping[Candidate, Figures], scale: Scale) -> list[Bar]:
        return [self._bar(candidate, name, each, scale) for candidate, each in figures.items() if name in each]

    def _bar(self, candidate: Candidate, name: str, figures: Figures, scale: Scale) -> Bar:
        metric, figure = candidate.part.metrics[name], figures[name]
        levels = {mark: figures[mark]["mean"] for mark in self.mark_names(name) if mark in figures}
        return Bar(
            candidate,
            metric.show(figure["mean"]),
            interval_text(metric, figure),
            figure["n"],
            scale.span(0, figure["mean"]),
            _whisker(figure, scale),
            [Mark(mark, metric.show(level), scale.at(level)) for mark, level in levels.items()],
        )


def differences(figures: Sequence[Mapping[str, Any]]) -> list[tuple[float, Extent | None]]:
    """Each paired difference's mean and interval, on one scale with zero in the middle."""
    ends = [abs(each[end]) for each in figures for end in ("mean", "low", "high") if each[end]]
    reach = 1.05 * max(ends) if ends else 1
    scale = Scale(-reach, reach)
    return [(scale.at(each["mean"]), _whisker(each, scale)) for each in figures]


def _whisker(figure: Mapping[str, Any], scale: Scale) -> Extent | None:
    return None if figure["low"] is None else scale.span(figure["low"], figure["high"])


def _commonest(values: dict[str, dict[Candidate, Figures]], name: str) -> dict[str, dict[Candidate, Figures]]:
    sizes = {value: max(figures[name]["n"] for figures in runs.values()) for value, runs in values.items()}
    kept = set(sorted(sizes, key=lambda value: -sizes[value])[:MOST_SLICES])
    return {value: runs for value, runs in values.items() if value in kept}
