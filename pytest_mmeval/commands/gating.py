"""`mmeval baseline` and `mmeval merge`."""

import argparse
import contextlib
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.baseline import Baseline
from pytest_mmeval.gates.decision import decide_gates, has_failed
from pytest_mmeval.gates.gate import Gate
from pytest_mmeval.gates.regression import Regression
from pytest_mmeval.jsonio import write_whole
from pytest_mmeval.report.junit import junit
from pytest_mmeval.report.markdown import append_step_summary
from pytest_mmeval.report.terminal import summary_lines, verdict_lines
from pytest_mmeval.results.catalog import Catalog, load_run
from pytest_mmeval.results.header import AskedComparison
from pytest_mmeval.results.merge import check_shards, join
from pytest_mmeval.results.run import RUN_FILE, Run
from pytest_mmeval.text import count, listing

from .common import check_is_no_part_of_a_run, print_lines


def register(commands: Any) -> None:
    baseline = commands.add_parser("baseline", help="write a small file to commit, for --against")
    baseline.add_argument("source", metavar="RUN", help="a folder, a label or `last`")
    baseline.add_argument("file", metavar="FILE", type=Path)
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
    merge.set_defaults(run=merge_shards)


def write_baseline(options: argparse.Namespace) -> int:
    run = load_run(options.source)
    baseline = Baseline.of(run, options.source)
    check_is_no_part_of_a_run(options.file)
    samples, before = _size(baseline), 0
    if options.file.is_file():
        with contextlib.suppress(SetupError):
            before = _size(Baseline.find(str(options.file), Catalog(Path.cwd()), Path.cwd()))
    write_whole(options.file, baseline.to_text().encode())
    print(f"wrote {options.file}: {count(samples, 'sample')}, and {count(run.errors, 'error')} left out")
    if samples < before:
        print_lines([(f"WARNING: the baseline that it replaces had {count(before, 'sample')}.", "yellow")])
    return 0


def _size(baseline: Baseline) -> int:
    return sum(len(result.values) for result in baseline.results.values())


def merge_shards(options: argparse.Namespace) -> int:
    shards = check_shards([load_run(name) for name in options.shards])
    catalog = Catalog.around(Path.cwd())
    folder = options.out.absolute() if options.out else catalog.new_folder()
    if (folder / RUN_FILE).exists():
        raise SetupError(f"{folder} already holds a run. Choose another --out.")
    if options.junitxml:
        check_is_no_part_of_a_run(options.junitxml)
    gates, regression = _gates(shards, options.gate), _regression(shards, options, catalog)
    allowed = min(shard.header["max_errors"] for shard in shards)
    run, writer = join(shards, folder, options.name, allowed if options.max_errors is None else options.max_errors)
    run.header["gates"] = decide_gates(run, gates, regression)
    writer.finish(run)
    catalog.remember(folder)
    write_whole(options.junitxml or folder / "junit.xml", junit(run))
    append_step_summary(run)
    print_lines([*summary_lines(run), *verdict_lines(run)])
    return int(has_failed(run))


def _gates(shards: list[Run], typed: list[str]) -> list[Gate]:
    """Every gate that any shard was given: none may get lost on the way."""
    asked = [Gate.parse(g["name"], configured=g["configured"]) for shard in shards for g in shard.header["asked_gates"]]
    gates = sorted([*asked, *map(Gate.parse, typed)], key=lambda gate: not gate.configured)
    return list({gate.name: gate for gate in gates}.values())


def _regression(shards: list[Run], options: argparse.Namespace, catalog: Catalog) -> Regression | None:
    given = [shard.header["against"] for shard in shards if shard.header["against"]]
    if len(names := {each["run"] for each in given}) > 1 and not options.against:
        raise SetupError(f"mismatched shards: they were given --against={listing(sorted(names))}. Name the one to use.")
    asked = min(given, key=lambda each: each["max_drop"], default=AskedComparison(run="", max_drop=0.0))
    name = options.against or asked["run"]
    max_drop = asked["max_drop"] if options.max_drop is None else options.max_drop
    if not 0 <= max_drop < float("inf") or (options.max_drop is not None and not name):
        raise SetupError("--max-drop needs a number, at least 0, and --against=RUN to compare with")
    return Regression(Baseline.find(name, catalog, Path.cwd()), max_drop) if name else None
