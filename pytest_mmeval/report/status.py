"""How a verdict and a run's start are shown."""

from datetime import UTC, datetime
from typing import NamedTuple

from pytest_mmeval.gates.verdict import verdict
from pytest_mmeval.runs.header import Header

TONES = {"PASSED": "good", "FAILED": "bad", "INCOMPLETE": "bad", "INCONCLUSIVE": "bad"}


class Status(NamedTuple):
    text: str
    # good, bad or neutral
    tone: str


def status(header: Header) -> Status:
    found = verdict(header)
    return Status(found.brief, TONES.get(found.word, "neutral"))


def started(header: Header) -> str:
    if not header["started"]:
        return ""
    return f"{datetime.fromisoformat(header['started']).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
