"""`mmeval baseline` and `mmeval merge`."""

import argparse
import contextlib
from pathlib import Path
from typing import Any

from pytest_mmeval.doubts import read_accepted
from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.checks import NO_BASELINE, wrong_limit, wrong_max_drop
from pytest_mmeval.gates.evidence import Decided, doubts_of_headline
from pytest_mmeval.gates.regression import Regression
from pytest_mmeval.gates.syntax import Gate, distinct_gates
from pytest_mmeval.gates.verdict import decide_gates, verdict
from pytest_mmeval.jsonio import write_whole
from pytest_mmeval.report.junit import junit
from pytest_mmeval.report.text.markdown import append_step_summary
from pytest_mmeval.report.text.terminal import summary_lines, verdict_lines
from pytest_mmeval.runs.baseline import baseline_text, check_fit_for_baseline, find_baseline, read_baseline
from pytest_mmeval.runs.catalog import Catalog, load_run
from pytest_mmeval.runs.header import AskedComparison
from pytest_mmeval.runs.merge import check_shards, join
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import RUN_FILE, Run
from pytest_mmeval.text import count, listing

from .common import add_accept_option, check_is_no_part_of_a_run, print_lines


def register(commands: Any) -> None:
    baseline = commands.add_parser("baseline", help="write a small file to commit, for --against")
    baseline.add_argument("source", metavar="RUN", help="a folder, a label or `last`")
    baseline.add_argument("file", metavar="FILE", type=Path)
    add_accept_option(baseline)
    baseline.set_defaults(run=write_baseline)

    merge = commands.add_parser("merge", help="join a run's shards, judge its gates and write JUnit")
    merge.add_argument("shards", metavar="RUN", nargs="+", help="every shard")
    merge.add_argument("--out", metavar="DIR", type=Path, help="the joined run's folder")
    merge.add_argument("--name", metavar="LABEL")
    merge.add_argument("--gate", metavar="EXPR", action="append", default=[], help="beside those the shards were given")
    merge.add_argument("--against", metavar="RUN", help="default: what the shards were given")
    merge.add_argument("--max-drop", metavar="X", type=float)
    merge.add_argument(
        "--max-errors", metavar="N", type=int, help="over all shards; default: the least they were given"
    )
    merge.add_argument("--junitxml", "--junit-xml", metavar="FILE", type=Path, help="default: junit.xml in the folder")
    merge.add_argument("--no-gates", action="store_true", help="join them without judging any gate")
    add_accept_option(merge)
    merge.set_defaults(run=merge_shards)


def write_baseline(options: argparse.Namespace) -> int:
    run = load_run(options.source)
    accepted = read_accepted(options.accept)
    check_fit_for_baseline(run, accepted)
    for part in run.parts:
        # The file does not keep which replies were cut off, so nothing could raise this doubt later.
        if doubts := doubts_of_headline(part, accepted):
            kind, cause = doubts[0]
            raise SetupError(f"the run in {run.folder} cannot be a baseline. {kind.explain(cause)}")
    check_is_no_part_of_a_run(options.file)
    samples, before = _size(run), 0
    if options.file.is_file():
        with contextlib.suppress(SetupError):
            before = _size(read_baseline(options.file))
    write_whole(options.file, baseline_text(run).encode())
    print(f"wrote {options.file}: {count(samples, 'sample')}, and {count(run.errors, 'error')} left out")
    notes = []
    if samples < before:
        notes.append(f"the baseline that it replaces had {count(before, 'sample')}.")
    if run.spec.rerun:
        notes.append("its run has only what --lf reran, so --against will not compare with it.")
    if run.spec.blind:
        notes.append("its run was --blind.")
    print_lines((f"NOTE: {note}", "yellow") for note in notes)
    return 0


def _size(run: Run) -> int:
    return sum(len(part.values(part.headline)) for part in run.parts if part.headline)


def merge_shards(options: argparse.Namespace) -> int:
    shards = check_shards([load_run(name) for name in options.shards])
    catalog = Catalog.around(Path.cwd())
    folder = options.out.absolute() if options.out else catalog.new_folder()
    if (folder / RUN_FILE).exists():
        raise SetupError(f"{folder} already holds a run. Choose another --out.")
    if options.junitxml:
        check_is_no_part_of_a_run(options.junitxml)
    waived_by_all = set.intersection(*(set(shard.header["accepted"]) for shard in shards))
    accepted = sorted({*waived_by_all, *read_accepted(options.accept)})
    gates = [] if options.no_gates else _gates(shards, options.gate)
    regression = None if options.no_gates else _regression(shards, options, catalog, accepted)
    _check_limits(shards, gates, regression)
    allowed = min(shard.header["max_errors"] for shard in shards)
    run, writer = join(shards, folder, options.name, allowed if options.max_errors is None else options.max_errors)
    run.header["accepted"] = accepted
    run.header["no_gates"] |= options.no_gates
    run.header["gates"] = decide_gates(run, gates, regression, Decided())
    writer.finish(run)
    catalog.remember(folder)
    write_whole(options.junitxml or folder / "junit.xml", junit(run))
    append_step_summary(run)
    print_lines([*summary_lines(run), *verdict_lines(run)])
    return verdict(run.header).exit_code


def _gates(shards: list[Run], typed: list[str]) -> list[Gate]:
    """Every gate that any shard was given: none may get lost on the way."""
    asked = [Gate.parse(g["name"], configured=g["configured"]) for shard in shards for g in shard.header["asked_gates"]]
    return distinct_gates([*asked, *map(Gate.parse, typed)])


def _regression(
    shards: list[Run], options: argparse.Namespace, catalog: Catalog, accepted: list[str]
) -> Regression | None:
    given = [shard.header["against"] for shard in shards if shard.header["against"]]
    names = {each["run"] for each in given}
    if len(names) > 1 and not options.against:
        raise SetupError(f"mismatched shards: they were given --against={listing(sorted(names))}. Name the one to use.")
    asked = min(given, key=lambda each: each["max_drop"], default=AskedComparison(run="", max_drop=0.0))
    name = options.against or asked["run"]
    max_drop = asked["max_drop"] if options.max_drop is None else options.max_drop
    if not 0 <= max_drop < float("inf") or (options.max_drop is not None and not name):
        raise SetupError("--max-drop needs a number, at least 0, and --against=RUN to compare with")
    if not name:
        return None
    baseline = find_baseline(name, catalog, Path.cwd(), accepted)
    return Regression(name, baseline.named_as_in([part.plan for part in shards[0].parts]), max_drop)


def _check_limits(shards: list[Run], gates: list[Gate], regression: Regression | None) -> None:
    """A limit in the wrong units, or a cap without a baseline, is a usage error here as it is under pytest."""
    for first in shards[0].parts:
        records = [record for shard in shards for record in shard.records if record.result_key == first.plan.key]
        part = Result(first.plan, records)
        for gate in (gate for gate in gates if gate.covers(part.plan)):
            if (metric := part.find(gate.metric)) and (problem := wrong_limit(gate, metric)):
                raise SetupError(f"the gate {gate.name!r}: {problem}")
            if gate.times_baseline is not None and regression is None:
                raise SetupError(f"the gate {gate.name!r} names the baseline, but {NO_BASELINE}")
        name = part.headline
        if regression and name and (problem := wrong_max_drop(name, part.metrics[name], regression.max_drop)):
            raise SetupError(problem)
