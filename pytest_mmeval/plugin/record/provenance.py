"""What a run's header says of how the run was started."""

import platform
import shlex
from importlib import metadata
from pathlib import Path

import pytest

from pytest_mmeval.bundled import suite_names
from pytest_mmeval.models.factory import capabilities_of
from pytest_mmeval.plugin.collect.skipped import suites_left_out
from pytest_mmeval.plugin.options.table import flag_for
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.plugin.secrets import safe_arguments
from pytest_mmeval.redaction import redact, without_secrets
from pytest_mmeval.runs.header import AskedComparison, AskedGate, Collection, Header, new_header
from pytest_mmeval.runs.plan import Plan
from pytest_mmeval.runs.spec import RunSpec, Shard
from pytest_mmeval.text import short_path


def describe_run(options: RunOptions, plan: Plan) -> RunSpec:
    model, shard = options.model, options.shard
    kinds = [plan.model_kind, *(rival.spec.kind for rival in options.rivals.values())]
    stt = options.stt if options.stt and any(capabilities_of(kind).reads_media for kind in kinds) else None
    given = {
        "endpoint": model.provider.url if model and model.provider else None,
        "stt": stt.text if stt else None,
        "params": options.params,
        "judge_params": options.judge_params,
        "stt_params": options.stt_params if stt else {},
    }
    return RunSpec(
        model=plan.model,
        model_kind=plan.model_kind,
        revisions=plan.revisions,
        model_code=plan.model_code,
        model_files=plan.model_files,
        answers=plan.answers,
        versus={name: without_secrets(rival.spec.text) for name, rival in options.rivals.items()},
        versus_code=plan.rival_codes,
        versus_answers=plan.rival_answers,
        api=options.api,
        judge_api=options.judge_api,
        stream=options.stream,
        judge=next((result.judge for result in plan.results if result.judge), None),
        system=without_secrets(options.system),
        degrade=" ".join(sorted(condition.name for condition in options.conditions)) or None,
        blind=options.blind,
        silence=options.silence,
        seed=options.seed,
        limit=options.limit,
        repeats=options.repeats,
        version=metadata.version("pytest-mmeval"),
        shard=Shard(*shard, plan.selection_digest) if shard else None,
        rerun=plan.rerun,
        only=without_secrets(options.only),
        **without_secrets(given),
    )


def first_header(config: pytest.Config, options: RunOptions, plan: Plan, spec: RunSpec) -> Header:
    """`run.json` as it stands until the run ends, apart from its results."""
    against = options.against
    return new_header(
        spec,
        name=without_secrets(options.name),
        python=platform.python_version(),
        pytest=pytest.__version__,
        args=safe_arguments(config),
        concurrency=options.concurrency,
        max_errors=options.max_errors,
        strict_samples=options.strict_samples,
        asked_gates=[AskedGate(name=gate.name, configured=gate.configured) for gate in options.gates],
        against=AskedComparison(run=against.text, max_drop=options.max_drop) if against else None,
        no_gates=options.no_gates,
        accepted=options.accepted,
        collection=_collection(config, options, plan),
        notes=list(plan.notes),
    )


def _collection(config: pytest.Config, options: RunOptions, plan: Plan) -> Collection:
    # Finding the suites that were left out takes a search of the project, and only a comparison needs them.
    left_out = suites_left_out(config) if options.against or options.shard else ["*"]
    # Even a whole project has a shipped suite only if --suite names it.
    suites = dict.fromkeys([*plan.suites, *suite_names(), *sorted(left_out)])
    return Collection(suites=list(suites), results=plan.collected, skipped=plan.skipped_suites)


def resume_command(config: pytest.Config, folder: Path) -> str:
    resume, out = (flag_for(config, name) for name in ("resume", "out"))
    ours = (resume, out, "--mmeval-resume", "--mmeval-out")
    kept = [each for each in safe_arguments(config) if each.partition("=")[0] not in ours]
    return redact(shlex.join(["pytest", *kept, resume, f"{out}={short_path(folder)}"]))
