"""What happens between the plan and the first call: gates are checked, and the run finds its folder."""

import fnmatch
import os
import re
from pathlib import Path

import pytest

from pytest_mmeval.bundled import bundled_names
from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.baseline import Baseline
from pytest_mmeval.gates.gate import check_gate
from pytest_mmeval.gates.regression import Regression
from pytest_mmeval.models.journal import JournalLine, read_journal
from pytest_mmeval.plugin.collect.collector import is_whole_collection
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.results.catalog import Catalog
from pytest_mmeval.results.header import read_header
from pytest_mmeval.results.plan import Plan
from pytest_mmeval.results.run import JOURNAL_FILE, RUN_FILE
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
    for folder, header in catalog.runs():
        shard = header.get("shard")
        same_shard = (shard and (shard["index"], shard["count"])) == options.shard
        if not header["complete"] and header["model"] == plan.model and same_shard:
            return folder
    raise SetupError(f"--resume: there is no incomplete run of {plan.model}. Name its folder with --out=DIR.")


def earlier_replies(
    config: pytest.Config, options: RunOptions, folder: Path
) -> tuple[list[JournalLine], list[JournalLine]]:
    """Those of the run being resumed, and those of the run being reused."""
    resumed = read_journal(folder / JOURNAL_FILE) if options.resume else []
    if options.reuse is None:
        return resumed, []
    reused = Catalog(config.rootpath).find(options.reuse.text, options.reuse.folder)
    read_header(reused / RUN_FILE)
    return resumed, read_journal(reused / JOURNAL_FILE)


def find_regression(config: pytest.Config, options: RunOptions, folder: Path) -> Regression | None:
    if options.against is None:
        return None
    catalog = Catalog(config.rootpath, without=folder)
    return Regression(Baseline.find(options.against.text, catalog, options.against.folder), options.max_drop)
