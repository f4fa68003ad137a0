"""Ranks runs and pairs them by sample, for the report and for `mmeval compare`."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_mmeval.gates.regression import LEAST_OVERLAP, no_direction
from pytest_mmeval.metric import Metric
from pytest_mmeval.runs.differences import Difference, differences, obstacle, remarks
from pytest_mmeval.runs.record import Record, ResultKey
from pytest_mmeval.runs.run import Run
from pytest_mmeval.runs.spec import Use
from pytest_mmeval.stats.intervals import Estimate
from pytest_mmeval.text import count, listing

from .candidates import Candidate, Pair, columns
from .caveats import Remark, caveats

# Beyond this many runs, each is paired only with the leader and with the one above it.
_MOST_FOR_ALL_PAIRS = 4


@dataclass(frozen=True)
class Standing:
    """A row of the ranking. `unranked` says why it has no `rank`."""

    candidate: Candidate
    rank: int | None
    figure: Estimate | None
    unranked: str | None


def compare(runs: Sequence[Run], accepted: Collection[str] = ()) -> list["Comparison"]:
    """One comparison for each suite, split and mode that any of the runs has records of."""
    candidates: dict[ResultKey, list[Candidate]] = {}
    for index, (label, run, parts) in enumerate(columns(runs)):
        for key, part in parts:
            if part.records:
                result = run.results[run.parts.index(part)]
                candidates.setdefault(key, []).append(Candidate(index, label, run, part, result, accepted))
    return [Comparison(each) for each in candidates.values()]


def rankings_within(run: Run) -> list["Comparison"]:
    """Of the run's own models, if it has several."""
    if len(columns([run])) < 2 or run.spec.shard:
        return []
    return [each for each in compare([run], run.header["accepted"]) if len(each.candidates) > 1]


class Comparison:
    """The runs of one suite, split and mode, on the headline of the run that most of them can be compared with."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        self._differences = {
            (new, old): differences(new.side, old.side, old.part.headline)
            for new, old in itertools.permutations(candidates, 2)
        }
        self._mismatches = {pair: _mismatch_of(*pair, found) for pair, found in self._differences.items()}
        self._reference = max(candidates, key=self._standing_as_reference)
        plans = [candidate.part.plan for candidate in candidates]
        self.title = plans[0].title if all(each.key == plans[0].key for each in plans) else plans[0].without_model.title
        # What its rows are called.
        self.noun = "run" if len({id(candidate.run) for candidate in candidates}) == len(candidates) else "model"
        self.headline = self._reference.part.headline
        self.metric = self._reference.part.metrics[self.headline] if self.headline else Metric()
        self._values = {candidate: candidate.part.values(self.headline or "") for candidate in candidates}
        self._unranked: dict[Candidate, str] = {}
        self._shared = self._choose_ranked()

    def figure(self, candidate: Candidate, name: str) -> Estimate | None:
        """A metric on the samples that the ranked runs share; for another run, on all its own."""
        if name not in candidate.part.metrics:
            return None
        values = candidate.part.values(name)
        if candidate not in self._unranked:
            values = {id: value for id, value in values.items() if id in self._shared}
        return candidate.part.estimate(name, values)

    def records_behind(self, candidate: Candidate) -> list[Record]:
        """The records from which its figure in the ranking comes."""
        ids = self._values[candidate] if candidate in self._unranked else self._shared
        return [record for record in candidate.part.records if record.id in ids]

    @cached_property
    def standings(self) -> list[Standing]:
        """The ranked runs on the samples that they share, best first; then the others, each on its own samples."""
        figures = {candidate: self.figure(candidate, self.headline or "") for candidate in self.candidates}
        sign = 1 if self.metric.wants_more else -1
        # A higher merit is better, whichever way the metric goes.
        merits = {
            candidate: sign * figure["mean"]
            for candidate, figure in figures.items()
            if figure and candidate not in self._unranked
        }

        def rank(candidate: Candidate) -> int | None:
            if candidate not in merits or len(merits) < 2:
                return None
            return 1 + sum(
                merit > merits[candidate] and not math.isclose(merit, merits[candidate]) for merit in merits.values()
            )

        def place(candidate: Candidate) -> tuple[bool, bool, float]:
            is_unranked = candidate not in merits
            is_incomparable = bool(self._mismatch(candidate, self._reference))
            return is_unranked, is_incomparable, -merits.get(candidate, 0)

        order = sorted(self.candidates, key=place)
        return [
            Standing(candidate, rank(candidate), figures[candidate], self._unranked.get(candidate))
            for candidate in order
        ]

    @cached_property
    def pairs(self) -> list[Pair]:
        if self.metric.higher_is_better is None:
            return []
        order = [standing.candidate for standing in self.standings]
        # Every model loses to the oracle, so the oracle is paired only if there are no two other runs to pair.
        if len(models := [candidate for candidate in order if not candidate.is_oracle]) > 1:
            order = models
        found = []
        for (above, other), (below, candidate) in itertools.combinations(enumerate(order), 2):
            wanted = len(order) <= _MOST_FOR_ALL_PAIRS or above in (0, below - 1)
            # --lf chose its samples for having failed, so chance alone would make them better.
            is_rerun = candidate.part.plan.rerun or other.part.plan.rerun
            if not wanted or is_rerun or self._mismatches[candidate, other]:
                continue
            if pairing := candidate.part.pair(self.headline or "", self._values[other], self._values[candidate]):
                found.append(Pair(candidate, other, pairing))
        return found

    @cached_property
    def shared_caveats(self) -> list[str]:
        """The caveats that hold for every run, so that they can be said once."""
        first, *others = (list(caveats(candidate.run, candidate.part)) for candidate in self.candidates)
        if not others:
            return first
        # A remark links to one run's records, so it is not shared even if its words are.
        plain = [line for line in first if not isinstance(line, Remark)]
        return [line for line in plain if all(line in each for each in others)]

    def remarks(self, standing: Standing, *, with_caveats: bool = True) -> Iterator[str]:
        """What a reader must know about one row."""
        candidate = standing.candidate
        if standing.unranked:
            yield f"Not ranked: {standing.unranked}."
        elif len(values := self._values[candidate]) > len(self._shared):
            whole = candidate.result["metrics"].get(self.headline, {}).get("mean")
            yield f"On all its {count(len(values), 'sample')}: {self.metric.show(whole)}."
        if with_caveats:
            own = caveats(candidate.run, candidate.part)
            yield from (line for line in own if line not in self.shared_caveats)

    def notes(self) -> Iterator[str]:
        """What a reader must know about the ranking as a whole."""
        ranked = [standing.candidate for standing in self.standings if standing.rank]
        if len(self.candidates) == 1:
            yield f"Only {self.candidates[0].label} has this result, so there is nothing to compare."
        elif not ranked:
            yield f"There is no ranking: fewer than two of these {self.noun}s can be ranked together."
        elif any(len(self._values[candidate]) > len(self._shared) for candidate in ranked):
            yield (
                f"Ranked on the {count(len(self._shared), 'sample')} that every ranked {self.noun} has a score for. "
                f"A paired difference uses all that its two {self.noun}s share."
            )
        if own := {candidate.part.headline for candidate in ranked} - {self.headline}:
            yield f"Ranked by {self.headline}, as not every run leads with {listing(sorted(map(str, own)))}."
        leaders = next((pair for pair in self.pairs if [pair.other, pair.candidate] == ranked[:2]), None)
        if leaders and leaders.verdict == "no clear difference":
            yield f"These samples do not tell {leaders.other.label} and {leaders.candidate.label} apart."
        if others := sorted({name for candidate in ranked for name in candidate.part.beside_headline}):
            yield f"The ranking leaves out the samples that are scored by {listing(others)}. --against tests those too."
        for pair in self.pairs:
            yield from pair.error_notes(self.headline or "")
            yield from pair.slice_notes(self.headline or "")
        comparable = [candidate for candidate in self.candidates if not self._mismatch(candidate, self._reference)]
        found = [each for pair in itertools.combinations(comparable, 2) for each in self._differences[pair]]
        yield from remarks(found, "an older run or baseline file")
        if ranked and len(self._shared) < (size := ranked[0].part.plan.data_size):
            yield f"The ranking covers {len(self._shared):,} of the set's {count(size, 'sample')}."

    def _mismatch(self, candidate: Candidate, reference: Candidate) -> str | None:
        """Why a candidate cannot be ranked by another's headline."""
        name = reference.part.headline
        lacks = f"it did not record {name}" if name and name not in candidate.part.metrics else None
        return self._mismatches.get((candidate, reference)) or lacks

    def _standing_as_reference(self, candidate: Candidate) -> tuple[bool, bool, bool, int, bool, int]:
        """The candidate with the greatest of these is the one that the others are compared with."""
        peers = sum(not other.handicap and not self._mismatch(other, candidate) for other in self.candidates)
        is_real = not candidate.part.plan.data_is_sample
        return (
            bool(candidate.part.headline),
            not candidate.handicap,
            is_real,
            peers,
            candidate.part.has_direction,
            len(candidate.part.values(candidate.part.headline or "")),
        )

    def _choose_ranked(self) -> set[str]:
        """Set aside the runs that cannot be ranked, and return the samples that the others share."""
        shared = set(self._values[self._reference])
        most = len(shared)
        ranked: list[Candidate] = []
        others = [candidate for candidate in self.candidates if candidate is not self._reference]
        others.sort(key=lambda candidate: len(self._values[candidate]), reverse=True)
        for candidate in (self._reference, *others):
            mismatches = [
                self._mismatch(candidate, self._reference),
                *(self._mismatches[candidate, each] for each in ranked),
            ]
            overlap = shared & self._values[candidate].keys()
            if not candidate.part.headline:
                self._unranked[candidate] = "it has no scores"
            elif self.metric.higher_is_better is None:
                self._unranked[candidate] = no_direction(self.headline or "", self.metric).rstrip(".")
            elif reason := next(filter(None, mismatches), None) or candidate.handicap:
                self._unranked[candidate] = reason
            elif not overlap or len(overlap) < LEAST_OVERLAP * most:
                self._unranked[candidate] = (
                    f"it has a score for only {len(overlap):,} of the {count(len(shared), 'sample')} compared"
                )
            elif pair := self._reordered([*ranked, candidate], overlap):
                self._unranked[candidate] = (
                    f"on the {count(len(overlap), 'sample')} that it would leave, {pair[0].label} and "
                    f"{pair[1].label} would change places"
                )
            else:
                shared = overlap
                ranked.append(candidate)
        return shared

    def _reordered(self, candidates: Sequence[Candidate], ids: set[str]) -> tuple[Candidate, Candidate] | None:
        """Two runs that would be ranked one way on these samples, and the other way on all that both have."""

        def lead(first: Candidate, second: Candidate, among: Collection[str]) -> float:
            values = ({id: self._values[each][id] for id in among} for each in (first, second))
            pairing = first.part.pair(self.headline or "", *values)
            return pairing.drop if pairing else 0

        for first, second in itertools.combinations(candidates, 2):
            theirs = self._values[first].keys() & self._values[second].keys()
            if len(theirs) > len(ids) and lead(first, second, theirs) * lead(first, second, ids) < 0:
                return first, second
        return None


def _mismatch_of(candidate: Candidate, other: Candidate, found: Sequence[Difference]) -> str | None:
    """Why the scores of two runs cannot be set against each other."""
    standing = [each for each in found if not (each.doubt and each.doubt.name in candidate.accepted)]
    if difference := obstacle(standing, Use.COMPARE):
        return difference.sentence
    if {record.id for record in candidate.part.records}.isdisjoint(record.id for record in other.part.records):
        return f"it shares no sample with {other.label}"
    return None
