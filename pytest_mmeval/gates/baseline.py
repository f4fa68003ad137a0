"""What `--against` compares with: a run, or the small file that `mmeval baseline` makes of one."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.results.catalog import Catalog
from pytest_mmeval.results.header import FORMAT, read_stored
from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.record import ResultKey
from pytest_mmeval.results.result import Result
from pytest_mmeval.results.run import RUN_FILE, Run

_KIND = "baseline"


@dataclass(frozen=True)
class BaselineResult:
    metric: str
    judge: str | None
    settings: dict[str, Any]
    # By id: the value (None for an error), the row's fingerprint, and the media's digest if it was read.
    samples: dict[str, tuple[float | None, str | None, str | None]]

    @classmethod
    def of(cls, part: Result, metric: str) -> "BaselineResult":
        values = part.values(metric)
        records = sorted(part.records, key=lambda record: (record.id, record.outcome != "error"))
        samples = {r.id: (values.get(r.id), r.fingerprint, r.media_digest) for r in records}
        return cls(metric, part.plan.judge, part.plan.scoring_settings, samples)

    @property
    def values(self) -> dict[str, float]:
        return {id: value for id, (value, _, _) in self.samples.items() if value is not None}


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
        """A line for each sample, in order of id, and no time or path: equal runs give equal files."""

        def line(value: Any) -> str:
            return json.dumps(value, ensure_ascii=False, sort_keys=True)

        results = []
        for (suite, split, mode), result in sorted(self.results.items()):
            head = {"suite": suite, "split": split, "mode": mode, "metric": result.metric}
            head_text = line(head | {"judge": result.judge, "settings": result.settings})[:-1]
            samples = ",\n".join(f"  {line(id)}: {line(sample)}" for id, sample in result.samples.items())
            results.append(f' {head_text}, "samples": {{\n{samples}\n }}}}')
        start = f'{{"format": {FORMAT}, "kind": "{_KIND}", "model": {line(self.model)}, "results": [\n'
        return start + ",\n".join(results) + "\n]}\n"


def _read_result(result: dict[str, Any]) -> tuple[ResultKey, BaselineResult]:
    samples = {
        id: (None if value is None else float(value), row, media)
        for id, (value, row, media) in result["samples"].items()
    }
    key = result["suite"], result["split"], result["mode"]
    return key, BaselineResult(result["metric"], result["judge"], dict(result["settings"]), samples)
