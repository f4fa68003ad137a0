"""A run, in memory or read from its folder."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.jsonio import read_lines
from pytest_mmeval.metric import STREAM_METRICS
from pytest_mmeval.stats.paired import Pairing

from .header import GateDecision, Header, read_header
from .measures import named_counts
from .plan import ResultPlan
from .record import Record
from .result import Result

RUN_FILE, SAMPLES_FILE, JOURNAL_FILE = "run.json", "samples.jsonl", "journal.jsonl"
_ALWAYS_THERE = ("complete", "model", "started", "seconds", "gates", "notes", "warnings", "usage", "max_errors")


class Run:
    """A run's `folder`, its `header` (the content of `run.json`) and its `records`."""

    def __init__(self, folder: Path, header: Header, plans: Iterable[ResultPlan], records: Iterable[Record]) -> None:
        self.folder, self.header = folder, header
        # An item whose worker crashed may have an error and then a second record.
        latest = {(record.result_key, record.id, record.repeat): record for record in records}
        self.records = sorted(latest.values(), key=lambda record: record.position)
        self.parts = [Result(plan, [r for r in self.records if r.result_key == plan.key]) for plan in plans]

    @classmethod
    def read(cls, folder: Path) -> "Run":
        header = read_header(folder / RUN_FILE)
        if missing := [key for key in _ALWAYS_THERE if key not in header]:
            raise SetupError(f"{folder / RUN_FILE} is damaged: it has no {missing[0]!r}")
        try:
            plans = [ResultPlan.from_json(result["plan"]) for result in header["results"]]
            run = cls(folder, header, plans, map(Record.from_json, read_lines(folder / SAMPLES_FILE)))
            promised = sum(sum(result["outcomes"].values()) for result in header["results"])
        except (KeyError, TypeError, AttributeError) as error:
            raise SetupError(f"the run in {folder} is damaged: {type(error).__name__}: {error}") from None
        if run.complete and len(run.records) != promised:
            raise SetupError(f"{folder / SAMPLES_FILE} has {len(run.records):,} of the run's {promised:,} records")
        return run

    def __repr__(self) -> str:
        return f"Run({self.folder})"

    @property
    def complete(self) -> bool:
        return bool(self.header["complete"])

    @property
    def model(self) -> str:
        return str(self.header["model"])

    @property
    def label(self) -> str:
        """The run's `--name`, or else its model."""
        return str(self.header.get("name") or self.model)

    @property
    def gates(self) -> list[GateDecision]:
        return list(self.header["gates"])

    @cached_property
    def results(self) -> list[dict[str, Any]]:
        """The `results` of `run.json`, computed from the records, so that a killed run has them too."""
        return [part.to_json() for part in self.parts]

    @property
    def errors(self) -> int:
        return sum(record.outcome == "error" for record in self.records)

    def mode_pairings(self) -> Iterator[tuple[Result, Result, Pairing]]:
        """A split's first mode and each later one, paired by sample, on the headline."""
        firsts: dict[tuple[str, str], Result] = {}
        for part in self.parts:
            first = firsts.setdefault(part.plan.key[:2], part)
            name = first.headline
            if first is part or name is None or name not in part.metrics:
                continue
            is_alike = type(first.metrics[name]) is type(part.metrics[name]) and first.rules == part.rules
            if is_alike and (pairing := first.pair(name, first.values(name), part.values(name))):
                yield first, part, pairing

    def mode_gains(self) -> list[dict[str, Any]]:
        """The `mode_pairings`, as `run.json` has them."""
        return [
            {
                "suite": part.plan.suite,
                "split": part.plan.split,
                "mode": part.plan.mode,
                "against": first.plan.mode,
                "metric": first.headline,
                "difference": pairing.difference(),
                "fixed": len(pairing.better),
                "broke": len(pairing.worse),
            }
            for first, part, pairing in self.mode_pairings()
        ]

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each record, with `score.…`, `count.…` and `tag.…` columns, as pandas takes them."""
        return [self._row(record) for record in self.records]

    def _row(self, record: Record) -> dict[str, Any]:
        said = {turn["role"]: turn["text"] for turn in record.transcript}
        names = ("suite", "split", "mode", "id", "repeat", "outcome", "miss", "answer", "expected", "message")
        return {
            "run": self.label,
            **{name: getattr(record, name) for name in names},
            **{f"score.{name}": value for name, value in record.scores.items()},
            **{name: n for each in record.measures.items() for name, n in named_counts(*each).items()},
            **{f"tag.{name}": value for name, value in record.tags.items()},
            **({"cluster": record.cluster} if record.cluster else {}),
            "prompt": said.get("user"),
            "reply": said.get("assistant"),
            "media": next((each["path"] for each in record.media), None),
            **{name: record.used(name) for name in ("latency", "input_tokens", "output_tokens")},
            **{name: record.timing[name] for name in STREAM_METRICS if name in record.timing},
        }
