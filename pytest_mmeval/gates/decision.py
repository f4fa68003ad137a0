"""Whether a run passes, decided the same way under pytest and in `mmeval merge`."""

from collections.abc import Sequence

from pytest_mmeval.results.header import GateDecision
from pytest_mmeval.results.run import Run

from .findings import Settled
from .gate import Gate
from .regression import Regression
from .thresholds import decide_threshold


def decide_gates(
    run: Run, gates: Sequence[Gate], regression: Regression | None, settled: Settled | None = None
) -> list[GateDecision]:
    decisions = [decide_threshold(gate, run, settled or {}, regression) for gate in gates]
    return [*decisions, regression.decide(run, settled or {})] if regression else decisions


def has_too_many_errors(run: Run) -> bool:
    return bool(run.errors > run.header["max_errors"])


def has_failed(run: Run) -> bool:
    failing = ("failed", "missed") if run.header["strict_samples"] else ("failed",)
    return (
        has_too_many_errors(run)
        or bool(run.header.get("other_failures"))
        or any(gate["passed"] is False for gate in run.gates)
        or any(record.outcome in failing for record in run.records)
    )
