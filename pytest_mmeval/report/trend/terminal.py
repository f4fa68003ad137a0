"""Trends as lines for a terminal."""

import itertools
import math
import sys
from collections.abc import Iterable, Iterator

from pytest_mmeval.report.figures import interval_text
from pytest_mmeval.report.text.columns import Line, table
from pytest_mmeval.stats.history import WHOLE
from pytest_mmeval.stats.intervals import mean
from pytest_mmeval.text import count, one_line

from . import sentences
from .stretch import Point, Stretch
from .trends import Trend, Trends

_BARS = "▁▂▃▄▅▆▇█"
_BREAK = "│"
_MOST_BARS = 60
# Without -v: the runs that a table has in full, the results that get a table, and the alarms and names of each result.
_MOST_ROWS, _MOST_TABLES, _MOST_ALARMS, _MOST_NAMES = 8, 3, 20, 5


def trend_lines(trends: Trends, *, in_full: bool = False) -> Iterator[Line]:
    most = sys.maxsize if in_full else _MOST_NAMES
    yield sentences.heading(trends), "bold"
    yield from ((line, "yellow") for line in sentences.not_followed(trends, most))
    for trend in trends.trends:
        yield "", ""
        yield one_line(f"{trend.title} · {sentences.subtitle(trend)}"), "bold"
        if trend.stretches:
            yield f"  {_sparkline(trend)}", ""
            if in_full or len(trends.trends) <= _MOST_TABLES:
                yield from _indented(_runs(trend, in_full=in_full))
        yield from _alarms(trend, in_full=in_full)
        yield from _indented(sentences.warnings(trend, trends, most), "yellow")
        yield from _indented(sentences.notes(trend, most))
    yield "", ""
    outcome, is_alarm = sentences.outcome(trends)
    if first := next((alarm for trend in trends.trends for alarm in sentences.alarms(trend)), None):
        outcome += f" For a closer look: {one_line(first.command, 400)}"
    yield outcome, "red" if is_alarm else "bold"


def _indented(lines: Iterable[str], style: str = "") -> Iterator[Line]:
    return ((f"  {line}", style) for line in lines)


def _sparkline(trend: Trend) -> str:
    """A bar for each run, or for the mean of several if there are many. Another metric's runs are not drawn."""
    latest = trend.stretches[-1]
    points = [(stretch, point) for stretch, point in trend.points if stretch.name == latest.name]
    levels = [point.figure["mean"] for _, point in points]
    low, high = min(levels), max(levels)
    # The bars span at least an interval's width, so that noise does not look like a cliff.
    figure = latest.points[-1].figure
    span = max(high - low, (figure["high"] or 0) - (figure["low"] or 0)) or 1
    floor = (low + high - span) / 2
    each = math.ceil(len(points) / _MOST_BARS)
    pieces = []
    for _, group in itertools.groupby(points, key=lambda pair: pair[0]):
        own = [point.figure["mean"] for _, point in group]
        heights = [(mean(own[start : start + each]) - floor) / span for start in range(0, len(own), each)]
        pieces.append("".join(_BARS[round(height * (len(_BARS) - 1))] for height in heights))
    show = latest.metric.show
    if len(points) == 1:
        return f"{show(levels[0])} in 1 run"
    scale = f"{count(len(points), 'run')}" + (f", {each} to a bar" if each > 1 else "")
    extremes = f"from {show(low)} to {show(high)}" if high > low else "all equal"
    return f"{show(levels[0])} {_BREAK.join(pieces)} {show(levels[-1])}  ({scale}, {extremes})"


def _runs(trend: Trend, *, in_full: bool) -> list[str]:
    points = trend.points
    shown = set(range(len(points)))
    if not in_full and len(points) > _MOST_ROWS:
        starts = [each.stretch.points[each.drop.change.start] for each in sentences.alarms(trend)[:1]]
        around = [index for index, (_, point) in enumerate(points) if point in starts]
        shown = {0, len(points) - 2, len(points) - 1, *around, *(index - 1 for index in around)}
    has_faults = any(point.faults for _, point in points)
    heading = ["run", "started", "model", trend.stretches[-1].name, "95% interval", "n", "errors" if has_faults else ""]
    rows = [heading]
    for index in sorted(shown):
        if index and index - 1 not in shown:
            rows.append(["…"] + [""] * (len(heading) - 1))
        elif index and points[index][0] is not points[index - 1][0]:
            rows.append(["(break)"] + [""] * (len(heading) - 1))
        rows.append(_row(*points[index], trend))
    return table(rows, "<<<>>>>")


def _row(stretch: Stretch, point: Point, trend: Trend) -> list[str]:
    own_name = "" if stretch.name == trend.stretches[-1].name else f"{stretch.name} "
    return [
        one_line(point.entry.label, 60),
        point.entry.date,
        one_line(point.model, 40),
        own_name + stretch.metric.show(point.figure["mean"]),
        interval_text(stretch.metric, point.figure),
        f"{point.figure['n']:,}",
        f"{point.faults[WHOLE]:,}" if point.faults else "",
    ]


def _alarms(trend: Trend, *, in_full: bool) -> Iterator[Line]:
    alarms = sentences.alarms(trend)
    shown = alarms if in_full else alarms[:_MOST_ALARMS]
    if shown:
        lines = table([(each.word, each.subject, each.values, each.account(trend)) for each in shown], "<<><")
        yield from (
            (f"  {line}", "red" if each.is_lasting else "yellow") for line, each in zip(lines, shown, strict=True)
        )
    if len(alarms) > len(shown):
        yield f"  and {len(alarms) - len(shown):,} more, which -v lists", "red"
    if clear := sentences.all_clear(trend):
        yield f"  {clear}", "green"
