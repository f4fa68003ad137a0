"""Opens what `--data` names: the benchmark's own data, a path or a dataset on the Hub."""

import dataclasses
import os
from collections.abc import Collection
from pathlib import Path

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError

from . import cache
from .cache import ShowProgress
from .hub.choice import choose_dataset, choose_splits
from .hub.copies import CommitCheck, commit_of, fetch
from .layouts import webdataset
from .layouts.registry import with_table_layout
from .local import LocalReader
from .rows import make_row
from .source import Source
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
    hub, name = choose_dataset(benchmark, wanted.split, choice)
    configs = hub.config if isinstance(hub.config, tuple) else [hub.config]
    splits = choose_splits(benchmark, wanted, hub)
    copies = [fetch(dataclasses.replace(hub, config=config), splits, show, check) for config in configs]
    folder, *others = (each for each, _ in copies)
    if any(any(each.glob("files/*")) for each in others):
        raise SetupError(f"{name} keeps its media in files of their own, so its configs cannot be joined. Name one.")
    origins = [f"{name}:{config}" for config in configs] if others else [name]
    rows = [row for (each, _), origin in zip(copies, origins, strict=True) for row in cache.load_rows(each, origin)]
    files = folder / "files"
    notes = list(dict.fromkeys(note for _, of_copy in copies for note in of_copy))
    table = Source(name, rows, files, confined_to=files, hub=hub, commit=commit_of(folder), notes=notes)
    source = with_table_layout(table, benchmark)
    layout = source.layout
    pictures = benchmark.media_columns.get("image", ())
    if layout.columns.get("id") == webdataset.KEY and any(column in rows[0].fields for column in pictures):
        # A benchmark that names the picture's own column has its samples named after the pictures, not the keys.
        columns = {ours: theirs for ours, theirs in layout.columns.items() if ours != "id"}
        return dataclasses.replace(source, layout=dataclasses.replace(layout, columns=columns))
    return source
