"""A baseline file as a run, so that it can be ranked and shown beside real ones."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, cast

from pytest_mmeval.errors import SetupError
from pytest_mmeval.results.header import FORMAT, Header
from pytest_mmeval.results.measures import Measure
from pytest_mmeval.results.record import Record
from pytest_mmeval.results.result import Result
from pytest_mmeval.results.run import Run

from .baseline import Baseline, BaselineResult

BASELINE_FILE = "baseline file"


def as_run(baseline: Baseline, beside: Sequence[Run]) -> Run:
    """The file holds only scores. What the metrics and the tags are is taken from the runs that stand `beside` it."""
    like = {part.plan.key: part for run in reversed(beside) for part in run.parts if baseline.result_for(part.plan)}
    if not like:
        raise SetupError(f"{baseline.name} is a baseline file, which holds only scores. Name a run of its suite too.")
    plans = []
    records: list[Record] = []
    for part in like.values():
        result = baseline.result_for(part.plan)
        assert result
        changes: dict[str, Any] = {
            "judge": result.judge,
            "scoring_settings": result.settings,
            "headline": [result.metric],
        }
        plans.append(dataclasses.replace(part.plan, **changes, model=None, rerun=False, skipped={}, command=[]))
        records += _records(result, part)
    header: dict[str, Any] = {
        "format": FORMAT,
        "complete": True,
        "name": baseline.name,
        "model": baseline.model,
        "model_kind": "oracle" if baseline.model == "oracle" else BASELINE_FILE,
        "started": None,
        "seconds": 0,
        "gates": [],
        "notes": [],
        "warnings": [],
        "usage": {},
        "max_errors": len(records),
        "strict_samples": False,
    }
    return Run(baseline.source, cast(Header, header), plans, records)


def _records(result: BaselineResult, like: Result) -> Iterator[Record]:
    others = {record.id: record for record in like.records}
    measures = {key: measure for record in like.records for key, measure in record.measures.items()}
    cells: dict[str, dict[str, list[Any]]] = {id: {} for id in result.samples}
    for column in result.columns or [result.metric]:
        for id, value in result.items(column, own=True) if not column.startswith("counts.") else result.columns[column]:
            cells[id].setdefault(column, []).append(value)
    for id, (_, fingerprint, media) in result.samples.items():
        for repeat in range(max(map(len, cells[id].values()), default=1)):
            own = {column: values[repeat] for column, values in cells[id].items() if repeat < len(values)}
            record = Record(*like.plan.key, id, repeat, "ungraded", fingerprint=fingerprint)
            if other := others.get(id):
                record.tags, record.cluster, record.position = other.tags, other.cluster, other.position
                record.lower_is_better = other.lower_is_better
            record.media = [{"digest": each} for each in media.split("+")] if media else []
            record.scores = {name: _as_recorded(like, name, own[name]) for name in like.metrics if name in own}
            for key, measure in measures.items():
                if counts := own.get(f"counts.{key}"):
                    rules = result.rules.get(key, [""])
                    rule = measure["rules"] if measure["rules"] in rules else rules[0]
                    record.measures[key] = Measure(
                        kind=measure["kind"], counts=counts, rules=rule, settings=measure["settings"]
                    )
            if not record.is_blank:
                record.outcome = "passed" if _is_best(like, record) else "missed"
            yield record


def _as_recorded(like: Result, name: str, value: float) -> float:
    return int(value) if value in (0, 1) and like.metrics[name].bounds == (0, 1) else value


def _is_best(like: Result, record: Record) -> bool:
    """The file does not say what the body asserted, so a sample passes if it could not have done better."""
    name = next((name for name in (like.headline, *record.scores) if name in record.scores), None)
    best = like.metrics[name].worst(not like.metrics[name].higher_is_better) if name else None
    return name is None or best is None or abs(record.scores[name] - best) < 1e-9
