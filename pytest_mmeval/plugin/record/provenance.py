"""What a run's header says of how the run was started."""

import platform
import shlex
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import pytest

from pytest_mmeval.models.factory import capabilities_of
from pytest_mmeval.plugin.options.table import flag_for
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.plugin.secrets import safe_arguments
from pytest_mmeval.redaction import redact, without_secrets
from pytest_mmeval.results.header import FORMAT, AskedComparison, AskedGate, Header, Shard
from pytest_mmeval.results.plan import Plan
from pytest_mmeval.text import short_path


def first_header(config: pytest.Config, options: RunOptions, plan: Plan) -> Header:
    """`run.json` as it stands until the run ends, apart from its results."""
    model, shard, against = options.model, options.shard, options.against
    stt = options.stt if options.stt and capabilities_of(plan.model_kind).reads_media else None
    return Header(
        format=FORMAT,
        complete=False,
        name=options.name,
        model=plan.model,
        model_kind=plan.model_kind,
        endpoint=without_secrets(model.provider.url) if model and model.provider else None,
        api=options.api,
        judge_api=options.judge_api,
        stream=options.stream or None,
        stt=without_secrets(stt.text) if stt else None,
        judge=next((result.judge for result in plan.results if result.judge), None),
        started=datetime.now(UTC).isoformat(),
        seconds=0.0,
        version=metadata.version("pytest-mmeval"),
        python=platform.python_version(),
        pytest=pytest.__version__,
        args=safe_arguments(config),
        params=without_secrets(options.params),
        judge_params=without_secrets(options.judge_params),
        stt_params=without_secrets(options.stt_params) if stt and options.stt_params else None,
        system=without_secrets(options.system),
        blind=options.blind,
        silence=options.silence,
        seed=options.seed,
        limit=options.limit,
        repeats=options.repeats,
        concurrency=options.concurrency,
        max_errors=options.max_errors,
        strict_samples=options.strict_samples,
        rerun=plan.rerun,
        only=without_secrets(options.only),
        shard=Shard(index=shard[0], count=shard[1], selection=plan.selection_digest) if shard else None,
        asked_gates=[AskedGate(name=gate.name, configured=gate.configured) for gate in options.gates],
        against=AskedComparison(run=against.text, max_drop=options.max_drop) if against else None,
        stopped=None,
        settled_early=None,
        skipped=0,
        notes=list(plan.notes),
        warnings=without_secrets(plan.warnings),
        usage={},
        cost=None,
        gates=[],
    )


def resume_command(config: pytest.Config, folder: Path) -> str:
    resume, out = (flag_for(config, name) for name in ("resume", "out"))
    ours = (resume, out, "--mmeval-resume", "--mmeval-out")
    kept = [each for each in safe_arguments(config) if each.partition("=")[0] not in ours]
    return redact(shlex.join(["pytest", *kept, resume, f"{out}={short_path(folder)}"]))
