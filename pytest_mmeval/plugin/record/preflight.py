"""What happens between the plan and the first call: gates are checked, and the run finds its folder."""

from pathlib import Path

import pytest

from pytest_mmeval.bundled import suite_names
from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.checks import check_gate, check_max_drop, skip_of
from pytest_mmeval.gates.regression import Regression
from pytest_mmeval.models.calls.journal import read_journal
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.collect.skipped import is_whole_collection, suites_left_out
from pytest_mmeval.plugin.listener import ExecutorSettings
from pytest_mmeval.plugin.options.table import OPTIONS
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.runs import formats
from pytest_mmeval.runs.baseline import find_baseline
from pytest_mmeval.runs.catalog import Catalog
from pytest_mmeval.runs.header import Header
from pytest_mmeval.runs.plan import Plan
from pytest_mmeval.runs.run import JOURNAL_FILE, RUN_FILE, Run
from pytest_mmeval.runs.stored import read_header
from pytest_mmeval.text import known, short_path

from .resuming import has_work_left


def check_ini_keys(config: pytest.Config) -> None:
    """A mistyped `mmeval_gate` would run without gates."""
    keys = [option.key for option in OPTIONS]
    overridden = [each.partition("=")[0] for each in config.getoption("override_ini", None) or ()]
    for key in (*private.unknown_ini_keys(config), *overridden):
        if key.lower().startswith("mmeval") and key not in private.ini_names(config):
            raise SetupError(f"the configuration has the unknown key {key!r}. {known(key, keys)}")


def check_gates(config: pytest.Config, options: RunOptions, plan: Plan) -> None:
    if options.model and not plan.results and not (config.option.markexpr or config.option.keyword):
        _check_no_gate_was_skipped(options, plan)
    typed = [f"--gate={gate.name!r}" for gate in options.gates if not gate.configured]
    if options.against and not options.against.configured:
        typed.append("--against")
    if typed and not plan.suites:
        cause = (
            "there is no model to judge. Pass --model=SPEC" if options.model is None else "no benchmark was collected"
        )
        raise SetupError(f"{typed[0]} was given, but {cause}.")

    def exists_elsewhere(suite: str) -> bool:
        return not is_whole_collection(config) and (suite in suite_names() or suite in suites_left_out(config))

    if plan.results or typed:
        may_compare = bool(options.against or options.shard or options.dry)
        for gate in options.gates:
            check_gate(gate, plan, exists_elsewhere, may_compare=may_compare)
    if typed and not plan.results:
        raise SetupError(f"{typed[0]} has nothing to judge: no sample is selected. Check -m and -k.")
    if options.against:
        check_max_drop(options.max_drop, plan)


def _check_no_gate_was_skipped(options: RunOptions, plan: Plan) -> None:
    """For a run in which no sample runs at all. In any other, each gate fails by itself if its suite was skipped."""
    reasons = [skip_of(gate.suite, list(plan.suites), plan.skipped_suites) for gate in options.gates]
    if options.against:
        reasons += plan.skipped_suites.values()
    if reason := next(filter(None, reasons), None):
        raise SetupError(f"the gates cannot be judged, as a test file was skipped: {reason}")


def check_out_is_free(options: RunOptions) -> None:
    out = options.out
    if out is None:
        return
    if out.exists() and not out.is_dir():
        raise SetupError(f"--out={short_path(out)} is a file, not a folder")
    holds_run = (out / RUN_FILE).exists()
    if holds_run and not options.resume:
        advice = "Pass --resume to go on with it, or choose" if has_work_left(read_header(out / RUN_FILE)) else "Choose"
        raise SetupError(f"{short_path(out)} already holds a run. {advice} another --out.")
    if options.resume and not holds_run:
        raise SetupError(f"--resume: there is no run in {short_path(out)}")


def executor_settings(
    options: RunOptions, plan: Plan, resumed: Path | None, reused: Path | None, header: Header
) -> ExecutorSettings:
    """Reads the journals of the runs that are resumed and reused. What is amiss with them goes into the header."""
    earlier = [read_header(folder / RUN_FILE) for folder in (resumed, reused) if folder]
    formats.carry_over(earlier, header, offline=options.offline)
    journals = []
    for folder in (resumed, reused):
        lines = read_journal(folder / JOURNAL_FILE, header["notes"].append) if folder else []
        journals.append(formats.upgrade_journal(lines, plan.results))
    lacks_verdicts = formats.lacks_exact_verdicts(header)
    return ExecutorSettings(options.concurrency, options.max_errors, options.strict_samples, lacks_verdicts, *journals)


def find_regression(
    config: pytest.Config, options: RunOptions, plan: Plan, folder: Path, resumed: Run | None
) -> Regression | None:
    if options.against is None or options.shard:
        return None
    name, catalog = options.against.text, Catalog(config.rootpath, without=folder)
    # By now, `last` or a label may mean another run than it did.
    earlier = resumed.header["against"] if resumed else None
    source = earlier.get("source") if earlier else None
    found = source if source and Path(source).exists() else name
    baseline = find_baseline(found, catalog, options.against.folder, options.accepted)
    return Regression(name, baseline.named_as_in(plan.results), options.max_drop)
