"""What happens between the plan and the first call: gates are checked, and the run finds its folder."""

import fnmatch
import os
import platform
import re
import shlex
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import pytest

from pytest_mmeval.bundled import bundled_names
from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.baseline import Baseline
from pytest_mmeval.gates.gate import check_gate
from pytest_mmeval.gates.regression import Regression
from pytest_mmeval.jsonio import read_lines
from pytest_mmeval.models.journal import JournalLine
from pytest_mmeval.plugin.collect.collector import is_whole_collection
from pytest_mmeval.plugin.options.table import flag_for
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.redaction import redact
from pytest_mmeval.results.catalog import Catalog
from pytest_mmeval.results.plan import Plan
from pytest_mmeval.results.run import FORMAT, JOURNAL_FILE, RUN_FILE, read_header
from pytest_mmeval.text import short_path


def check_gates(config: pytest.Config, options: RunOptions, plan: Plan) -> None:
    typed = [f"--gate={gate.name!r}" for gate in options.gates if not gate.configured]
    typed += ["--against"] if options.against and not options.against.configured else []
    if typed and not plan.suites:
        cause = (
            "there is no model to judge. Pass --model=SPEC" if options.model is None else "no benchmark was collected"
        )
        raise SetupError(f"{typed[0]} was given, but {cause}.")
    if typed == ["--against"] and not plan.results:
        raise SetupError("--against has nothing to judge: no sample is selected. Check -m and -k.")

    def exists_elsewhere(suite: str) -> bool:
        return not is_whole_collection(config) and (suite in bundled_names() or _is_declared(suite, config))

    for gate in options.gates if plan.suites else ():
        check_gate(gate, plan, exists_elsewhere)


def _is_declared(suite: str, config: pytest.Config) -> bool:
    """Whether a test file that was not collected declares this benchmark. A mistyped name is in none."""
    declaration = re.compile(rf"""benchmark\(\s*(name\s*=\s*)?["']{re.escape(suite)}["']""".encode())
    for folder, subfolders, files in os.walk(config.rootpath):
        skipped = [*config.getini("norecursedirs"), "site-packages"]
        subfolders[:] = [name for name in subfolders if not any(fnmatch.fnmatch(name, each) for each in skipped)]
        for name in files:
            is_test = any(fnmatch.fnmatch(name, each) for each in config.getini("python_files"))
            if is_test and declaration.search(Path(folder, name).read_bytes()):
                return True
    return False


def check_out_is_free(options: RunOptions) -> None:
    out = options.out
    if out and out.exists() and not out.is_dir():
        raise SetupError(f"--out={short_path(out)} is a file, not a folder")
    holds_run = out is not None and (out / RUN_FILE).exists()
    if out and holds_run and not options.resume:
        raise SetupError(
            f"{short_path(out)} already holds a run. Pass --resume to go on with it, or choose another --out."
        )
    if out and options.resume and not holds_run:
        raise SetupError(f"--resume: there is no run in {short_path(out)}")


def choose_folder(config: pytest.Config, options: RunOptions, plan: Plan) -> Path:
    catalog = Catalog(config.rootpath)
    if not options.resume:
        return options.out or catalog.new_folder()
    if options.out:
        if (theirs := read_header(options.out / RUN_FILE)["model"]) != plan.model:
            raise SetupError(f"--resume: the run in {short_path(options.out)} is of {theirs}, not of {plan.model}")
        return options.out
    shard = list(options.shard or ())
    for folder, header in catalog.runs():
        same_shard = [header["shard"][key] for key in ("index", "count") if header.get("shard")] == shard
        if not header["complete"] and header["model"] == plan.model and same_shard:
            return folder
    raise SetupError(f"--resume: there is no incomplete run of {plan.model}. Name its folder with --out=DIR.")


def earlier_replies(
    config: pytest.Config, options: RunOptions, folder: Path
) -> tuple[list[JournalLine], list[JournalLine]]:
    """Those of the run being resumed, and those of the run being reused."""
    resumed = list(read_lines(folder / JOURNAL_FILE)) if options.resume else []
    if options.reuse is None:
        return resumed, []
    reused = Catalog(config.rootpath).find(options.reuse.text, options.reuse.folder)
    read_header(reused / RUN_FILE)
    return resumed, list(read_lines(reused / JOURNAL_FILE))


def find_regression(config: pytest.Config, options: RunOptions, folder: Path) -> Regression | None:
    if options.against is None:
        return None
    catalog = Catalog(config.rootpath, without=folder)
    return Regression(Baseline.find(options.against.text, catalog, options.against.folder), options.max_drop)


def first_header(config: pytest.Config, options: RunOptions, plan: Plan, folder: Path) -> dict[str, Any]:
    """`run.json` as it stands until the run ends, apart from its results."""
    earlier = read_header(folder / RUN_FILE) if options.resume else {}
    shard = options.shard and {
        "index": options.shard[0],
        "count": options.shard[1],
        "selection": plan.selection_digest,
    }
    return {
        "format": FORMAT,
        "complete": False,
        "name": options.name or earlier.get("name"),
        "model": plan.model,
        "model_kind": plan.model_kind,
        "endpoint": options.model and options.model.provider and options.model.provider.url,
        "stt": options.stt.text if options.stt and plan.model_kind in ("chat", "agent") else None,
        "judge": next((result.judge for result in plan.results if result.judge), None),
        "started": datetime.now(UTC).isoformat(),
        "seconds": 0.0,
        "version": metadata.version("pytest-mmeval"),
        "python": platform.python_version(),
        "pytest": pytest.__version__,
        "args": [redact(str(argument)) for argument in config.invocation_params.args],
        **{
            name: getattr(options, name)
            for name in (
                "params",
                "judge_params",
                "system",
                "blind",
                "seed",
                "limit",
                "repeats",
                "concurrency",
            )
        },
        "max_errors": options.max_errors,
        "strict_samples": options.strict_samples,
        "rerun": plan.rerun,
        "shard": shard,
        "asked_gates": [{"name": gate.name, "configured": gate.configured} for gate in options.gates],
        "against": options.against and {"run": options.against.text, "max_drop": options.max_drop},
        "stopped": None,
        "settled_early": None,
        "skipped": 0,
        "notes": list(plan.notes),
        "warnings": list(plan.warnings),
        "usage": {},
        "cost": None,
        "gates": [],
    }


def resume_command(config: pytest.Config, folder: Path) -> str:
    resume, out = (flag_for(config, name) for name in ("resume", "out"))
    ours = (resume, out, "--mmeval-resume", "--mmeval-out")
    kept = [str(each) for each in config.invocation_params.args if str(each).partition("=")[0] not in ours]
    return redact(shlex.join(["pytest", *kept, resume, f"{out}={short_path(folder)}"]))
