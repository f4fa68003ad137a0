"""Remembers which gates passed. `--lf` reruns too little to judge a gate, so only those may be skipped."""

import dataclasses
from collections.abc import Sequence

import pytest

from pytest_mmeval.gates.regression import Regression
from pytest_mmeval.hashing import digest, file_digest
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.runs.header import GateDecision
from pytest_mmeval.runs.plan import Plan, ResultPlan
from pytest_mmeval.runs.run import RUN_FILE, Run
from pytest_mmeval.runs.spec import RunSpec, descriptions

_CACHE_KEY = "mmeval/passed_gates"


class PassedGates:
    """A gate is known by what it means and by what it judged, and not by how it is spelt."""

    def __init__(
        self, config: pytest.Config, options: RunOptions, plan: Plan, spec: RunSpec, regression: Regression | None
    ) -> None:
        self._cache: pytest.Cache | None = getattr(config, "cache", None)
        self._keys: dict[str, str] = {}
        # An answer file or an agent's code may have been mended, which is what --lf is for.
        asked = [each.formed(getattr(spec, name)) for name, each in descriptions(spec) if each.is_named]
        subject = [plan.model, asked, options.accepted, regression and _identity(regression.baseline)]
        for gate in options.gates:
            meaning = dataclasses.replace(gate, name="", configured=False, in_percent=False)
            meaning = dataclasses.replace(meaning, threshold=round(gate.threshold, 12))
            scope = [_scope(result) for result in plan.results if gate.covers(result)]
            self._keys[gate.name] = digest([subject, dataclasses.asdict(meaning), scope])
        if regression:
            scope = [_scope(result) for result in plan.results]
            self._keys[regression.name] = digest([subject, options.max_drop, scope])
        stored = self._cache.get(_CACHE_KEY, []) if self._cache else []
        self.before = {name for name, key in self._keys.items() if key in stored}
        # Forget them until this run ends. If it is killed, the next --lf must not take its gates for passed.
        if stored:
            self._store([])

    def remember(self, decisions: Sequence[GateDecision]) -> None:
        skipped = {each["name"] for each in decisions if each["passed"] is None}
        passed = {each["name"] for each in decisions if each["passed"]}
        if standing := passed | (skipped & self.before):
            self._store(sorted(standing))

    def _store(self, names: list[str]) -> None:
        if self._cache:
            self._cache.set(_CACHE_KEY, [self._keys[name] for name in names])


def _scope(result: ResultPlan) -> list[object]:
    return [result.key, result.selection, result.comparable_settings, result.prompt_digest, result.judge]


def _identity(baseline: Run) -> str:
    return file_digest(baseline.folder if baseline.folder.is_file() else baseline.folder / RUN_FILE)
