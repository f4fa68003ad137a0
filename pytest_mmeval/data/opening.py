"""Opens what `--data` names: the benchmark's own data, a path or a dataset on the Hub."""

import dataclasses
import os
from collections.abc import Collection
from pathlib import Path

from pytest_mmeval.definition import DEFAULT, Benchmark
from pytest_mmeval.errors import SetupError

from . import cache
from .cache import ShowProgress
from .hub.choice import SplitChoice, named_hub
from .hub.copies import CommitCheck, commit_of, fetch
from .local import LocalReader
from .rows import make_row
from .source import Source, layout_of
from .splits import RequestedSplit


def is_keyword(source: str) -> bool:
    """Whether a value of `--data` is no path."""
    return source in ("bundled", "hub") or source.startswith("hf:")


def open_source(
    benchmark: Benchmark,
    split: str,
    choice: str | Path,
    expected: Collection[str],
    show: ShowProgress,
    check: CommitCheck,
) -> Source:
    """`choice` is `bundled`, `hub`, `hf:…` or a path; `expected` names the columns looked for."""
    if choice == "bundled":
        data = benchmark.data
        if data is None:
            hint = "hub" if benchmark.hub else "FILE"
            raise SetupError(f"{benchmark.name} has no data of its own. Pass --data={hint}.")
        if not isinstance(data, str | Path):
            rows = [make_row(cells, f"{benchmark.name}, row {n}") for n, cells in enumerate(data, 1)]
            return Source("rows in the test", rows, benchmark.folder)
        choice = data if str(data).startswith("hf:") else Path(os.path.normpath(benchmark.folder / data))
    wanted = RequestedSplit(split, {name: benchmark.split_names(name) for name in benchmark.splits})
    if isinstance(choice, Path):
        return LocalReader(benchmark, wanted, expected, show).read(choice)
    return _open_hub(benchmark, wanted, choice, show, check)


def _open_hub(
    benchmark: Benchmark, wanted: RequestedSplit, choice: str, show: ShowProgress, check: CommitCheck
) -> Source:
    split, own = wanted.split, benchmark.hub.get(wanted.split)
    if choice != "hub":
        hub, name = named_hub(benchmark, split, choice)
    elif own is None:
        raise SetupError(f"{benchmark.name} has no dataset of its own on the Hub. Pass --data=PATH or hf:….")
    else:
        hub, name = own, str(own)
    if split == DEFAULT:
        splits = SplitChoice([hub.split or "test"], None if hub.split else "*")
    else:
        names = [hub.split] if hub.split else benchmark.split_names(split)
        splits = SplitChoice(names, own.split if own else None, takes_any=wanted.takes_any and not hub.split)
    folder, notes = fetch(hub, splits, show, check)
    rows = cache.load_rows(folder, name)
    layout = layout_of(rows)
    if layout.name == "WebDataset" and any(column in rows[0].fields for column in benchmark.image):
        # A benchmark that names the picture's own column has its samples named after the pictures.
        layout = dataclasses.replace(layout, columns={k: v for k, v in layout.columns.items() if k != "id"})
    return Source(
        name, rows, folder / "files", layout, confined_to=folder / "files", commit=commit_of(folder), notes=notes
    )
