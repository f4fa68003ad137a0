"""The gates that failed in the run which `--lf` repeats. A rerun of some samples must not turn them green."""

import pytest

from pytest_mmeval.report.junit import GATE_NODE


def failed_gates(config: pytest.Config) -> set[str]:
    """Their names, as printed. Empty without --lf."""
    if not config.getoption("lf", False):
        return set()
    start, _, end = GATE_NODE.partition("{}")
    failed = config.cache.get("cache/lastfailed", {})
    return {nodeid.removeprefix(start).removesuffix(end) for nodeid in failed if nodeid.startswith(start)}
