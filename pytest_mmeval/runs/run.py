"""A run, in memory or read from its folder."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_mmeval.doubts import NOT_DEGRADED, kind_named
from pytest_mmeval.errors import SetupError
from pytest_mmeval.jsonio import read_lines
from pytest_mmeval.metric import INTERRUPTED, STREAM_METRICS, TURN_LATENCY
from pytest_mmeval.metrics.kinds import check_measure, named_counts
from pytest_mmeval.stats.paired import Pairing

from . import formats
from .compact import Compactor
from .header import BASELINE, Doubt, GateDecision, Header
from .plan import ResultPlan
from .record import Record, ResultKey
from .result import Result
from .spec import RunSpec
from .stored import decode, read_header

RUN_FILE, SAMPLES_FILE, JOURNAL_FILE = "run.json", "samples.jsonl", "journal.jsonl"


class Run:
    """A run's `folder`, its `header` (the content of `run.json`) and its `records`."""

    def __init__(self, folder: Path, header: Header, plans: Iterable[ResultPlan], records: Iterable[Record]) -> None:
        self.folder, self.header = folder, header
        self.spec = decode(header, RunSpec, folder)
        # An item whose worker crashed may have an error and then a second record.
        latest = {(*record.result_key, record.id, record.repeat): record for record in records}
        self.records = sorted(latest.values(), key=lambda record: record.position)
        self.parts = [Result(plan, [r for r in self.records if r.result_key == plan.key]) for plan in plans]

    @classmethod
    def read(cls, folder: Path, *, past_damage: bool = False, compact: bool = False) -> "Run":
        """`past_damage` leaves out the records that cannot be read, for a run that is about to write them again.

        `compact` saves memory for a caller that changes no record in place. See `Compactor`.
        """
        header = read_header(folder / RUN_FILE)
        plans = decode([result.get("plan") for result in header["results"]], list[ResultPlan], folder / RUN_FILE)
        records = _read_records(folder / SAMPLES_FILE, header, past_damage=past_damage)
        if compact:
            records = map(Compactor().compact, records)
        run = cls(folder, header, plans, records)
        if not run.complete:
            header["results"] = run.results
        promised = sum(sum(result.get("outcomes", {}).values()) for result in header["results"])
        if run.complete and len(run.records) != promised and not past_damage:
            raise SetupError(f"{folder / SAMPLES_FILE} has {len(run.records):,} of the run's {promised:,} records")
        return run

    def named_as_in(self, plans: Sequence[ResultPlan]) -> "Run":
        """This run, with each result under the name that a later run with these plans gives it."""
        own = [part.plan for part in self.parts]
        renamed = formats.later_names(self.header, own, plans)
        if not renamed:
            return self
        records = list(self.records)
        for index, record in enumerate(records):
            if later := renamed.get(record.result_key):
                records[index] = dataclasses.replace(record, mode=later.mode)
        for index, plan in enumerate(own):
            if later := renamed.get(plan.key):
                own[index] = dataclasses.replace(plan, mode=later.mode, axes=later.axes)
        return Run(self.folder, self.header, own, records)

    def __repr__(self) -> str:
        return f"Run({self.folder})"

    @property
    def complete(self) -> bool:
        return bool(self.header["complete"])

    @property
    def model(self) -> str:
        return self.spec.model

    @property
    def is_baseline_file(self) -> bool:
        return self.header.get("kind") == BASELINE

    def part(self, key: ResultKey) -> Result | None:
        return next((part for part in self.parts if part.plan.key == key), None)

    @property
    def doubts(self) -> list[Doubt]:
        """The header's doubts, and any in the records that it lacks because the run was killed."""
        found = list(self.header["doubts"])
        for part in self.parts:
            messages: dict[str, str] = {}
            for record in part.records:
                # Of each kind, the first message is kept.
                messages = record.doubts | messages
            if _is_degraded_in_name_only(part) and not (self.spec.shard or self.is_baseline_file):
                messages[NOT_DEGRADED.name] = "No sample sent the model any media that its condition changed."
            key = list(part.plan.key)
            for kind, message in messages.items():
                if not any(doubt["kind"] == kind and key in doubt["results"] for doubt in found):
                    found.append(Doubt(kind=kind, message=message, results=[key]))
        return found

    def doubts_on(self, part: Result) -> list[Doubt]:
        return [doubt for doubt in self.doubts if list(part.plan.key) in doubt["results"]]

    def doubt_of_replies(self, accepted: Collection[str], part: Result | None = None) -> Doubt | None:
        """A doubt that keeps the run, or this part of it, from being ranked or made a baseline."""
        doubts = self.doubts_on(part) if part else self.doubts
        for doubt in doubts:
            if kind_named(doubt["kind"]).is_about_replies and doubt["kind"] not in accepted:
                return doubt
        return None

    @property
    def name(self) -> str | None:
        """What `--name` gave it."""
        return self.header.get("name")

    @property
    def label(self) -> str:
        """The run's `--name`, or else its model."""
        return self.name or self.model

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
        """A split's first mode and each later one of the same model and condition, paired on the headline."""
        firsts: dict[tuple[str, ...], Result] = {}
        for part in self.parts:
            plan = part.plan
            first = firsts.setdefault((plan.suite, plan.split, plan.condition or "", *plan.model_names), part)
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
                "fixed": len(pairing.better) if first.has_direction else None,
                "broke": len(pairing.worse) if first.has_direction else None,
            }
            for first, part, pairing in self.mode_pairings()
        ]

    def to_json(self) -> dict[str, Any]:
        """The content of `run.json`."""
        doubts = self.doubts
        computed = {"doubts": doubts, "warnings": [doubt["message"] for doubt in doubts], "results": self.results}
        return {**self.header, **computed, "mode_gains": self.mode_gains()}

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each record, with `score.…`, `count.…` and `tag.…` columns, as pandas takes them."""
        return [self._row(record) for record in self.records]

    def _row(self, record: Record) -> dict[str, Any]:
        said = {turn["role"]: turn["text"] for turn in record.transcript}
        names = ("suite", "split", "mode", "id", "repeat", "outcome", "miss", "answer", "expected", "message")
        row: dict[str, Any] = {"run": self.label}
        row |= {name: getattr(record, name) for name in names}
        row |= {f"score.{name}": value for name, value in record.scores.items()}
        for key, measure in record.measures.items():
            row |= named_counts(key, measure)
        row |= {f"tag.{name}": value for name, value in record.tags.items()}
        if record.cluster:
            row["cluster"] = record.cluster
        row["prompt"] = said.get("user")
        row["reply"] = said.get("assistant")
        row["media"] = record.media[0]["path"] if record.media else None
        row |= {name: record.used(name) for name in ("latency", "input_tokens", "output_tokens")}
        timing = record.timing
        row |= {name: timing[name] for name in (*STREAM_METRICS, INTERRUPTED) if name in timing}
        row[TURN_LATENCY] = timing.get(TURN_LATENCY)
        return row


def _is_degraded_in_name_only(part: Result) -> bool:
    scored = [record for record in part.records if record.counts]
    return part.plan.is_degraded and bool(scored) and not any(record.tallies.get("degraded") for record in scored)


def _read_records(path: Path, header: Header, *, past_damage: bool) -> Iterator[Record]:
    for line in read_lines(path, damaged=[] if past_damage else None):
        try:
            yield _read_record(line, header, path)
        except SetupError:
            if not past_damage:
                raise


def _read_record(line: dict[str, Any], header: Header, path: Path) -> Record:
    record = decode(line, Record, f"{path}: a record")
    try:
        formats.upgrade_record(record, line, header)
        for measure in record.measures.values():
            check_measure(measure)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SetupError(f"{path}: a record is damaged: {type(error).__name__}: {error}") from None
    return record
