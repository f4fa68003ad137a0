"""Lays out the page's curves. Places run from 0 to 100, from the left and from the top."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_mmeval.metric import Metric
from pytest_mmeval.report.figures import interval_text
from pytest_mmeval.report.html.charts import MOST_SLICES, Scale
from pytest_mmeval.stats.changes import Shape
from pytest_mmeval.stats.history import WHOLE, Slice
from pytest_mmeval.stats.intervals import Estimate

from . import sentences
from .stretch import Point, Stretch
from .trends import Trend

# With more runs than this, a slice's dots would merge, and make the page large.
_MOST_DOTS_IN_SLICE = 60


class Dot(NamedTuple):
    x: float
    y: float
    text: str
    has_faults: bool


class Path(NamedTuple):
    """Runs that compare. `line` and `band` are the points of an SVG polyline and polygon."""

    line: str
    band: str


class Rule(NamedTuple):
    """A straight line that shows what an alarm found."""

    x1: float
    y1: float
    x2: float
    y2: float
    is_lasting: bool


class Curve(NamedTuple):
    name: str
    latest: str
    paths: list[Path]
    dots: list[Dot]
    rules: list[Rule]
    # The place and the text of each.
    ticks: list[tuple[float, str]]
    alarms: list[sentences.Alarm]


class TagCurves(NamedTuple):
    tag: str
    curves: list[Curve]
    left_out: int


_Series = list[tuple[Stretch, Point, Estimate]]


class Curves:
    """Those of one trend. Runs that led with another metric than the latest are not drawn."""

    def __init__(self, trend: Trend) -> None:
        self._trend, self._metric = trend, trend.stretches[-1].metric
        self._stretches = [each for each in trend.stretches if each.name == trend.stretches[-1].name]
        self._alarms = [alarm for alarm in sentences.alarms(trend) if alarm.stretch in self._stretches]

    @property
    def whole(self) -> Curve:
        return self._curve(WHOLE, self._axis([WHOLE], ticks=5))

    @property
    def breaks(self) -> list[float]:
        pairs = itertools.pairwise(self._trend.points)
        return [self._x(point.place - 0.5) for (old, _), (new, point) in pairs if old is not new]

    @property
    def gaps(self) -> list[tuple[float, str]]:
        """The runs that were left out."""
        places = {entry: place for place, entry in enumerate(self._trend.entries)}
        return [(self._x(places[entry]), f"{entry.label} is left out: {why}") for entry, why in self._trend.left_out]

    def by_tag(self) -> Iterator[TagCurves]:
        """A tag's slices share a scale, and those with an alarm come first. Of very many, the largest are drawn."""
        sizes: Counter[Slice] = Counter()
        for stretch in self._stretches:
            sizes.update({name: sum(each["n"] for _, each in figures) for name, figures in stretch.figures.items()})
        alarmed = dict.fromkeys(alarm.drop.slice for alarm in self._alarms if alarm.drop.slice in sizes)
        for tag in dict.fromkeys(name[0] for name in sizes if name != WHOLE):
            names = [name for name in sizes if name[0] == tag]
            largest = set(sorted(names, key=sizes.__getitem__, reverse=True)[:MOST_SLICES])
            kept = [name for name in alarmed if name[0] == tag]
            kept += [name for name in names if name in largest and name not in alarmed]
            axis = self._axis(kept, ticks=3)
            yield TagCurves(tag, [self._curve(name, axis) for name in kept], len(names) - len(kept))

    def _series(self, name: Slice) -> _Series:
        return [
            (stretch, stretch.points[run], figure)
            for stretch in self._stretches
            for run, figure in stretch.figures.get(name, ())
        ]

    def _axis(self, names: Sequence[Slice], ticks: int) -> list[float]:
        low, high = math.inf, -math.inf
        for name in names:
            for _, _, figure in self._series(name):
                low, high = min(low, _ends(figure)[0]), max(high, _ends(figure)[1])
        return _round_values(low, high, ticks)

    def _x(self, place: float) -> float:
        return round(100 * (place + 0.5) / len(self._trend.entries), 2)

    def _curve(self, name: Slice, axis: Sequence[float]) -> Curve:
        scale, series = Scale(axis[-1], axis[0]), self._series(name)
        has_dots = name == WHOLE or len(series) <= _MOST_DOTS_IN_SLICE
        dots = [
            Dot(self._x(point.place), scale.at(figure["mean"]), self._text(name, point, figure), name in point.faults)
            for _, point, figure in (series if has_dots else series[-1:])
        ]
        paths = [self._path(list(group), scale) for _, group in itertools.groupby(series, key=lambda each: each[0])]
        alarms = [alarm for alarm in self._alarms if alarm.drop.slice == name]
        rules = [rule for alarm in alarms for rule in self._rules(alarm, scale)]
        ticks = [(scale.at(value), _tick_text(self._metric, value)) for value in axis]
        return Curve(name[1], self._metric.show(series[-1][2]["mean"]), paths, dots, rules, ticks, alarms)

    def _text(self, name: Slice, point: Point, figure: Estimate) -> str:
        faults = f", {point.faults[name]:,} in error or unscored" if name in point.faults else ""
        interval = interval_text(self._metric, figure)
        return f"{point.entry.label}: {self._metric.show(figure['mean'])} ({interval}), n={figure['n']:,}{faults}"

    def _path(self, series: _Series, scale: Scale) -> Path:
        places: list[tuple[float, Estimate]] = [(point.place, figure) for _, point, figure in series]
        if len(places) == 1:
            # A run that stands alone needs some width for its interval to show.
            place, figure = places[0]
            places = [(place - 0.15, figure), (place + 0.15, figure)]
        line = [(place, figure["mean"]) for place, figure in places]
        lows = [(place, _ends(figure)[0]) for place, figure in places]
        highs = [(place, _ends(figure)[1]) for place, figure in reversed(places)]
        return Path(*(" ".join(f"{self._x(x):g},{scale.at(y):g}" for x, y in each) for each in (line, lows + highs)))

    def _rules(self, alarm: sentences.Alarm, scale: Scale) -> Iterator[Rule]:
        change, points = alarm.drop.change, alarm.stretch.points
        old, new = scale.at(change.old), scale.at(change.new)
        first, start, end = (points[run].place for run in (change.before[0], change.start, change.after[-1]))
        corners: list[tuple[float, float]]
        if change.shape is Shape.DRIFT:
            corners = [(first, old), (start - 1, old), (end, new)]
        else:
            settled = points[change.after[0]].place
            corners = [(first, old), (start - 0.5, old), (settled - 0.5, new), (end + 0.3, new)]
        for (x1, y1), (x2, y2) in itertools.pairwise(corners):
            yield Rule(self._x(x1), y1, self._x(x2), y2, alarm.is_lasting)


def _ends(figure: Estimate) -> tuple[float, float]:
    if figure["low"] is None or figure["high"] is None:
        return figure["mean"], figure["mean"]
    return figure["low"], figure["high"]


def _round_values(low: float, high: float, about: int) -> list[float]:
    """Evenly spaced, from at most `low` to at least `high`."""
    if math.isclose(low, high):
        high = low + (abs(low) / 10 or 1)
    rough = (high - low) / about
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if power * factor >= rough)
    return [step * number for number in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _tick_text(metric: Metric, value: float) -> str:
    return f"{100 * value:g}%" if metric.is_share else f"{value:,g}"
