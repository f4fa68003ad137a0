"""What `--against` compares with: a run, or the small file that `mmeval baseline` makes of one."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.metric import USAGE_METRICS
from pytest_mmeval.results.catalog import Catalog
from pytest_mmeval.results.header import FORMAT, read_stored
from pytest_mmeval.results.measures import PooledMetric
from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.record import ResultKey
from pytest_mmeval.results.result import Result, Value
from pytest_mmeval.results.run import RUN_FILE, Run
from pytest_mmeval.stats.estimators import Mean

_KIND = "baseline"


@dataclass(frozen=True)
class BaselineResult:
    metric: str
    judge: str | None
    settings: dict[str, Any]
    # By id: the headline's value (None for an error), the row's fingerprint, and the media's digest if it was read.
    samples: dict[str, tuple[float | None, str | None, str | None]]
    # Each record's id and value, by a metric's name, `counts.MEASURE`, or `rules.MEASURE` if samples differ in those.
    columns: dict[str, list[tuple[str, Value]]] = field(default_factory=dict)
    # For each metric of the whole set, the column of its counts.
    pooled: dict[str, str] = field(default_factory=dict)
    rules: dict[str, list[str]] = field(default_factory=dict)
    # The digest of the benchmark's code.
    code: str | None = None

    @classmethod
    def of(cls, part: Result, metric: str) -> "BaselineResult":
        records = sorted(part.records, key=lambda record: (record.id, record.outcome != "error", record.repeat))
        pooled = {
            name: f"counts.{each.measure}" for name, each in part.metrics.items() if isinstance(each, PooledMetric)
        }
        columns = {column: part.items(name, records) for name, column in reversed(pooled.items())}
        for name in (*part.metrics, *USAGE_METRICS):
            own = [(r.id, r.scores[name]) for r in records if name in r.scores] if name in pooled else None
            if name != "reply_latency" or "latency" in part.metrics:
                columns[name] = part.items(name, records) if own is None else own
        for key, rules in part.rules.items():
            used = ((r.id, rules.index(r.measures[key]["rules"])) for r in records if key in r.measures)
            columns[f"rules.{key}"] = list(used) if len(rules) > 1 else []
        values = Mean().by_sample(columns.get(part.own_metric(metric), ()))
        samples = {r.id: (values.get(r.id), r.fingerprint, r.media_digest) for r in records}
        kept = {name: items for name, items in sorted(columns.items()) if items}
        plan = part.plan
        return cls(metric, plan.judge, plan.scoring_settings, samples, kept, pooled, part.rules, plan.code_digest)

    def items(self, name: str, *, own: bool = False) -> list[tuple[str, Value]]:
        """As `Result.items` gave them. `own` takes the samples' own figures of a metric of the whole set."""
        if name == self.metric and not self.columns:
            return list(self.values.items())
        column = "latency" if name == "reply_latency" and name not in self.columns else name
        return self.columns.get(column if own else self.pooled.get(name, column), [])

    @property
    def values(self) -> dict[str, float]:
        return {id: value for id, (value, _, _) in self.samples.items() if value is not None}

    def other_rules(self, part: Result, name: str) -> str | None:
        """How a metric was made otherwise here than in that result, if it was."""
        if (name in self.pooled) != isinstance(part.metrics.get(name), PooledMetric):
            return f"{name} is a mean over samples in one run, and a score of the whole set in the other"
        for key, rules in self.rules.items():
            chosen = dict(self.columns.get(f"rules.{key}", ()))
            for record in (each for each in part.records if key in each.measures and each.id in self.samples):
                ours = rules[int(chosen[record.id])] if record.id in chosen else None if chosen else rules[0]
                if ours and ours != (theirs := record.measures[key]["rules"]):
                    return f"one run counted by “{ours}”, and the other by “{theirs}”"
        return None


@dataclass(frozen=True)
class Baseline:
    name: str
    model: str
    results: dict[ResultKey, BaselineResult]
    source: Path

    def result_for(self, plan: ResultPlan) -> BaselineResult | None:
        return self.results.get(plan.key) or self.results.get(plan.former_key)

    @classmethod
    def of(cls, run: Run, name: str) -> "Baseline":
        if run.header.get("shard"):
            raise SetupError(f"{run.folder} is one shard of a run. Join them first, with `mmeval merge`.")
        if run.header.get("only"):
            raise SetupError(f"the run in {run.folder} is of one item (--only). `mmeval runs` lists the others.")
        if not run.complete or run.header.get("settled_early"):
            state = "stopped early" if run.complete else "is incomplete"
            raise SetupError(f"the run in {run.folder} {state}, so it cannot be a baseline. Finish it with --resume.")
        results = {part.plan.key: BaselineResult.of(part, part.headline) for part in run.parts if part.headline}
        if not results:
            raise SetupError(f"the run in {run.folder} has no scores, so it cannot be a baseline")
        return cls(name, run.model, results, run.folder)

    @classmethod
    def find(cls, name: str, catalog: Catalog, relative_to: Path) -> "Baseline":
        path = relative_to / Path(name).expanduser()
        if not path.is_file() or path.name == RUN_FILE:
            return cls.of(Run.read(catalog.find(name, relative_to)), name)
        content = read_stored(path)
        if content.get("kind") != _KIND:
            raise SetupError(f"{path} is not a baseline file. Make one with: mmeval baseline RUN FILE")
        try:
            return cls(name, content["model"], dict(map(_read_result, content["results"])), path)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise SetupError(f"the baseline file {path} is damaged: {type(error).__name__}: {error}") from None

    def to_text(self) -> str:
        """A line for each sample, in order of id, and no date or path: equal runs give equal files."""
        results = []
        for (suite, split, mode), result in sorted(self.results.items()):
            head: dict[str, Any] = {"suite": suite, "split": split, "mode": mode, "metric": result.metric}
            head |= {"judge": result.judge, "settings": result.settings}
            head |= {"code": result.code} if result.code else {}
            lines: dict[str, list[Any]] = {id: list(sample) for id, sample in result.samples.items()}
            if result.columns != {result.metric: list(result.values.items())}:
                head |= {"columns": list(result.columns), "pooled": result.pooled, "rules": result.rules}
                for id, cells in _cells_by_id(result).items():
                    lines[id].append(cells)
            samples = ",\n".join(f"  {_line(id)}: {_line(sample)}" for id, sample in lines.items())
            results.append(f' {_line(head)[:-1]}, "samples": {{\n{samples}\n }}}}')
        start = f'{{"format": {FORMAT}, "kind": "{_KIND}", "model": {_line(self.model)}, "results": [\n'
        return start + ",\n".join(results) + "\n]}\n"


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _cells_by_id(result: BaselineResult) -> dict[str, list[list[Value]]]:
    """For each column, a sample's values over its repeats."""
    cells: dict[str, list[list[Value]]] = {id: [[] for _ in result.columns] for id in result.samples}
    for index, items in enumerate(result.columns.values()):
        for id, value in items:
            cells[id][index].append(value)
    return cells


def _read_result(result: dict[str, Any]) -> tuple[ResultKey, BaselineResult]:
    samples: dict[str, tuple[float | None, str | None, str | None]] = {}
    columns: dict[str, list[tuple[str, Value]]] = {name: [] for name in result.get("columns", ())}
    for id, (value, row, media, *more) in result["samples"].items():
        samples[id] = None if value is None else _number(value), row, media
        for (name, items), cells in zip(columns.items(), more[0] if more else (), strict=True):
            items += ((id, _counts(name, cell) if name.startswith("counts.") else _number(cell)) for cell in cells)
    if any(len({len(cell) for _, cell in items}) > 1 for name, items in columns.items() if name.startswith("counts.")):
        raise ValueError("its samples have counts of different lengths")
    pooled, rules = dict(result.get("pooled", {})), dict(result.get("rules", {}))
    key = result["suite"], result["split"], result["mode"]
    return key, BaselineResult(
        result["metric"], result["judge"], dict(result["settings"]), samples, columns, pooled, rules, result.get("code")
    )


def _counts(column: str, cell: Any) -> list[Any]:
    return [each and str(each) for each in cell] if column == "counts.classification" else [*map(_number, cell)]


def _number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value} is no score")
    return number
