"""What a trend says, in sentences that the terminal and the page share."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_mmeval.gates.regression import no_direction
from pytest_mmeval.metric import Metric
from pytest_mmeval.stats.changes import Change, Shape
from pytest_mmeval.stats.history import WHOLE, Drop, Slice
from pytest_mmeval.stats.paired import FEWEST_LOSSES
from pytest_mmeval.text import count, listing, one_line

from .entries import Entry
from .stretch import Stretch
from .trends import LeftOut, Trend, Trends

WORDS = {Shape.STEP: "DROP", Shape.DRIFT: "DRIFT", Shape.LATEST: "LAST RUN"}
_LONGEST_REASON = 600


class Alarm(NamedTuple):
    stretch: Stretch
    drop: Drop

    @property
    def word(self) -> str:
        return WORDS[self.drop.change.shape]

    @property
    def is_lasting(self) -> bool:
        return self.drop.change.shape is not Shape.LATEST

    @property
    def subject(self) -> str:
        return slice_name(self.drop.slice)

    @property
    def values(self) -> str:
        return _from_to(self.stretch.metric, self.drop)

    @property
    def command(self) -> str:
        """That which shows the samples behind it."""
        change, points = self.drop.change, self.stretch.points
        runs = (change.start - 1, change.start if change.shape is Shape.STEP else change.after[-1])
        return shlex.join(["mmeval", "compare", *(points[run].entry.label for run in runs)])

    def account(self, trend: Trend) -> str:
        change, points = self.drop.change, self.stretch.points
        if change.shape is Shape.LATEST:
            pieces = [f"in {_label(points[change.start].entry)}, not yet known to last"]
        elif len(change.possible_starts) > 1:
            first, last = (_label(points[change.possible_starts[end]].entry) for end in (0, -1))
            pieces = [f"{_since(self.stretch, change)} (between {first} and {last})"]
        else:
            pieces = [_since(self.stretch, change)]
        if change.later_steps:
            pieces.append(f"worse again in {listing(points[run].entry.label for run in change.later_steps)}")
        if self.stretch is not trend.stretches[-1]:
            pieces.append(f"that line ends with {_label(points[-1].entry)}")
        if self.drop.is_on_shared:
            pieces.append(f"on the {count(self.drop.samples, 'sample')} that ran before and after")
        if faults := round(sum(points[run].faults.get(self.drop.slice, 0) for run in change.after) / len(change.after)):
            pieces.append(f"with {count(faults, 'sample')} a run in error or unscored")
        if change.shape is not Shape.DRIFT and (changes := _new_changes(self.stretch, change.start)):
            pieces.append(f"that run also changed {listing(changes, 4)}")
        return "; ".join(pieces)


def _since(stretch: Stretch, change: Change) -> str:
    about = "about " if len(change.possible_starts) > 1 else ""
    return f"since {about}{_label(stretch.points[change.start].entry)}"


def _new_changes(stretch: Stretch, run: int) -> list[str]:
    """Without what changes every night, such as a seed."""
    usual = stretch.points[run - 1].changes
    return [what for what in stretch.points[run].changes if what not in usual]


def slice_name(name: Slice) -> str:
    return "all samples" if name == WHOLE else one_line("=".join(name), 60)


def _label(entry: Entry) -> str:
    return one_line(entry.label, 60)


def _from_to(metric: Metric, drop: Drop) -> str:
    """A fitted value may lie just outside the metric's range."""
    shown = []
    for value in (drop.change.old, drop.change.new):
        if metric.low is not None:
            value = max(metric.low, value)
        if metric.high is not None:
            value = min(metric.high, value)
        shown.append(metric.show(value))
    return " to ".join(shown)


def alarms(trend: Trend) -> list[Alarm]:
    """The latest line's first. In each, the whole comes first and then the slices that fell furthest."""

    def rank(drop: Drop) -> tuple[bool, float]:
        return drop.slice != WHOLE, -abs(drop.change.old - drop.change.new)

    return [Alarm(each, drop) for each in reversed(trend.stretches) for drop in sorted(each.drops.found, key=rank)]


def heading(trends: Trends) -> str:
    dates = [entry.date for entry in trends.entries if entry.started]
    period = f", {' to '.join(dict.fromkeys([dates[0], dates[-1]]))} UTC" if dates else ""
    return count(len(trends.entries), "run") + period


def subtitle(trend: Trend) -> str:
    if not trend.stretches:
        return "no usable run"
    latest = trend.stretches[-1]
    return latest.name + (" (lower is better)" if latest.metric.higher_is_better is False else "")


def outcome(trends: Trends) -> tuple[str, bool]:
    """The closing sentence, and whether it is an alarm."""
    found = [alarm for trend in trends.trends for alarm in alarms(trend)]
    lasting = sum(alarm.is_lasting for alarm in found)
    pieces = []
    if lasting:
        pieces.append(count(lasting, "lasting drop"))
    if len(found) > lasting:
        pieces.append(f"{count(len(found) - lasting, 'drop')} not yet known to last")
    if pieces:
        return f"{', and '.join(pieces)}.", True
    tested = sum(_is_tested(trend) for trend in trends.trends)
    if not tested:
        return "The latest run could not be tested for a drop.", False
    if tested < len(trends.trends):
        return f"No drop was found, but only {tested} of the {len(trends.trends)} results could be tested.", False
    if all(trend.stretches[-1].points[-1].entry != trends.entries[-1] for trend in trends.trends):
        return "No drop was found, but the latest run is left out.", False
    return "No drop was found.", False


def _is_tested(trend: Trend) -> bool:
    return bool(trend.stretches) and trend.stretches[-1].is_testable and trend.stretches[-1].drops.is_tested


def all_clear(trend: Trend) -> str | None:
    if not _is_tested(trend) or trend.stretches[-1].drops.found:
        return None
    latest = trend.stretches[-1]
    slices = f", in the whole or in {count(latest.drops.tested, 'slice')}" if latest.drops.tested else ""
    return f"No lasting drop over {count(len(latest.points), 'run')}{slices}."


def warnings(trend: Trend, trends: Trends, most: int) -> Iterator[str]:
    """What keeps the trend from telling the whole story. Of runs that share a reason, `most` are named."""
    if trend.stretches:
        yield from _of_latest_line(trend.stretches[-1], trend, trends)
    broken = sorted((each for each in trend.stretches if each.reason), key=lambda each: each.points[0].place)
    if len(broken) > most:
        yield f"The line breaks {len(broken):,} times. These are the latest, and -v lists all."
    for stretch in broken[-most:]:
        reason = one_line(stretch.reason or "", _LONGEST_REASON).rstrip(".")
        yield f"The line breaks at {_label(stretch.points[0].entry)}: {reason}."
    yield from _left_out(trend.left_out, most)
    faulty: dict[str | None, list[str]] = {}
    for _, point in trend.points:
        if point.faults:
            faulty.setdefault(point.worst, []).append(f"{point.entry.label} ({point.faults[WHOLE]:,})")
    for worst, runs in faulty.items():
        how = f"count as {worst}" if worst else "keep their last value, or are left out if they have none"
        yield f"Errors and unscored samples {how}: {listing(reversed(runs), most)}."


def _of_latest_line(latest: Stretch, trend: Trend, trends: Trends) -> Iterator[str]:
    last = latest.points[-1].entry
    if last != trend.entries[-1]:
        yield f"The latest run is left out, so nothing is known after {_label(last)}."
    elif later := len(trends.entries) - 1 - trends.entries.index(last):
        yield (
            f"This result is not in the last {count(later, 'run')}." if later > 1 else "The last run lacks this result."
        )
    if latest.is_bundled_sample:
        yield "This is the bundled sample, not the benchmark."
    if latest.metric.higher_is_better is None:
        yield f"No alarm can be raised: {no_direction(one_line(latest.name), latest.metric)}"
    elif len(latest.points) < 2:
        yield f"No earlier run compares with {_label(last)}, so it is not tested."
    elif not latest.drops.is_tested:
        yield f"No alarm can be raised on fewer than {FEWEST_LOSSES} samples."


def notes(trend: Trend, most: int) -> Iterator[str]:
    if not trend.stretches:
        return
    latest = trend.stretches[-1]
    if slight := latest.drops.slight:
        named = [
            f"{slice_name(drop.slice)} ({_from_to(latest.metric, drop)} {_since(latest, drop.change)})"
            for drop in sorted(slight, key=lambda drop: drop.p_value)
        ]
        yield f"Worse, but in too few samples to tell from chance: {listing(named, most, width=160)}."
    if latest.drops.too_small and latest.drops.is_tested:
        yield f"Not tested: {count(latest.drops.too_small, 'slice')} with fewer than {FEWEST_LOSSES} samples."
    if changes := dict.fromkeys(what for point in latest.points for what in point.changes):
        yield f"The runs also differ in {listing(changes, max(most, 12))}."


def not_followed(trends: Trends, most: int) -> Iterator[str]:
    yield from _left_out(trends.left_out, most)
    if trends.one_offs:
        yield f"Only one earlier run has each of these results: {listing(reversed(trends.one_offs), most)}."


def _left_out(runs: Sequence[LeftOut], most: int) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for entry, reason in runs:
        by_reason.setdefault(reason, []).append(entry.label)
    for reason, labels in by_reason.items():
        yield f"Left out {listing(reversed(labels), most)}: {one_line(reason, _LONGEST_REASON).rstrip('.')}."
