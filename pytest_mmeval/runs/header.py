"""The content of `run.json`: the fields of the run's `RunSpec`, and how the run went. docs/runs.md describes them."""

import dataclasses
from datetime import UTC, datetime
from typing import Any, NotRequired, TypedDict, cast

from pytest_mmeval.models.calls.journal import FORMAT

from .spec import RunSpec

BASELINE = "baseline"


class AskedGate(TypedDict):
    name: str
    configured: bool


class AskedComparison(TypedDict):
    run: str
    max_drop: float
    # The folder or file that `run` meant.
    source: NotRequired[str]


class GateDecision(TypedDict):
    name: str
    # None if the gate was skipped.
    passed: bool | None
    message: str
    results: list[dict[str, Any]]


class Doubt(TypedDict):
    kind: str
    message: str
    # The suite, split and mode of each result that it touches.
    results: list[list[str]]
    # Whether a gate found it, in which case it touches no other gate.
    gate: NotRequired[bool]


class Collection(TypedDict):
    """What pytest saw of the project, which tells a suite that the user left out from one that is gone."""

    # Those that could have been selected, with "*" if there may be others.
    suites: list[str]
    # The suite, split and mode of what was collected, if that was all of its test's parameter values.
    results: list[list[str]]
    # Why a file was skipped, by the suites that it declares, or by "*" if it does not show their names.
    skipped: dict[str, str]


class Cost(TypedDict):
    total: float
    spent: float
    prices: dict[str, dict[str, float]]
    left_out: list[str]


class Header(TypedDict):
    """A plain dictionary at run time, as `Run.header` is public. `Run.spec` reads the rest of its fields."""

    format: int
    # BASELINE in a baseline file.
    kind: NotRequired[str]
    complete: bool
    name: str | None
    started: str | None
    seconds: float
    python: NotRequired[str]
    pytest: NotRequired[str]
    args: NotRequired[list[str]]
    concurrency: NotRequired[int]
    max_errors: int
    strict_samples: bool
    asked_gates: list[AskedGate]
    against: AskedComparison | None
    no_gates: bool
    accepted: list[str]
    collection: Collection
    stopped: str | None
    settled_early: dict[str, int] | None
    skipped: int
    notes: list[str]
    doubts: list[Doubt]
    usage: dict[str, Any]
    cost: Cost | None
    gates: list[GateDecision]
    # What failed beside the samples: ordinary tests, and teardowns.
    other_failures: list[str]
    exports: NotRequired[dict[str, int]]
    merged_from: NotRequired[list[str]]
    # Computed from the records whenever the file is written.
    results: list[dict[str, Any]]


def new_header(spec: RunSpec, **given: Any) -> Header:
    """That of a run which is about to start."""
    state = Header(
        format=FORMAT,
        complete=False,
        name=None,
        started=datetime.now(UTC).isoformat(),
        seconds=0.0,
        max_errors=0,
        strict_samples=False,
        asked_gates=[],
        against=None,
        no_gates=False,
        accepted=[],
        collection=Collection(suites=["*"], results=[], skipped={}),
        stopped=None,
        settled_early=None,
        skipped=0,
        notes=[],
        doubts=[],
        usage={},
        cost=None,
        gates=[],
        other_failures=[],
        results=[],
    )
    return cast(Header, {"format": FORMAT, **dataclasses.asdict(spec), **state, **given})
