"""`--resume` goes on with the same run under the same gates, or is refused. It writes the run's records anew."""

import dataclasses
from pathlib import Path

from pytest_mmeval.doubts import kind_named
from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.syntax import Gate, distinct_gates
from pytest_mmeval.plugin.options.values import Given, RunOptions
from pytest_mmeval.runs.catalog import Catalog
from pytest_mmeval.runs.differences import Side, differences, obstacle
from pytest_mmeval.runs.header import Header
from pytest_mmeval.runs.plan import Plan
from pytest_mmeval.runs.record import SCORED, Record
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import RUN_FILE, Run
from pytest_mmeval.runs.spec import RunSpec, Use
from pytest_mmeval.runs.stored import decode
from pytest_mmeval.text import short_path


def find_run_to_resume(catalog: Catalog, options: RunOptions, plan: Plan, spec: RunSpec) -> Run:
    """The run in --out, or else the latest incomplete one that this command would go on with."""
    folders = [options.out] if options.out else _incomplete_runs(catalog, spec)
    if not folders:
        raise SetupError(f"--resume: there is no incomplete run of {plan.model}. Name its folder with --out=DIR.")
    refusals = []
    for folder in folders:
        earlier = Run.read(folder, past_damage=True).named_as_in(plan.results)
        if (refusal := _refusal(earlier, plan, spec, options.accepted)) is None:
            return earlier
        refusals.append(f"--resume: {refusal}")
    raise SetupError(refusals[0])


def has_work_left(header: Header) -> bool:
    errors = sum(result["errors"] for result in header["results"])
    return not header["complete"] or bool(header["settled_early"] or errors)


def under_the_same_gates(options: RunOptions, earlier: Header, here: Path) -> RunOptions:
    """The options with the earlier gates added. A gate can be added on the way, and none can be dropped or eased."""
    asked = [Gate.parse(gate["name"], configured=gate["configured"]) for gate in earlier["asked_gates"]]
    against, max_drop = options.against, options.max_drop
    if options.no_gates and (asked or earlier["against"]):
        raise SetupError("--resume: the run keeps its gates. For --no-gates, start a new run with --reuse.")
    if compared := earlier["against"]:
        if against and (against.text != compared["run"] or max_drop > compared["max_drop"]):
            raise SetupError(
                f"--resume: the run has --against={compared['run']} --max-drop={compared['max_drop']:g}, and keeps "
                "them. For another comparison, start a new run with --reuse."
            )
        against, max_drop = against or Given(compared["run"], here, False), max_drop or compared["max_drop"]
    return dataclasses.replace(
        options,
        gates=distinct_gates([*asked, *options.gates]),
        against=against,
        max_drop=max_drop,
        accepted=sorted({*options.accepted, *earlier["accepted"]}),
        max_errors=options.max_errors if options.max_errors_given else earlier["max_errors"],
        strict_samples=options.strict_samples or earlier["strict_samples"],
        name=options.name or earlier["name"],
    )


def _incomplete_runs(catalog: Catalog, spec: RunSpec) -> list[Path]:
    found = []
    for folder, header in catalog.runs():
        theirs = decode(header, RunSpec, folder / RUN_FILE)
        if not header["complete"] and theirs.model == spec.model and _part(theirs) == _part(spec):
            found.append(folder)
    return found


def _part(spec: RunSpec) -> tuple[int, int] | None:
    return (spec.shard.index, spec.shard.count) if spec.shard else None


def _refusal(earlier: Run, plan: Plan, spec: RunSpec, accepted: list[str]) -> str | None:
    name, reuse = f"the run in {short_path(earlier.folder)}", f"--reuse={short_path(earlier.folder)}"
    if problem := _lost_samples(earlier, plan, spec, name) or _changed_setup(earlier, plan, spec, name):
        agents = [(each.model_code, each.model_files) for each in (earlier.spec, spec)]
        if "model_code" not in earlier.spec.unknown and agents[0] != agents[1]:
            return f"{problem}. Start a new run."
        return f"{problem}. Repeat its command, or start a new run that takes its replies with {reuse}."
    for doubt in earlier.doubts:
        kind = kind_named(doubt["kind"])
        if kind.stops_run and kind.name not in (*accepted, *earlier.header["accepted"]):
            return f"the replies of {name} are in doubt, so start a new run. {kind.explain(doubt['message'])}"
    is_whole = len(earlier.records) + earlier.header["skipped"] >= len(plan.items)
    if is_whole and not has_work_left(earlier.header):
        return (
            f"{name} is complete and has no errors, so there is nothing to resume. To ask the model again, choose "
            f"another --out. To score its replies again, start a new run with {reuse}."
        )
    return None


def _lost_samples(earlier: Run, plan: Plan, spec: RunSpec, name: str) -> str | None:
    """A plan may add samples, and may drop none."""
    if earlier.model != plan.model:
        return f"{name} is of {earlier.model}, not of {plan.model}"
    if _part(earlier.spec) != _part(spec):
        return f"{name} has another --shard"
    results = {result.key: result for result in plan.results}
    planned = {(plan.results[item.result].key, item.id, item.repeat) for item in plan.items}
    for part in earlier.parts:
        if (now := results.get(part.plan.key)) is None:
            return f"{name} is of {part.plan.title}, which is not selected now"
        if now.items < part.plan.items or any((now.key, each.id, each.repeat) not in planned for each in part.records):
            return f"{name} has samples or repeats of {now.title} that are not selected now"
    return None


def _changed_setup(earlier: Run, plan: Plan, spec: RunSpec, name: str) -> str | None:
    """What differs from the earlier run. Anything may while that has no score, as when a wrong option stopped it."""
    if all(record.outcome == "error" for record in earlier.records):
        return None
    for index, result in enumerate(plan.results):
        if before := earlier.part(result.key):
            items = (item for item in plan.items if item.result == index)
            rows = [Record(*result.key, item.id, item.repeat, SCORED, fingerprint=item.fingerprint) for item in items]
            scored = Result(before.plan, [record for record in before.records if record.counts])
            found = differences(Side("this command", spec, Result(result, rows)), Side(name, earlier.spec, scored))
            if difference := obstacle(found, Use.RESUME):
                return difference.sentence
    return None
