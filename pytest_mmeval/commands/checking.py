"""`mmeval check`."""

import argparse
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from pytest_mmeval.bundled import import_suite, suite_names
from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.data.inspection import inspect_media, unusable_cells
from pytest_mmeval.data.rows import as_text, fold
from pytest_mmeval.data.splits import SplitNotFound, are_splits
from pytest_mmeval.definition import DEFAULT, Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.redaction import redact
from pytest_mmeval.report.text.columns import Line
from pytest_mmeval.text import count, known, listing, printable, short_path

from .answer_keys import check_answers
from .common import print_lines
from .suites import benchmark_files, declared_in, import_file


class Project(Protocol):
    """The data that a run would take, from pytest's configuration and then the options."""

    default_sources: list[str]

    def check_names(self, benchmarks: Sequence[Benchmark], *, are_default: bool) -> None: ...

    def source(self, benchmark: Benchmark) -> str | Path: ...

    def renames(self, benchmark: Benchmark) -> dict[str, str]: ...


def register(commands: Any) -> None:
    check = commands.add_parser("check", help="read a benchmark's data and name its faults, with no model and no cost")
    check.add_argument(
        "sources",
        metavar="SUITE|PATH",
        nargs="*",
        help="a suite, or a test file or folder of your own, which is imported; default: what pytest would run",
    )
    check.add_argument("--data", metavar="[SUITE=]SOURCE", action="append", default=[], help="as for pytest")
    check.add_argument("--set", metavar="column.NAME=THEIRS", action="append", default=[], help="as for pytest")
    check.add_argument(
        "--split",
        metavar="NAME",
        action="append",
        default=[],
        help="a split to check; default: the first, and any other that a folder has",
    )
    check.set_defaults(run=check_data)


def check_data(options: argparse.Namespace) -> int:
    paths = [source for source in options.sources if source not in suite_names() and Path(source).exists()]
    project: Project = options.read_project(paths, options.data, options.set)
    benchmarks = _find(options.sources or [short_path(source) for source in project.default_sources])
    project.check_names(benchmarks, are_default=not options.sources)
    faults = 0
    for benchmark in benchmarks:
        check = _Check(benchmark, project.source(benchmark))
        for lines in check.splits(options.split, project.renames(benchmark)):
            print_lines((redact(text), style) for text, style in lines)
        faults += check.faults
    print_lines([(f"Found {count(faults, 'problem')}.", "red") if faults else ("Found no problem.", "green")])
    return 1 if faults else 0


def _find(sources: Sequence[str]) -> list[Benchmark]:
    modules = []
    for source in sources:
        if source in suite_names():
            modules.append(import_suite(source))
        elif Path(source).is_dir() or (source.endswith(".py") and Path(source).is_file()):
            modules += map(import_file, benchmark_files(Path(source)))
        elif Path(source).exists():
            raise SetupError(f"name the benchmark, and then its data: mmeval check SUITE|PATH --data={source}")
        else:
            raise SetupError(f"{source!r} is no suite, file or folder. {known(source, suite_names())}")
    if found := list(dict.fromkeys(each for module in modules for each in declared_in(module))):
        return found
    raise SetupError(f"there is no @benchmark in {', '.join(sources)}. For a suite: mmeval check SUITE --data=SOURCE")


def _show_progress(line: str, is_last: bool) -> None:
    if sys.stderr.isatty():
        line = printable(line)[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line}\x1b[K", end="\n" if is_last else "", file=sys.stderr, flush=True)
    elif is_last:
        print(printable(line), file=sys.stderr, flush=True)


class _Check:
    def __init__(self, benchmark: Benchmark, source: str | Path) -> None:
        self._benchmark, self._source = benchmark, source
        self.faults = 0

    def splits(self, asked: Sequence[str], renames: dict[str, str]) -> Iterator[list[Line]]:
        """What is to be said of each split in turn."""
        benchmark = self._benchmark
        spelled = {name: split for split in benchmark.splits for name in benchmark.split_names(split)}
        for name in asked:
            if name not in spelled:
                raise SetupError(f"--split={name}: {benchmark.name} has no such split. {known(name, benchmark.splits)}")
        # These must be there. The benchmark's other splits are checked if the data has them.
        needed = [spelled[name] for name in asked]
        if not asked:
            needed.append(benchmark.splits[0])
            if benchmark.examples:
                needed.append(benchmark.examples)
        # On the Hub the others are not tried, since each is a download of its own.
        is_remote = str(benchmark.data if self._source == "bundled" else self._source).startswith(("hf:", "hub"))
        tried = needed if asked or is_remote else benchmark.splits
        # Each split that was found, with the place of its first row.
        checked: dict[str, str | None] = {}
        for split in dict.fromkeys(tried):
            problems: list[str] = []
            try:
                dataset = Dataset(benchmark, split, self._source, renames, _show_progress, problems.append)
            except SetupError as error:
                if split in needed:
                    raise
                # Any error of a benchmark's own `read` may only mean that the split is absent, so it is no fault.
                if not isinstance(error, SplitNotFound) and not benchmark.read:
                    checked[split] = None
                    yield self._section(split, [], [str(error)])
                continue
            # A single file serves as every split, and is described only once.
            start = dataset.sample_rows[0].place if dataset.sample_rows else ""
            if split in needed or start not in checked.values():
                yield self._describe(dataset, problems)
            checked[split] = start
        if others := [split for split in benchmark.splits if split not in checked]:
            yield [(f"Not checked: {benchmark.name}'s {listing(others)}. Try one with --split.", ""), ("", "")]

    def _describe(self, dataset: Dataset, problems: list[str]) -> list[Line]:
        benchmark, source = self._benchmark, dataset.source
        inventory = inspect_media(dataset, _show_progress)
        keys = check_answers(dataset)
        problems = [*problems, *_mixed_splits(dataset), *unusable_cells(dataset), *inventory.problems, *keys.problems]
        is_sample = self._source == "bundled" and benchmark.data_is_sample
        first = dataset.sample_rows[0].place if dataset.sample_rows else ""
        facts = [
            ("data", "the bundled sample" if is_sample else short_path(source.name)),
            ("layout", source.layout.name),
            ("rows", f"{len(dataset.rows):,}" + (f", from {_short(first)} on" if first and not is_sample else "")),
            ("columns", listing(dataset.columns, 60)),
            *((medium, inventory.summary(medium)) for medium in benchmark.media_columns),
            ("left out", listing(source.left_out) if source.left_out else ""),
            *(("note", note) for note in (*source.notes, *inventory.notes, *keys.notes)),
        ]
        return self._section(dataset.split, facts, problems)

    def _section(self, split: str, facts: Sequence[tuple[str, str]], problems: Sequence[str]) -> list[Line]:
        self.faults += len(problems)
        title = self._benchmark.name + ("" if split == DEFAULT else f", split {split}")
        return [
            (title, "bold"),
            *((f"  {name:<10}{fact}", "") for name, fact in facts if fact),
            *((f"  {'problem':<10}{_short(problem)}", "red") for problem in problems),
            ("", ""),
        ]


def _mixed_splits(dataset: Dataset) -> Iterator[str]:
    """A run takes every row, whatever its `split` column says. That is a fault unless the benchmark slices by it."""
    names = sorted({as_text(row.get("split")) for row in dataset.rows} - {""})
    if len(names) > 1 and are_splits(names) and "split" not in map(fold, dataset.benchmark.tags):
        yield f"the 'split' column has {listing(names)}, which would be scored together. Give each a file of its own."


def _short(text: str) -> str:
    """With paths relative to the current folder, unless that is the root."""
    return text.replace(f"{Path.cwd()}/", "") if Path.cwd().name else text
