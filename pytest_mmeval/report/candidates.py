"""One run's result as a comparison sees it, and two of them paired by sample."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pytest_mmeval.gates.evidence import Evidence, doubts_of_headline
from pytest_mmeval.gates.slices import part_pairings, slice_lines, worse_slices
from pytest_mmeval.runs.differences import Side
from pytest_mmeval.runs.record import ResultKey
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.stats.paired import ALPHA, Pairing
from pytest_mmeval.text import count

from .caveats import is_self_check

_LONGEST_SHARED = 10


@dataclass(eq=False)
class Candidate:
    """One run's result for a suite, split and mode. `index` is the place of its column."""

    index: int
    label: str
    run: Run
    part: Result
    result: dict[str, Any]
    # The kinds of doubt that do not keep it from being ranked.
    accepted: Collection[str] = ()

    @property
    def side(self) -> Side:
        return Side(self.label, self.run.spec, self.part)

    @property
    def is_oracle(self) -> bool:
        return is_self_check(self.run, self.part)

    @property
    def is_partial(self) -> bool:
        return not self.run.complete or bool(self.run.header.get("settled_early"))

    @cached_property
    def doubt(self) -> str | None:
        """The kind of doubt, if any, for which its headline cannot be believed."""
        if doubt := self.run.doubt_of_replies(self.accepted, self.part):
            return doubt["kind"]
        return next((kind.name for kind, _ in doubts_of_headline(self.part, self.accepted)), None)

    @property
    def handicap(self) -> str | None:
        """Why its score cannot be ranked as a model's score on all the selected samples."""
        header, spec = self.run.header, self.run.spec
        if self.doubt:
            return f"its replies are in doubt ({self.doubt}). To rank it anyway, pass --accept={self.doubt}"
        reasons = {
            "the run is incomplete": not self.run.complete,
            "the run stopped early": header.get("settled_early"),
            "it is one shard of a run": spec.shard,
            "it has only what --lf reran": self.part.plan.rerun or spec.rerun,
            "it is the oracle": self.is_oracle,
            "it is blind": spec.blind,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)


@dataclass(frozen=True)
class Pair:
    """How `candidate` did against `other` on the samples that both have a score for."""

    candidate: Candidate
    other: Candidate
    pairing: Pairing

    @cached_property
    def difference(self) -> dict[str, Any]:
        return self.pairing.difference()

    @cached_property
    def verdict(self) -> str:
        """By the test of --against, in each direction."""
        # Where a run stopped may depend on how it was doing, and then the test does not hold.
        if self.candidate.is_partial or self.other.is_partial:
            return "partial run"
        if self.candidate.doubt or self.other.doubt:
            return "in doubt"
        if self.pairing.p_value(0) <= ALPHA:
            return "worse"
        if self.pairing.reversed().p_value(0) <= ALPHA:
            return "better"
        return "no clear difference"

    def slice_notes(self, name: str) -> Iterator[str]:
        """The slices on which either did worse than the other, as --against would name them."""
        if self.verdict in ("partial run", "in doubt"):
            return
        for new, old in ((self.candidate, self.other), (self.other, self.candidate)):
            pair = functools.partial(new.part.pair, name)
            # A baseline file has no tags.
            tagged = old.part if new.run.is_baseline_file else new.part
            of_parts = part_pairings(old.part, new.part, name)
            if slices := worse_slices(tagged, old.part.values(name), new.part.values(name), pair, of_parts):
                named = "; ".join(slice_lines(slices, new.part.metrics[name]))
                yield f"From {old.label} to {new.label}, these slices got worse: {named}."

    def error_notes(self, name: str) -> Iterator[str]:
        """A comparison leaves errors out, and a gate does not. Says where a gate would therefore find a run worse."""
        for new, old, word in ((self.candidate, self.other, "worse"), (self.other, self.candidate, "better")):
            evidence = Evidence.of(new.part, name, {}, self.pairing.higher_is_better)
            if self.verdict != word and evidence and evidence.errors and not evidence.problem:
                pairing = new.part.pair(name, old.part.values(name), evidence.values)
                if pairing and pairing.p_value(0) <= ALPHA:
                    errors = count(evidence.errors, "error")
                    yield f"As --against counts its {errors}, {new.label} is worse than {old.label}."


class Column(NamedTuple):
    """Results that a comparison shows under one label: those of a run, or of one of a run's models."""

    label: str
    run: Run
    # Each with the key under which it is ranked.
    parts: list[tuple[ResultKey, Result]]


def columns(runs: Sequence[Run]) -> list[Column]:
    """A lone run is divided by model. Among several runs, each result is set against the same one of the others."""
    if len(runs) == 1 and len(models := _by_model(runs[0])) > 1:
        return models
    labelled = zip(run_labels(runs), runs, strict=True)
    return [Column(label, run, [(part.plan.key, part) for part in run.parts]) for label, run in labelled]


def _by_model(run: Run) -> list[Column]:
    found: dict[str, Column] = {}
    for part in run.parts:
        plan = part.plan
        label = ", ".join(plan.all_axes[name] for name in plan.model_axes) or run.model
        if plan.model_axes not in ([], ["model"]) or (plan.positions.keys() & plan.model_axes and label.isdigit()):
            label = " ".join(f"{name}={plan.all_axes[name]}" for name in plan.model_axes)
        found.setdefault(label, Column(label, run, [])).parts.append((plan.without_model.key, part))
    keys = [key for column in found.values() for key, _ in column.parts]
    return list(found.values()) if len(set(keys)) < len(keys) else []


def run_labels(runs: Sequence[Run]) -> list[str]:
    """A different label for each run. Equal labels gain their folders' names and, if that is not enough, numbers."""
    labels = _told_apart([run.label for run in runs], [f"({run.folder.name})" for run in runs])
    return _told_apart(labels, [f"#{number}" for number in range(1, len(runs) + 1)])


def _told_apart(labels: Sequence[str], suffixes: Sequence[str]) -> list[str]:
    times = Counter(labels)
    return [f"{label} {suffix}" if times[label] > 1 else label for label, suffix in zip(labels, suffixes, strict=True)]


def short_labels(labels: Sequence[str]) -> list[str]:
    """Labels for a narrow column, which cuts off their ends. A long start that two of them share is left out."""
    short = []
    for label in labels:
        starts = (label[:end] for end in range(len(label), 0, -1))
        shared = next((each for each in starts if sum(other.startswith(each) for other in labels) > 1), "")
        # The cut goes back to the start of a word, if that is near.
        start = re.sub(r"[^\W_]{0,8}$", "", shared)
        short.append(f"…{label[len(start) :]}" if len(start) > _LONGEST_SHARED and label != start else label)
    return short if len(set(short)) == len(short) else list(labels)
