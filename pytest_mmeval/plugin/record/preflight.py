"""What happens between the plan and the first call: gates are checked, and the run finds its folder."""

import dataclasses
import fnmatch
import os
import re
from pathlib import Path

import pytest

from pytest_mmeval.bundled import suite_names
from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.baseline import Baseline
from pytest_mmeval.gates.gate import check_gate
from pytest_mmeval.gates.regression import Regression
from pytest_mmeval.gates.thresholds import NO_BASELINE
from pytest_mmeval.models.journal import read_journal
from pytest_mmeval.plugin.collect.collector import is_whole_collection
from pytest_mmeval.plugin.listener import Briefing
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.results import formats
from pytest_mmeval.results.catalog import Catalog
from pytest_mmeval.results.header import Header, read_header
from pytest_mmeval.results.plan import Plan
from pytest_mmeval.results.run import JOURNAL_FILE, RUN_FILE, Run
from pytest_mmeval.text import short_path


def check_gates(config: pytest.Config, options: RunOptions, plan: Plan) -> None:
    typed = [f"--gate={gate.name!r}" for gate in options.gates if not gate.configured]
    typed += ["--against"] if options.against and not options.against.configured else []
    if typed and not plan.suites:
        cause = (
            "there is no model to judge. Pass --model=SPEC" if options.model is None else "no benchmark was collected"
        )
        raise SetupError(f"{typed[0]} was given, but {cause}.")

    def exists_elsewhere(suite: str) -> bool:
        return not is_whole_collection(config) and (suite in suite_names() or _is_declared(suite, config))

    for gate in options.gates if plan.suites else ():
        check_gate(gate, plan, exists_elsewhere)
    for gate in options.gates if not (options.against or options.shard) else ():
        if gate.times_baseline is not None and not gate.configured:
            raise SetupError(f"the gate {gate.name!r} names the baseline, but {NO_BASELINE}")
    if typed and not plan.results:
        raise SetupError(f"{typed[0]} has nothing to judge: no sample is selected. Check -m and -k.")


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


def brief(options: RunOptions, plan: Plan, resumed: Run | None, reused: Path | None, header: Header) -> Briefing:
    """Reads the journals of the runs that are resumed and reused. What is amiss with them goes into the header."""
    folders = (resumed.folder if resumed else None, reused)
    headers = [read_header(folder / RUN_FILE) for folder in folders if folder]
    trusts = options.offline and any(map(formats.lacks_exact_verdicts, headers))
    header["judges_exact_matches"] = not trusts
    journals = [read_journal(folder / JOURNAL_FILE, header["notes"].append) if folder else [] for folder in folders]
    journals = [formats.upgrade_journal(lines, plan.results) for lines in journals]
    return Briefing(options.concurrency, options.max_errors, options.strict_samples, trusts, *journals)


def find_regression(config: pytest.Config, options: RunOptions, folder: Path, resumed: Run | None) -> Regression | None:
    if options.against is None:
        return None
    name, catalog = options.against.text, Catalog(config.rootpath, without=folder)
    # By now, `last` or a label may mean another run than it did.
    earlier = resumed.header.get("against") if resumed else None
    source = earlier.get("source") if earlier else None
    baseline = Baseline.find(source if source and Path(source).exists() else name, catalog, options.against.folder)
    return Regression(dataclasses.replace(baseline, name=name), options.max_drop)
