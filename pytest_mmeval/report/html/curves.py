"""Where the points of a robustness curve lie, in a drawing that is 100 high and 100 wide."""

from collections.abc import Sequence
from typing import NamedTuple

from pytest_mmeval.media.degradations.conditions import CLEAN
from pytest_mmeval.report.figures import interval_text
from pytest_mmeval.report.robustness import Robustness, Step
from pytest_mmeval.stats.intervals import Estimate


class Point(NamedTuple):
    label: str
    figure: str
    interval: str
    x: float
    y: float
    # The ends of its interval.
    top: float
    bottom: float


class Curve(NamedTuple):
    kind: str
    unit: str
    points: Sequence[Point]


def curves(robustness: Robustness) -> list[Curve]:
    """All have one scale, so that their slopes compare. The levels are evenly spaced, after the clean figure."""
    metric = robustness.clean.metrics[robustness.name]
    by_kind = {kind: _figures(robustness, steps) for kind, steps in robustness.kinds.items()}
    ends = [end for figures in by_kind.values() for _, figure in figures for end in _span(figure)]
    low, high = min([0, *ends]), max([0, *ends])

    def height(value: float) -> float:
        return round(100 - 100 * (value - low) / (high - low or 1), 2)

    found = []
    for kind, figures in by_kind.items():
        points = []
        for place, (label, figure) in enumerate(figures):
            bottom, top = map(height, _span(figure))
            texts = metric.show(figure["mean"]), interval_text(metric, figure)
            x = round(100 * (place + 0.5) / len(figures), 2)
            points.append(Point(label, *texts, x, height(figure["mean"]), top, bottom))
        degradation = robustness.kinds[kind][0].condition.degradation
        found.append(Curve(kind, degradation.levels.unit if degradation and degradation.levels else "", points))
    return found


def _figures(robustness: Robustness, steps: Sequence[Step]) -> list[tuple[str, Estimate]]:
    labelled = [(CLEAN, robustness.clean_figure)]
    for step in steps:
        labelled.append(("with it" if step.condition.level is None else f"{step.condition.level:g}", step.figure))
    return [(label, figure) for label, figure in labelled if figure]


def _span(figure: Estimate) -> tuple[float, float]:
    low, high = figure["low"], figure["high"]
    return (figure["mean"], figure["mean"]) if low is None or high is None else (low, high)
