"""The gates that failed in the run which `--lf` repeats. A rerun of some samples must not turn them green."""

import pytest

from pytest_mmeval.report.junit import GATE_NODE
from pytest_mmeval.text import printable


def gate_key(name: str) -> str:
    return "".join(printable(name).split())


def failed_gates(config: pytest.Config) -> set[str]:
    """Their keys. Empty without --lf."""
    if not config.getoption("lf", False):
        return set()
    start, _, end = GATE_NODE.partition("{}")
    failed = config.cache.get("cache/lastfailed", {})
    return {gate_key(nodeid.removeprefix(start).removesuffix(end)) for nodeid in failed if nodeid.startswith(start)}
