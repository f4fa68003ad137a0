"""`--resume` goes on with the same run under the same gates, or is refused. It writes the run's records anew."""

import contextlib
import dataclasses
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.gate import Gate
from pytest_mmeval.jsonio import dumps, read_lines
from pytest_mmeval.plugin.options.values import Given, RunOptions
from pytest_mmeval.results.catalog import Catalog
from pytest_mmeval.results.header import HOW_IT_ASKS, Header, read_header
from pytest_mmeval.results.plan import Plan, ResultPlan
from pytest_mmeval.results.record import Record
from pytest_mmeval.results.run import RUN_FILE, SAMPLES_FILE, Run
from pytest_mmeval.text import listing, short_path

_SAME_IN_RESULT = {"judge": "judge", "comparable_settings": "settings", "prompt_digest": "prompt"}


def find_run_to_resume(catalog: Catalog, options: RunOptions, plan: Plan, header: Header) -> Run:
    """The run in --out, or else the latest incomplete one that this command would go on with."""
    folders = (
        [options.out]
        if options.out
        else [
            folder
            for folder, each in catalog.runs()
            if not each.get("complete") and each.get("model") == plan.model and _shard(each) == options.shard
        ]
    )
    if not folders:
        raise SetupError(f"--resume: there is no incomplete run of {plan.model}. Name its folder with --out=DIR.")
    refusals = []
    for folder in folders:
        earlier = _read_what_is_there(folder)
        if (difference := _difference(earlier, plan, header)) is None:
            return earlier
        refusals.append(
            f"--resume: the run in {short_path(folder)} {difference}. Repeat its command, or start a new run that "
            f"takes its replies with --reuse={short_path(folder)}."
        )
    raise SetupError(refusals[0])


def under_the_same_gates(options: RunOptions, earlier: Header, here: Path) -> RunOptions:
    """The options with the earlier gates added. A gate can be added on the way, and none can be dropped or eased."""
    asked = (Gate.parse(gate["name"], configured=gate["configured"]) for gate in earlier.get("asked_gates", ()))
    # A typed gate is never skipped, so it outranks the same one from the configuration file.
    gates = sorted([*asked, *options.gates], key=lambda gate: not gate.configured)
    against, max_drop = options.against, options.max_drop
    if compared := earlier.get("against"):
        if against and (against.text != compared["run"] or max_drop > compared["max_drop"]):
            raise SetupError(
                f"--resume: the run has --against={compared['run']} --max-drop={compared['max_drop']:g}, and keeps "
                "them. For another comparison, start a new run with --reuse."
            )
        against, max_drop = against or Given(compared["run"], here, False), max_drop or compared["max_drop"]
    return dataclasses.replace(
        options,
        gates=list({gate.name: gate for gate in gates}.values()),
        against=against,
        max_drop=max_drop,
        max_errors=options.max_errors if options.max_errors_given else earlier.get("max_errors", 0),
        strict_samples=options.strict_samples or earlier.get("strict_samples", False),
        name=options.name or earlier.get("name"),
    )


def _read_what_is_there(folder: Path) -> Run:
    """Damaged records are no reason to refuse, as they are about to be written again."""
    header = read_header(folder / RUN_FILE)
    try:
        plans = [ResultPlan.from_json(result["plan"]) for result in header["results"]]
    except (KeyError, TypeError, AttributeError) as error:
        raise SetupError(f"the run in {folder} is damaged: {type(error).__name__}: {error}") from None
    records = []
    for line in read_lines(folder / SAMPLES_FILE, damaged=[]):
        with contextlib.suppress(TypeError):
            records.append(Record.from_json(line))
    return Run(folder, header, plans, records)


def _shard(header: Header) -> tuple[int, int] | None:
    shard = header.get("shard")
    return (shard["index"], shard["count"]) if shard else None


def _difference(earlier: Run, plan: Plan, header: Header) -> str | None:
    """What would be lost or changed. A plan may add samples, and change the setup of a run that has no score yet."""
    if earlier.model != plan.model:
        return f"is of {earlier.model}, not of {plan.model}"
    if _shard(earlier.header) != _shard(header):
        return "has another --shard"
    has_scores = any(record.outcome != "error" for record in earlier.records)
    for name in HOW_IT_ASKS if has_scores else ():
        if not _is_same(earlier.header.get(name), header.get(name)):
            return f"has another --{name.replace('_', '-').removesuffix('s')}"
    indexes = {result.former_key: index for index, result in enumerate(plan.results)}
    indexes |= {result.key: index for index, result in enumerate(plan.results)}
    planned = {(item.result, item.id, item.repeat): item.fingerprint for item in plan.items}
    for part in earlier.parts:
        if (index := indexes.get(part.plan.key)) is None:
            return f"is of {part.plan.title}, which is not selected now"
        before, now = part.plan, plan.results[index]
        if now.items < before.items or any((index, r.id, r.repeat) not in planned for r in part.records):
            return f"has samples or repeats of {before.title} that are not selected now"
        # Only the name: the project may have moved, as between two CI jobs.
        if has_scores and Path(before.data).name != Path(now.data).name:
            return f"is on the data {before.data}"
        scored = (record for record in part.records if record.counts and record.fingerprint)
        if changed := [r.id for r in scored if r.fingerprint != planned[index, r.id, r.repeat]]:
            return f"has scored rows that have changed since ({listing(dict.fromkeys(changed), 3)})"
        for field, name in _SAME_IN_RESULT.items() if has_scores else ():
            if not _is_same(getattr(before, field), getattr(now, field)):
                return f"differs in the {name} of {before.title}"
    return None


def _is_same(stored: object, now: object) -> bool:
    return dumps(stored or None, sort_keys=True) == dumps(now or None, sort_keys=True)
