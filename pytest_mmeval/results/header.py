"""The content of `run.json`. docs/runs.md describes the fields."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from pytest_mmeval.errors import SetupError

FORMAT = 1
# The fields that say how the model was asked. The parts of one run, resumed or in shards, must agree in them.
HOW_IT_ASKS = (
    *("api", "judge_api", "stream", "stt", "params", "judge_params", "stt_params"),
    *("system", "blind", "silence", "seed"),
)


class Shard(TypedDict):
    index: int
    count: int
    # A digest of all that was selected before sharding, by which shards are known to belong together.
    selection: str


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


class Cost(TypedDict):
    total: float
    spent: float
    prices: dict[str, dict[str, float]]
    left_out: list[str]


class Header(TypedDict):
    """A plain dictionary at run time, as `Run.header` is public."""

    format: int
    complete: bool
    name: str | None
    model: str
    model_kind: str
    endpoint: str | None
    # As given with --api. Without it, each call has its default.
    api: NotRequired[str | None]
    judge_api: NotRequired[str | None]
    stream: NotRequired[bool | None]
    stt: str | None
    judge: str | None
    started: str
    seconds: float
    version: str
    python: str
    pytest: str
    args: list[str]
    params: dict[str, Any]
    judge_params: dict[str, Any]
    stt_params: NotRequired[dict[str, Any] | None]
    system: str | None
    blind: bool
    silence: NotRequired[bool]
    seed: int
    limit: int | None
    repeats: int
    concurrency: int
    max_errors: int
    strict_samples: bool
    rerun: bool
    only: NotRequired[str | None]
    shard: Shard | None
    asked_gates: list[AskedGate]
    against: AskedComparison | None
    stopped: str | None
    settled_early: dict[str, int] | None
    skipped: int
    notes: list[str]
    warnings: list[str]
    usage: Mapping[str, Mapping[str, int]]
    cost: Cost | None
    gates: list[GateDecision]
    # Unless true, a reply with just the expected words was taken as right without asking the judge.
    judges_exact_matches: NotRequired[bool]
    # What failed beside the samples: ordinary tests, and teardowns.
    other_failures: NotRequired[list[str]]
    exports: NotRequired[dict[str, int]]
    merged_from: NotRequired[list[str]]
    # Only in the file, where they are computed from the records.
    results: NotRequired[list[dict[str, Any]]]
    mode_gains: NotRequired[list[dict[str, Any]]]


def read_header(path: Path) -> Header:
    return cast(Header, read_stored(path))


def read_stored(path: Path) -> dict[str, Any]:
    """The content of a `run.json` or a baseline file."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is damaged, or not JSON: {error}") from None
    if not isinstance(content, dict) or type(content.get("format")) is not int or "results" not in content:
        raise SetupError(f"{path} was not written by pytest-mmeval")
    if content["format"] > FORMAT:
        raise SetupError(f"{path} has format {content['format']}, which needs a newer pytest-mmeval")
    return content
