"""How a result holds up in each condition of `--degrade`, for the terminal, Markdown and the page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pytest_mmeval.media.degradations.conditions import CLEAN, Condition
from pytest_mmeval.runs.record import Record
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.stats.intervals import Estimate
from pytest_mmeval.stats.paired import Pairing

from .caveats import caveats
from .figures import interval_text


class Step(NamedTuple):
    """One condition. Its `pairing` is with the clean result."""

    condition: Condition
    part: Result
    figure: Estimate | None
    pairing: Pairing | None


class Break(NamedTuple):
    """A sample, with the mildest condition of a kind in which it got worse."""

    id: str
    condition: Condition
    records: Sequence[Record]


@dataclass
class Robustness:
    run: Run
    clean: Result
    degraded: Sequence[Result]
    name: str

    @property
    def title(self) -> str:
        return f"{self.clean.plan.title} by condition"

    @cached_property
    def clean_figure(self) -> Estimate | None:
        return self.clean.estimate(self.name, self.clean.values(self.name))

    @cached_property
    def kinds(self) -> dict[str, list[Step]]:
        """Each kind's conditions, the mildest first."""
        found: dict[str, list[Step]] = {}
        for part in self.degraded:
            condition, values = Condition.named(part.plan.condition or ""), part.values(self.name)
            pairing = self.clean.pair(self.name, self.clean.values(self.name), values) if values else None
            found.setdefault(condition.kind, []).append(
                Step(condition, part, part.estimate(self.name, values), pairing)
            )
        return {kind: sorted(steps, key=lambda step: _harshness(step.condition)) for kind, steps in found.items()}

    def rows(self) -> list[Sequence[str]]:
        """The first holds the headings."""
        metric = self.clean.metrics[self.name]

        def shown(figure: Estimate | None) -> list[str]:
            if figure is None:
                return ["–", "–", "0"]
            return [metric.show(figure["mean"]), interval_text(metric, figure), f"{figure['n']:,}"]

        rows: list[Sequence[str]] = [("condition", self.name, "95% interval", "n", "from clean", "95% interval")]
        rows.append((CLEAN, *shown(self.clean_figure), "", ""))
        for step in (step for steps in self.kinds.values() for step in steps):
            change = ["–", "–"]
            if step.pairing:
                difference = step.pairing.difference()
                interval = interval_text(metric, difference, signed=True)
                change = [metric.show(difference["mean"], signed=True), interval]
            rows.append((step.condition.name, *shown(step.figure), *change))
        return rows

    def caveats(self) -> Iterator[str]:
        """Those of a condition that the clean result does not have too."""
        shared = list(caveats(self.run, self.clean))
        for part in self.degraded:
            own = (line for line in caveats(self.run, part) if line not in shared)
            yield from (f"{part.plan.condition}: {line}" for line in own)

    def breaks(self, kind: str) -> list[Break]:
        """Those that broke at the mildest level come first, and among those the ones that lost most."""
        found: dict[str, Step] = {}
        for step in self.kinds[kind]:
            if step.pairing and self.clean.has_direction:
                for id in sorted(step.pairing.worse, key=step.pairing.gains.__getitem__):
                    found.setdefault(id, step)
        records: dict[str, list[Record]] = {id: [] for id in found}
        for part in (self.clean, *(step.part for step in self.kinds[kind])):
            for record in part.records:
                if record.id in found and part in (self.clean, found[record.id].part):
                    records[record.id].append(record)
        return [Break(id, step.condition, records[id]) for id, step in found.items()]


def robustness_of(run: Run) -> list[Robustness]:
    """One for each clean result that has a score and any condition beside it."""
    found = []
    for clean in run.parts:
        degraded = [each for each in run.parts if each.plan.is_degraded and each.plan.clean_key == clean.plan.key]
        if degraded and clean.headline and not clean.plan.rerun:
            found.append(Robustness(run, clean, degraded, clean.headline))
    return found


def _harshness(condition: Condition) -> float:
    levels = condition.degradation.levels if condition.degradation else None
    return abs((condition.level or 0) - levels.mildest) if levels else 0
