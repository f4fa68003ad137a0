"""Reads the runs one at a time, and sorts their results into trends."""

import contextlib
import tempfile
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.errors import SetupError
from pytest_mmeval.report.candidates import Candidate
from pytest_mmeval.runs.baseline import beside_runs, read_baseline
from pytest_mmeval.runs.record import ResultKey
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.stats.paired import ALPHA
from pytest_mmeval.stats.spool import Spool

from .entries import Entry, list_entries
from .reading import Reading, Unusable, read_result
from .stretch import Point, Stretch

# A run goes on with the latest of these that it compares with, so one odd run does not end a line for good.
_MOST_OPEN_STRETCHES = 4
# A line that none of so many runs went on with is moved to disk.
_RUNS_UNTIL_IDLE = 5


class LeftOut(NamedTuple):
    entry: Entry
    reason: str


class Trend:
    """One figure of one suite, split and mode, over the runs that have that result."""

    def __init__(self, title: str, spool: Spool, *, for_page: bool) -> None:
        self.title = title
        self.entries: list[Entry] = []
        self.left_out: list[LeftOut] = []
        # In the order of their latest runs.
        self.stretches: list[Stretch] = []
        self._spool, self._for_page = spool, for_page

    @property
    def points(self) -> list[tuple[Stretch, Point]]:
        """In the order of time."""
        found = [(stretch, point) for stretch in self.stretches for point in stretch.points]
        return sorted(found, key=lambda each: each[1].place)

    def add(self, entry: Entry, candidate: Candidate, name: str | None) -> None:
        try:
            self._place(entry, candidate, read_result(candidate, name))
        except Unusable as reason:
            self.left_out.append(LeftOut(entry, str(reason)))
        self.entries.append(entry)

    def _place(self, entry: Entry, candidate: Candidate, reading: Reading) -> None:
        reasons = []
        for stretch in reversed(self.stretches[-_MOST_OPEN_STRETCHES:]):
            reason, found = stretch.compare(candidate, reading.name)
            if reason is None:
                if all(record.tallies.get("reused_replies") for record in candidate.part.records):
                    # The same bad night, counted twice, would look like a drop that lasts.
                    raise Unusable("all its replies came from an earlier run")
                self.stretches.remove(stretch)
                break
            reasons.append(reason)
        else:
            stretch, found = Stretch(reading, next(iter(reasons), None), self._spool, for_page=self._for_page), []
        stretch.add(entry, len(self.entries), candidate, reading, found)
        self.stretches.append(stretch)


@dataclass(frozen=True)
class Trends:
    entries: list[Entry]
    trends: list[Trend]
    # Those that are in no trend.
    left_out: list[LeftOut]
    # The titles of results that only one run has, and not the latest.
    one_offs: list[str]


def follow(paths: Sequence[Path], accepted: Collection[str] = (), *, for_page: bool = False) -> Trends:
    """`paths` are run folders and baseline files, in any order."""
    entries, later_plans = list_entries(paths)
    baselines = [entry for entry in entries if entry.is_baseline]
    left_out = []
    with tempfile.TemporaryFile() as file:
        sorter = _Sorter(Spool(file), accepted, for_page=for_page)
        if len(baselines) == len(entries):
            for entry in baselines:
                baseline = read_baseline(entry.path)
                sorter.add(entry, baseline, baseline.parts)
        for entry in (entry for entry in entries if not entry.is_baseline):
            try:
                if entry.damage:
                    raise SetupError(entry.damage)
                run = Run.read(entry.path).named_as_in(later_plans)
            except (SetupError, OSError) as error:
                left_out.append(LeftOut(entry, f"it cannot be read: {error}"))
                continue
            sorter.add_baselines(baselines, entry, run)
            sorter.add(entry, run, run.parts)
            if not run.records:
                left_out.append(LeftOut(entry, "it recorded no sample"))
        trends = sorter.finish()
    used = {entry for trend in trends for entry in trend.entries}
    left_out += [LeftOut(entry, "no run has any of its results") for entry in baselines if entry not in used]
    one_offs = [each for each in trends if len(each.entries) == 1 and each.stretches and each.entries != entries[-1:]]
    followed = [trend for trend in trends if trend not in one_offs]
    return Trends(entries, followed, left_out, list(dict.fromkeys(trend.title for trend in one_offs)))


class _Sorter:
    def __init__(self, spool: Spool, accepted: Collection[str], *, for_page: bool) -> None:
        self._spool, self._accepted, self._for_page = spool, accepted, for_page
        # By result, and by None for its headline or else the name of a metric beside that.
        self._trends: dict[tuple[ResultKey, str | None], Trend] = {}
        self._with_baselines: set[ResultKey] = set()
        self._recent: deque[Entry] = deque(maxlen=_RUNS_UNTIL_IDLE)

    def add(self, entry: Entry, run: Run, parts: Sequence[Result]) -> None:
        for candidate in self._candidates(entry, run, parts):
            part = candidate.part
            for beside in (None, *part.beside_headline):
                key = (part.plan.key, beside)
                if key not in self._trends:
                    self._trends[key] = Trend(part.plan.title, self._spool, for_page=self._for_page)
                self._trends[key].add(entry, candidate, beside or part.headline)
        self._recent.append(entry)
        for trend in self._trends.values():
            for stretch in trend.stretches:
                if stretch.points[-1].entry not in self._recent:
                    stretch.put_away()

    def add_baselines(self, baselines: Sequence[Entry], entry: Entry, run: Run) -> None:
        """A baseline file has no tags or clusters, so each result takes them from the first whole run that has it."""
        if not baselines:
            return
        whole = {each.part.plan.key for each in self._candidates(entry, run, run.parts) if not each.handicap}
        new = whole - self._with_baselines
        self._with_baselines |= new
        for file in baselines if new else ():
            # It is an error there if the two have no result in common, but a later run may have one.
            with contextlib.suppress(SetupError):
                baseline = beside_runs(read_baseline(file.path), [run])
                self.add(file, baseline, [part for part in baseline.parts if part.plan.key in new])

    def finish(self) -> list[Trend]:
        """All lines share the 5% chance of a false alarm."""
        trends = list(self._trends.values())
        testable = [stretch for trend in trends for stretch in trend.stretches if stretch.is_testable]
        for stretch in testable:
            stretch.find_drops(ALPHA / len(testable))
        return trends

    def _candidates(self, entry: Entry, run: Run, parts: Sequence[Result]) -> Iterator[Candidate]:
        for part in parts:
            if part.records:
                # The figures of run.json are not needed, and are slow to compute.
                yield Candidate(index=0, label=entry.label, run=run, part=part, result={}, accepted=self._accepted)
