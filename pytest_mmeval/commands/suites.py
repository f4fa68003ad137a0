"""`mmeval list`."""

import argparse
import importlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from pytest_mmeval.bundled import bundled_names, import_suite, offer_of, offers, package_of, suite_names
from pytest_mmeval.definition import DEFAULT, Benchmark, benchmark_of
from pytest_mmeval.errors import SetupError
from pytest_mmeval.metric import Metric
from pytest_mmeval.report.text.columns import Line, table
from pytest_mmeval.settings import Setting
from pytest_mmeval.text import known

from .common import print_lines


def register(commands: Any) -> None:
    listed = commands.add_parser("list", help="describe suites: their markers, settings and metrics")
    listed.add_argument(
        "sources",
        metavar="SUITE|PATH",
        nargs="*",
        help="a suite's name, or a test file or folder of your own, which is imported; default: every suite",
    )
    listed.set_defaults(run=list_suites)


def list_suites(options: argparse.Namespace) -> int:
    lines: list[Line] = []
    for source in options.sources or suite_names():
        if source in suite_names():
            lines += _describe_suite(source, is_asked_for=bool(options.sources))
        elif Path(source).exists():
            for path in benchmark_files(Path(source)):
                module = import_file(path)
                for benchmark in declared_in(module):
                    lines += _describe(benchmark, module, str(path))
        else:
            raise SetupError(f"{source!r} is no bundled suite, file or folder. {known(source, suite_names())}")
    if not lines:
        raise SetupError(f"there is no @benchmark in {', '.join(options.sources)}")
    hints = ["""Select markers, splits and modes with -m NAME, and tags with -m "tag(NAME='VALUE')"."""]
    if not options.sources:
        hints.append("For benchmarks of your own: mmeval list PATH")
    print_lines([*lines, *((hint, "") for hint in hints)])
    return 0


def _describe_suite(name: str, *, is_asked_for: bool) -> Iterator[Line]:
    """One package's broken suite does not keep the others from the list."""
    try:
        offer, module = offer_of(name), import_suite(name)
        if not (benchmarks := declared_in(module)):
            raise SetupError(f"the suite {name!r} has no @benchmark in {module.__name__}")
    except SetupError as problem:
        if is_asked_for:
            raise
        yield from ((f"WARNING: {problem}", "yellow"), ("", ""))
        return
    if name in bundled_names():
        for hidden in map(package_of, offers().get(name, ())):
            yield f"WARNING: {hidden} also offers a suite {name!r}. The name means the bundled one.", "yellow"
    for benchmark in benchmarks:
        yield from _describe(benchmark, module, f"--suite={name}", package_of(offer) if offer else None)


def benchmark_files(path: Path) -> Iterator[Path]:
    """In a folder, only the test files that name this package and its decorator, so that no other is imported."""
    if path.is_file():
        yield path
    for folder, subfolders, files in os.walk(path):
        subfolders[:] = sorted(
            name for name in subfolders if name[0] != "." and name not in ("site-packages", "node_modules", "build")
        )
        tests = (Path(folder, name) for name in sorted(files) if name.startswith("test_") or name.endswith("_test.py"))
        for test in tests:
            if test.suffix != ".py":
                continue
            source = test.read_bytes()
            if b"pytest_mmeval" in source and b"benchmark(" in source:
                yield test


def import_file(path: Path) -> ModuleType:
    """As pytest would: from the first folder above it that is no package."""
    file = path.resolve()
    root = next(folder for folder in file.parents if not (folder / "__init__.py").is_file())
    name = ".".join(file.relative_to(root).with_suffix("").parts)
    sys.path[:0] = [str(root), os.getcwd()]
    sys.modules.pop(name, None)
    try:
        return importlib.import_module(name)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # `except Exception` would miss sys.exit and pytest.skip.
        raise SetupError(f"cannot import {path}: {type(error).__name__}: {error}") from None


def declared_in(module: ModuleType) -> Iterable[Benchmark]:
    members = list(vars(module).values())
    members += [each for member in members if isinstance(member, type) for each in vars(member).values()]
    return dict.fromkeys(found for found in map(benchmark_of, members) if isinstance(found, Benchmark))


def _describe(benchmark: Benchmark, module: ModuleType, how: str, package: str | None = None) -> Iterator[Line]:
    about = next(iter((benchmark.body.__doc__ or module.__doc__ or "").strip().splitlines()), "")
    yield benchmark.name + (f": {about}" if about else ""), "bold"
    markers = [benchmark.name, *benchmark.media_columns, *benchmark.markers, *benchmark.categories]
    settings = [_setting(key, setting) for key, setting in benchmark.settings.items()]
    if benchmark.prompt:
        settings.append(("prompt=FILE", "a prompt of your own"))
    metrics = [_metric(benchmark, name, metric) for name, metric in benchmark.metrics.items()]
    data = [_data(benchmark)]
    if repos := dict.fromkeys(hub.repo for hub in benchmark.hub.values()):
        data.append(f"--data=hub: {', '.join(repos)}")
    sections = {
        "package": [package] if package else [],
        "run": [f"pytest {how} --model={'baseline' if benchmark.baseline else 'SPEC'}"],
        "data": data,
        "markers": [", ".join(markers)],
        "splits": _default_first([" or ".join(benchmark.split_names(split)) for split in benchmark.splits]),
        "modes": _default_first(list(benchmark.modes)),
        "tags": [", ".join(benchmark.tags)] if benchmark.tags else [],
        "settings": table(settings, "<<") if settings else [],
        "metrics": table(metrics, "<<<") if metrics else ["whichever the test records"],
    }
    for title, lines in sections.items():
        for number, line in enumerate(lines):
            heading = title if number == 0 else ""
            yield f"  {heading:<10}{line}", ""
    yield "", ""


def _data(benchmark: Benchmark) -> str:
    if benchmark.data_is_sample:
        return "a small bundled sample, or --data=PATH"
    if benchmark.data is None:
        return "--data=PATH"
    return str(benchmark.data) if isinstance(benchmark.data, str | Path) else "rows in the test's file"


def _default_first(names: list[str]) -> list[str]:
    return [] if names == [DEFAULT] else [", ".join([f"{names[0]} (default)", *names[1:]])]


def _setting(key: str, setting: Setting) -> tuple[str, str]:
    default = str(setting.default).lower() if isinstance(setting.default, bool) else setting.default
    choices = f" ({', '.join(setting.choices)})" if setting.choices else ""
    on_hub = "" if setting.hub_default is None else f"; {setting.hub_default} with --data=hub"
    return f"{key}={'…' if default is None else default}", setting.help + choices + on_hub


def _metric(benchmark: Benchmark, name: str, metric: Metric) -> tuple[str, str, str]:
    ends = [f"{word} {end:g}" for word, end in (("from", metric.low), ("to", metric.high)) if end is not None]
    notes = [metric.help, "" if metric.wants_more else "lower is better"]
    title = f"{name} (headline)" if benchmark.headline and name == benchmark.headline[0] else name
    return title, " ".join(ends), "; ".join(filter(None, notes))
