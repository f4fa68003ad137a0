"""Remembers which gates passed. `--lf` reruns too little to judge a gate, so only those may be skipped."""

import dataclasses
from collections.abc import Sequence

import pytest

from pytest_mmeval.hashing import digest
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.results.header import GateDecision
from pytest_mmeval.results.plan import Plan

_CACHE_KEY = "mmeval/passed_gates"


class PassedGates:
    """A gate is known by what it means and by what it judged, and not by how it is spelt."""

    def __init__(self, config: pytest.Config, options: RunOptions, plan: Plan, comparison: str | None) -> None:
        """`comparison` is the name of the --against gate."""
        self._cache: pytest.Cache | None = getattr(config, "cache", None)
        self._keys: dict[str, str] = {}
        subject = [plan.model, options.accepted, options.against and options.against.text]
        for gate in options.gates:
            meaning = dataclasses.replace(gate, name="", configured=False, in_percent=False)
            meaning = dataclasses.replace(meaning, threshold=round(gate.threshold, 12))
            scope = [(result.key, result.selection) for result in plan.results if gate.covers(result)]
            self._keys[gate.name] = digest([subject, dataclasses.asdict(meaning), scope])
        if comparison:
            scope = [(result.key, result.selection) for result in plan.results]
            self._keys[comparison] = digest([subject, options.max_drop, scope])
        stored = self._cache.get(_CACHE_KEY, []) if self._cache else []
        self.before = {name for name, key in self._keys.items() if key in stored}
        # A run that is killed has passed nothing.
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
