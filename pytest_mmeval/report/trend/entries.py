"""Puts runs in the order of time and names them, from their headers alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.errors import SetupError
from pytest_mmeval.runs.baseline import is_baseline_file, read_baseline
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.record import ResultKey
from pytest_mmeval.runs.run import RUN_FILE
from pytest_mmeval.runs.stored import decode, read_header
from pytest_mmeval.text import short_path

_NO_DATE = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Entry:
    """A run's folder or a baseline file."""

    path: Path
    # What other commands take as its RUN.
    label: str
    started: datetime | None = None
    is_baseline: bool = False
    # Why its header cannot be read.
    damage: str | None = None

    @property
    def date(self) -> str:
        return f"{self.started:%Y-%m-%d %H:%M}" if self.started else ""


class Entries(NamedTuple):
    # The earliest first. Baseline files have no date, and come before all runs in the order given.
    in_order: list[Entry]
    # Those of results that format 1 named in another way.
    later_plans: list[ResultPlan]


def list_entries(paths: Sequence[Path]) -> Entries:
    """Each run once, by however many names it was given."""
    entries = []
    plans: dict[ResultKey, ResultPlan] = {}
    for path in {path.resolve(): path for path in paths}.values():
        if is_baseline_file(path):
            # A file that the user named and that is no baseline is bad usage, and is refused at once.
            read_baseline(path)
            entries.append(Entry(path, short_path(path), is_baseline=True))
            continue
        try:
            header = read_header(path / RUN_FILE)
            own = decode([result.get("plan") for result in header["results"]], list[ResultPlan], path / RUN_FILE)
            entries.append(Entry(path, header["name"] or _address(path), _time(header["started"], path)))
            plans |= {plan.key: plan for plan in own if plan.positions}
        except SetupError as error:
            entries.append(Entry(path, _address(path), damage=str(error)))
    times = Counter(entry.label for entry in entries)
    entries = [replace(entry, label=_address(entry.path)) if times[entry.label] > 1 else entry for entry in entries]
    return Entries(sorted(entries, key=lambda entry: entry.started or _NO_DATE), list(plans.values()))


def _address(path: Path) -> str:
    return path.name if path.parent.match(".mmeval/runs") else short_path(path)


def _time(started: str | None, folder: Path) -> datetime:
    try:
        return datetime.fromisoformat(started or "").astimezone(UTC)
    except (ValueError, OverflowError):
        raise SetupError(f"{folder / RUN_FILE} is damaged: `started` is no date") from None
