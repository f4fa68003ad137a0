"""Decides a run's gates, the same way under pytest and in `mmeval merge`."""

from collections.abc import Sequence

from pytest_mmeval.runs.header import GateDecision
from pytest_mmeval.runs.run import Run

from .findings import Decided, without_result
from .regression import Regression
from .syntax import Gate
from .threshold import decide_threshold


def decide_gates(
    run: Run, gates: Sequence[Gate], regression: Regression | None, decided: Decided
) -> list[GateDecision]:
    if not run.complete:
        names = [gate.name for gate in (*gates, regression) if gate]
        return [without_result(name, False, "the run was cut short, so it passes no gate") for name in names]
    decisions = [decide_threshold(gate, run, decided, regression) for gate in gates]
    return [*decisions, regression.decide(run, decided)] if regression else decisions
