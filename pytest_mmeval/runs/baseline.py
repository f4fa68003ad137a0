"""Baseline files. One is a run with fewer fields, small and stable enough to commit, and opens as a `Run`."""

import dataclasses
import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from pytest_mmeval.doubts import HELD_TIMES, kind_named
from pytest_mmeval.errors import SetupError
from pytest_mmeval.metrics.kinds import check_measure
from pytest_mmeval.metrics.measures import Measure, PooledMetric
from pytest_mmeval.models.calls.journal import FORMAT

from .catalog import Catalog
from .exchanges import Exchange
from .header import BASELINE, Doubt, new_header
from .plan import ResultPlan
from .record import Record
from .result import Result
from .run import RUN_FILE, Run
from .spec import RunSpec, Use, descriptions, without_addresses
from .stored import decode, read_stored


class _Counting(msgspec.Struct):
    """One way in which a result's counts were made."""

    kind: str
    rules: str
    settings: dict[str, Any]


class _Item(msgspec.Struct, omit_defaults=True):
    """What is kept of a record. One that counts at the worst value has that value."""

    outcome: str
    repeat: int = 0
    miss: str | None = None
    scores: dict[str, int | float] = {}
    counts: dict[str, list[int | float | str | None]] = {}
    parts: dict[str, dict[str, list[int | float]]] = {}
    # For each of its counts, the place of its counting among the result's, unless that is the first.
    counting: dict[str, int] = {}
    timing: dict[str, float] = {}
    tokens: dict[str, int | float] = {}
    row: str | None = None
    media: list[str] = []
    exchange: Exchange = {}


class _Samples(msgspec.Struct):
    """A result's fields, beside those of its plan."""

    countings: dict[str, list[_Counting]]
    samples: dict[str, list[_Item]]


def find_baseline(name: str, catalog: Catalog, relative_to: Path, accepted: Collection[str]) -> Run:
    """What `--against` names: a baseline file, or a run that could be made into one."""
    path = relative_to / Path(name).expanduser()
    if is_baseline_file(path):
        return read_baseline(path)
    run = Run.read(catalog.find(name, relative_to), compact=True)
    check_fit_for_baseline(run, accepted)
    return run


def is_baseline_file(path: Path) -> bool:
    return path.is_file() and path.name != RUN_FILE


def check_fit_for_baseline(run: Run, accepted: Collection[str]) -> None:
    if doubt := run.doubt_of_replies(accepted):
        kind = kind_named(doubt["kind"])
        raise SetupError(f"the run in {run.folder} cannot be a baseline. {kind.explain(doubt['message'])}")
    if run.spec.shard:
        raise SetupError(f"{run.folder} is one shard of a run. Join them first, with `mmeval merge`.")
    if run.spec.only:
        raise SetupError(f"the run in {run.folder} is of one item (--only). `mmeval runs` lists the others.")
    if not run.complete or run.header["settled_early"]:
        state = "stopped early" if run.complete else "is incomplete"
        raise SetupError(f"the run in {run.folder} {state}, so it cannot be a baseline. Finish it with --resume.")
    if not any(part.headline for part in run.parts):
        raise SetupError(f"the run in {run.folder} has no scores, so it cannot be a baseline")


def baseline_text(run: Run) -> str:
    """A line for each sample, in order of id, and no date, path or URL: equal runs give equal files."""
    doubts = [{**doubt, "message": without_addresses(doubt["message"])} for doubt in run.doubts]
    head = {
        "format": FORMAT,
        "kind": BASELINE,
        "model": without_addresses(run.model),
        "model_kind": run.spec.model_kind,
        "rerun": run.spec.rerun,
        **_compared_fields(run.spec),
        "doubts": [
            doubt for doubt in doubts if kind_named(doubt["kind"]).is_about_replies or doubt["kind"] == HELD_TIMES.name
        ],
    }
    parts = sorted((part for part in run.parts if part.headline), key=lambda part: part.plan.key)
    results = ",\n".join(map(_result_text, parts))
    return f'{_unclosed(head)}, "results": [\n{results}\n]}}\n'


def _compared_fields(description: RunSpec | ResultPlan) -> dict[str, Any]:
    fields = {
        name: each.formed(getattr(description, name))
        for name, each in descriptions(description)
        if each.is_named or Use.COMPARE in each.blocks
    }
    return {**fields, "unknown": description.unknown}


def _result_text(part: Result) -> str:
    plan, countings = part.plan, _countings(part)
    means = {name: metric for name, metric in part.metrics.items() if not isinstance(metric, PooledMetric)}
    head = {
        "suite": plan.suite,
        "split": plan.split,
        "mode": plan.mode,
        "axes": plan.axes,
        "headline": [part.headline],
        "metrics": {name: dataclasses.replace(metric, help="") for name, metric in means.items()},
        "model": without_addresses(plan.model),
        "floor": plan.floor,
        "rerun": plan.rerun,
        **_compared_fields(plan),
        "countings": countings,
    }
    if plan.is_degraded:
        head["condition"] = plan.condition
    if plan.model_axes:
        names = [without_addresses(name) for name in plan.model_names]
        head |= {"model_kind": plan.model_kind, "model_names": names, "model_axes": plan.model_axes}
    samples: dict[str, list[_Item]] = {}
    for record in sorted(part.records, key=lambda record: (record.id, record.repeat)):
        samples.setdefault(record.id, []).append(_item(part, record, countings))
    lines = ",\n".join(f"  {_line(id)}: {_line(items)}" for id, items in samples.items())
    return f' {_unclosed(head)}, "samples": {{\n{lines}\n }}}}'


def _line(value: Any) -> str:
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False)


def _unclosed(fields: dict[str, Any]) -> str:
    """A JSON object without its closing brace, so that a field of many lines can follow."""
    return _line(fields).removesuffix("}")


def _counting_of(measure: Measure) -> _Counting:
    return _Counting(measure["kind"], measure["rules"], dict(measure["settings"]))


def _countings(part: Result) -> dict[str, list[_Counting]]:
    found: dict[str, list[_Counting]] = {}
    for record in sorted(part.records, key=lambda record: (record.id, record.repeat)):
        for key, measure in record.measures.items():
            if _counting_of(measure) not in found.setdefault(key, []):
                found[key].append(_counting_of(measure))
    return found


def _item(part: Result, record: Record, countings: dict[str, list[_Counting]]) -> _Item:
    item = _Item(record.outcome, record.repeat, record.miss, scores=dict(record.scores))
    item.row, item.media = record.fingerprint, record.media_digests
    if record.outcome == "error":
        return item
    for name, metric in part.metrics.items():
        if (value := part.value(name, record)) is None:
            continue
        if isinstance(metric, PooledMetric):
            item.counts[metric.measure] = list(value)
        else:
            item.scores[name] = value
    for key in item.counts:
        if parts := part.parts_of(key, record):
            item.parts[key] = {name: list(parts[name]) for name in sorted(parts)}
    for key, measure in record.measures.items():
        # A measure that gives no figure of its own still has rules, by which runs compare.
        item.counts.setdefault(key, list(measure["counts"]))
        if place := countings[key].index(_counting_of(measure)):
            item.counting[key] = place
    used = record.usage.get("model", {})
    item.tokens = {name: used[name] for name in ("input_tokens", "output_tokens") if name in used}
    item.timing = {name: seconds for name, seconds in record.timing.items() if name != "total"}
    item.exchange = record.exchange
    return item


def read_baseline(path: Path) -> Run:
    content = read_stored(path)
    if content.get("kind") != BASELINE:
        raise SetupError(f"{path} is not a baseline file. Make one with: mmeval baseline RUN FILE")
    place = f"the baseline file {path}"
    plans = decode(content["results"], list[ResultPlan], place)
    records: list[Record] = []
    for plan, result in zip(plans, decode(content["results"], list[_Samples], place), strict=True):
        records += _records(plan, result, place)
    stated = {name: value for name, value in content.items() if name != "results"}
    stated["doubts"] = decode(content.get("doubts", []), list[Doubt], place)
    header = new_header(decode(content, RunSpec, place), **stated | {"complete": True, "started": None})
    return Run(path, header, plans, records)


def _records(plan: ResultPlan, result: _Samples, place: str) -> Iterator[Record]:
    for id, items in result.samples.items():
        for item in items:
            record = Record(*plan.key, id, item.repeat, item.outcome, item.scores, miss=item.miss, timing=item.timing)
            record.fingerprint, record.exchange = item.row, item.exchange
            record.media = [{"digest": each} for each in item.media]
            record.usage = {"model": item.tokens} if item.tokens else {}
            for key in item.counts:
                try:
                    record.measures[key] = _measure(item, key, result)
                except ValueError as error:
                    problem = f"the sample {id} has counts that do not fit {key}: {error}"
                    raise SetupError(f"{place} is damaged: {problem}") from None
            yield record


def _measure(item: _Item, key: str, result: _Samples) -> Measure:
    countings, place = result.countings.get(key, []), item.counting.get(key, 0)
    if place not in range(len(countings)):
        raise ValueError("nothing says how they were made")
    counting = countings[place]
    measure = Measure(kind=counting.kind, counts=item.counts[key], rules=counting.rules, settings=counting.settings)
    if key in item.parts:
        measure["parts"] = dict(item.parts[key])
    check_measure(measure)
    return measure


def beside_runs(baseline: Run, others: Sequence[Run]) -> Run:
    """A baseline file's results that these runs have too. It borrows the samples' tags and clusters from them."""
    like = {part.plan.key: part for run in reversed(others) for part in run.parts}
    baseline = baseline.named_as_in([part.plan for part in like.values()])
    plans = []
    records: list[Record] = []
    for part in baseline.parts:
        if (other := like.get(part.plan.key)) is None:
            continue
        plan = dataclasses.replace(part.plan, tags=other.plan.tags, categories=other.plan.categories)
        if "metrics" in plan.unknown:
            plan.metrics = {name: each for name, each in other.metrics.items() if not isinstance(each, PooledMetric)}
        plans.append(plan)
        records += _with_context(part, other)
    if not plans:
        raise SetupError(f"{baseline.label} is a baseline file, which holds only scores. Name a run of its suite too.")
    return Run(baseline.folder, baseline.header, plans, records)


def _with_context(part: Result, other: Result) -> Iterator[Record]:
    samples = {record.id: record for record in other.records}
    settings = {key: measure["settings"] for record in other.records for key, measure in record.measures.items()}
    for record in part.records:
        if same := samples.get(record.id):
            record.tags, record.cluster, record.position = same.tags, same.cluster, same.position
        if "metrics" in part.plan.unknown:
            for key in record.measures.keys() & settings.keys():
                record.measures[key]["settings"] = settings[key]
        yield record
