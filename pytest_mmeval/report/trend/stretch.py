"""Runs of one result that compare with each other: one unbroken line of a chart."""

import math
from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from pytest_mmeval.gates.regression import LEAST_OVERLAP
from pytest_mmeval.report import summary
from pytest_mmeval.report.candidates import Candidate
from pytest_mmeval.report.html.charts import MOST_SLICES
from pytest_mmeval.runs.differences import Difference, Side, differences, obstacle
from pytest_mmeval.runs.result import Result, Value
from pytest_mmeval.runs.spec import Use
from pytest_mmeval.stats.history import WHOLE, Drops, History, Slice
from pytest_mmeval.stats.intervals import Estimate
from pytest_mmeval.stats.paired import FEWEST_LOSSES
from pytest_mmeval.stats.pooled import Pooled
from pytest_mmeval.stats.spool import Place, Spool

from .entries import Entry
from .reading import Reading, slices_of


@dataclass(frozen=True)
class Point:
    entry: Entry
    # Its place among all runs of the result, those left out included.
    place: int
    model: str
    figure: Estimate
    # In the whole and in each slice, the samples with an error or without a score; and what those count as.
    faults: Mapping[Slice, int]
    worst: str | None
    # What is not as in the run before, beside the model.
    changes: list[str]


class Figures:
    """A slice's figure in each run that has one, packed as five numbers each."""

    def __init__(self) -> None:
        self._numbers = array("d")

    def add(self, run: int, figure: Estimate) -> None:
        low, high = (math.nan if end is None else end for end in (figure["low"], figure["high"]))
        self._numbers.extend((run, figure["mean"], low, high, figure["n"]))

    def __iter__(self) -> Iterator[tuple[int, Estimate]]:
        for start in range(0, len(self._numbers), 5):
            run, mean, low, high, n = self._numbers[start : start + 5]
            if math.isnan(low):
                yield int(run), Estimate(mean=mean, low=None, high=None, n=int(n))
            else:
                yield int(run), Estimate(mean=mean, low=low, high=high, n=int(n))


@dataclass
class _Samples:
    """All of a stretch that takes room for each sample."""

    history: History
    last_values: dict[str, Value] = field(default_factory=dict)
    # The latest run, and the fullest if that is another. A small run in between must not hide a change of data.
    witnesses: list[Side] = field(default_factory=list)


class Stretch:
    """`reason` says why its first run does not compare with the run before. `for_page` keeps each slice's figures."""

    def __init__(self, first: Reading, reason: str | None, spool: Spool, *, for_page: bool) -> None:
        self.name, self.metric, self.reason = first.name, first.metric, reason
        self.points: list[Point] = []
        self.figures: dict[Slice, Figures] = {}
        self.drops = Drops([], [], False, 0, 0)
        self.is_bundled_sample = False
        self._for_page = for_page
        self._spool = spool
        self._is_redrawn = False
        self._kept: _Samples | Place = _Samples(History(spool))

    def _samples(self) -> _Samples:
        return self._kept if isinstance(self._kept, _Samples) else self._spool.read(self._kept)

    def put_away(self) -> None:
        """Move its samples to disk until a run is added, so that many idle lines take no more memory than a few."""
        if isinstance(self._kept, _Samples):
            # Without what each result has computed and cached.
            plain = [old._replace(part=Result(old.part.plan, old.part.records)) for old in self._kept.witnesses]
            self._kept = self._spool.write(_Samples(self._kept.history, self._kept.last_values, plain))

    def compare(self, candidate: Candidate, name: str) -> tuple[str | None, list[Difference]]:
        """Why a run cannot go on with this line, if it cannot, and how it differs from the line's latest run."""
        new, witnesses = candidate.side, self._samples().witnesses
        if name != self.name:
            return f"{witnesses[0].name} leads with {self.name}, and {new.name} with {name}", []
        found = [differences(new, old, name) for old in witnesses]
        standing = [
            each for some in found for each in some if not (each.doubt and each.doubt.name in candidate.accepted)
        ]
        if difference := obstacle(standing, Use.COMPARE):
            return difference.sentence, []
        ids, earlier_ids = _ids(new.part), [_ids(old.part) for old in witnesses]
        if ids != earlier_ids[0] and any(_depends_on_size(each, name) for each in (new, *witnesses)):
            return f"{new.name} has other samples than {witnesses[0].name}, and {name} depends on their number", []
        has_shared = any(not ids.isdisjoint(each) for each in earlier_ids)
        if not has_shared and not _are_fair_draws(new, witnesses[0]):
            return f"{new.name} shares no sample with {witnesses[0].name}", []
        return None, found[0]

    def add(self, entry: Entry, place: int, candidate: Candidate, reading: Reading, found: list[Difference]) -> None:
        part = candidate.part
        self._kept = samples = self._samples()
        values = reading.filled_from(samples.last_values)
        figure = part.estimate(self.name, values) or part.estimate(self.name, reading.values)
        assert figure
        slices = slices_of(part, [record for record in part.records if record.id in values])
        samples.history.add(reading.metric.estimator, values, slices, part.clusters)
        samples.last_values |= values
        if self._for_page:
            self._keep_figures(part, values, slices, figure)
        faulty = {WHOLE: {record.id for record in reading.faults}, **slices_of(part, reading.faults)}
        faults = {name: len(ids) for name, ids in faulty.items() if ids}
        changes = list(dict.fromkeys(each.what for each in found if each.is_named and not each.is_unknown))
        model = summary.model_of(candidate.run, part)
        self.points.append(Point(entry, place, model, figure, faults, reading.worst, changes))
        if reading.metric.higher_is_better is not None:
            self.metric = reading.metric
        self.is_bundled_sample = part.plan.data_is_sample
        if samples.witnesses:
            self._is_redrawn |= _is_redrawn(candidate.side, samples.witnesses[0])
        fuller = [old for old in samples.witnesses[-1:] if _answered(old.part) > _answered(part)]
        samples.witnesses = [candidate.side, *fuller]

    @property
    def is_testable(self) -> bool:
        return len(self.points) > 1 and self.metric.higher_is_better is not None

    def find_drops(self, alpha: float) -> None:
        history, wants_more = self._samples().history, self.metric.wants_more
        self.drops = history.drops(higher_is_better=wants_more, is_redrawn=self._is_redrawn, alpha=alpha)

    def _keep_figures(
        self, part: Result, values: Mapping[str, Value], slices: Mapping[Slice, Collection[str]], whole: Estimate
    ) -> None:
        self.figures.setdefault(WHOLE, Figures()).add(len(self.points), whole)
        values_of_tag = Counter(tag for tag, _ in slices)
        for name, ids in slices.items():
            # A tag with a value for each sample would take as much room as the samples.
            if len(ids) < FEWEST_LOSSES and values_of_tag[name[0]] > MOST_SLICES:
                continue
            if figure := part.estimate(self.name, {id: values[id] for id in ids}):
                self.figures.setdefault(name, Figures()).add(len(self.points), figure)


def _ids(part: Result) -> set[str]:
    return {record.id for record in part.records}


def _depends_on_size(side: Side, name: str) -> bool:
    estimator = side.part.metrics[name].estimator
    return isinstance(estimator, Pooled) and estimator.depends_on_size(side.part.values(name))


def _answered(part: Result) -> int:
    return len({record.id for record in part.records if record.outcome != "error"})


def _are_fair_draws(new: Side, old: Side) -> bool:
    """Whether --limit drew their samples from one set with different seeds."""
    is_drawn = bool(new.spec.limit and old.spec.limit) and new.spec.seed != old.spec.seed
    return is_drawn and new.part.plan.data_size == old.part.plan.data_size


def _is_redrawn(new: Side, old: Side) -> bool:
    """Whether they share too few samples to be paired, and need not be."""
    ours, theirs = _ids(new.part), _ids(old.part)
    return _are_fair_draws(new, old) and len(ours & theirs) < LEAST_OVERLAP * min(len(ours), len(theirs))
