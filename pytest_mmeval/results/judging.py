"""A run's verdict, the same whether pytest or `mmeval merge` asks for it."""

from collections.abc import Sequence
from typing import Any

from .gates import Gate
from .regression import Regression
from .run import Run
from .verdicts import Settled, judge_gate


def judge_run(
    run: Run, gates: Sequence[Gate], regression: Regression | None, settled: Settled | None = None
) -> list[dict[str, Any]]:
    verdicts = [judge_gate(gate, run, settled or {}) for gate in gates]
    return [*verdicts, regression.judge(run, settled or {})] if regression else verdicts


def has_too_many_errors(run: Run) -> bool:
    return bool(run.errors > run.header["max_errors"])


def has_failed(run: Run) -> bool:
    failing = ("failed", "missed") if run.header["strict_samples"] else ("failed",)
    return (
        has_too_many_errors(run)
        or any(gate["passed"] is False for gate in run.gates)
        or any(record.outcome in failing for record in run.records)
    )
