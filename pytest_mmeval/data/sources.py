"""Finds the rows that `--data` names."""

import dataclasses
import os
import re
from collections.abc import Collection
from pathlib import Path

from pytest_mmeval.definition import DEFAULT, Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub

from . import cache
from .cache import ShowProgress
from .hub.commits import CommitCheck
from .hub.copies import commit_of, fetch
from .hub.split_choice import SplitChoice
from .local import LocalReader
from .rows import make_row
from .source import Source, layout_of
from .split_names import RequestedSplit

# The revision may follow the name or the whole.
_HUB = re.compile(
    r"hf:(?P<repo>[\w.-]+/[\w.-]+)(?:@(?P<early>[^\s:]+))?"
    r"(?::(?P<config>[^:@]*)(?::(?P<split>[\w.-]+))?(?:@(?P<late>[^\s:]+))?)?"
)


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
        hub, name = _named_hub(benchmark, split, choice)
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
    pictures = benchmark.media_columns.get("image", ())
    if layout.name == "WebDataset" and any(column in rows[0].fields for column in pictures):
        # A benchmark that names the picture's own column has its samples named after the pictures.
        layout = dataclasses.replace(layout, columns={k: v for k, v in layout.columns.items() if k != "id"})
    return Source(
        name, rows, folder / "files", layout, confined_to=folder / "files", commit=commit_of(folder), notes=notes
    )


def _named_hub(benchmark: Benchmark, split: str, choice: str) -> tuple[Hub, str]:
    """The dataset, and what to call it."""
    parts = _HUB.fullmatch(choice)
    if parts is None or (parts["early"] and parts["late"]):
        raise SetupError(
            f"--data={choice}: expected hf:OWNER/NAME[:CONFIG[:SPLIT]][@REVISION], as in hf:google/fleurs:de_de:test"
        )
    repo, is_precise = parts["repo"], bool(parts["config"] or parts["split"])
    declared = {name: hub for name, hub in benchmark.hub.items() if hub.repo.lower() == repo.lower()}
    if declared and split not in declared and not is_precise:
        other = next(iter(declared))
        raise SetupError(f"hf:{repo} is {benchmark.name}'s {other} split, not {split}. Add -m {other}.")
    hub = declared.get(split, Hub(repo))
    if parts["config"] not in (None, "", hub.config):
        # What the benchmark says of one config's splits and files need not hold for another.
        hub = Hub(hub.repo, config=parts["config"], revision=hub.revision)
    if parts["split"] not in (None, hub.split):
        hub = dataclasses.replace(hub, split=parts["split"], files=None)
    hub = dataclasses.replace(hub, revision=parts["early"] or parts["late"] or hub.revision)
    return hub, choice if is_precise else str(hub)
