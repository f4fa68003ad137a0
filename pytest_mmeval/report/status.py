"""A run in a word, for the report's heading and for `mmeval runs`."""

from datetime import UTC, datetime
from typing import NamedTuple

from pytest_mmeval.gates.baseline_run import BASELINE_FILE
from pytest_mmeval.gates.findings import is_inconclusive
from pytest_mmeval.results.header import Header
from pytest_mmeval.text import count


class Status(NamedTuple):
    text: str
    # good, warning, bad or neutral
    tone: str


def status(header: Header) -> Status:
    """From `run.json` alone. Only a gate that passed makes a run good."""
    if not header["complete"]:
        return Status("incomplete", "bad")
    if header.get("model_kind") == BASELINE_FILE:
        return Status(BASELINE_FILE, "neutral")
    verdicts = [gate["passed"] for gate in header["gates"]]
    errors, failed, missed = (
        sum(result["outcomes"][outcome] for result in header["results"]) for outcome in ("error", "failed", "missed")
    )
    failed += missed * header["strict_samples"]
    if False in verdicts:
        return Status(f"{count(verdicts.count(False), 'gate')} failed", "bad")
    if errors > header["max_errors"]:
        return Status(f"failed on {count(errors, 'error')}", "bad")
    if failed:
        return Status(f"{count(failed, 'sample')} failed", "bad")
    if others := header.get("other_failures"):
        return Status(f"{count(len(others), 'other test')} failed", "bad")
    if any(map(is_inconclusive, header["gates"])):
        return Status("inconclusive", "warning")
    if True in verdicts:
        skipped = f", {verdicts.count(None)} skipped" if None in verdicts else ""
        return Status(f"{count(verdicts.count(True), 'gate')} passed{skipped}", "good")
    if shard := header.get("shard"):
        return Status(f"shard {shard['index']}/{shard['count']}", "neutral")
    return Status("gates skipped" if verdicts else "no gate", "neutral")


def started(header: Header) -> str:
    if not header["started"]:
        return ""
    return f"{datetime.fromisoformat(header['started']).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
