"""Finds the rows that `--data` names."""

import dataclasses
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from pytest_mmeval.definition import DEFAULT, Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub

from . import cache, folders
from .cache import ShowProgress
from .hub import fetch
from .rows import Row, make_row
from .tables import read_table


@dataclass(frozen=True)
class Source:
    name: str
    rows: list[Row]
    media_folder: Path
    downloaded: bool = False
    commit: str | None = None


def open_source(
    benchmark: Benchmark, split: str, choice: str | Path, expected: Collection[str], show: ShowProgress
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
    if isinstance(choice, Path):
        return _open_path(benchmark, split, choice, expected)
    return _open_hub(benchmark, split, choice, show)


def _open_path(benchmark: Benchmark, split: str, path: Path, expected: Collection[str]) -> Source:
    if not path.exists():
        raise SetupError(f"{benchmark.name}: there is no file or folder {path}")
    folder = folders.split_folder(path, benchmark.split_names(split)) if path.is_dir() else path.parent
    if benchmark.read:
        found = benchmark.read(folder if path.is_dir() else path)
        rows = [make_row(cells, f"{path}, row {n}") for n, cells in enumerate(found, 1)]
        return Source(str(path), rows, folder)
    spellings = {name: benchmark.split_names(name) for name in benchmark.splits}
    if tables := folders.find_tables(folder, split, spellings) if path.is_dir() else [path]:
        return Source(str(path), [row for table in tables for row in read_table(table, expected)], tables[0].parent)
    if folder == path and any((path / name).is_dir() for names in spellings.values() for name in names):
        raise SetupError(f"{path} has folders for other splits, and none for {split}")
    return Source(str(path), folders.media_rows(folder, (*benchmark.audio, *benchmark.image, "file")[0]), folder)


def _open_hub(benchmark: Benchmark, split: str, choice: str, show: ShowProgress) -> Source:
    own = benchmark.hub.get(split)
    if choice == "hub":
        if own is None:
            raise SetupError(f"{benchmark.name} has no dataset of its own on the Hub. Pass --data=PATH or hf:….")
        hub = own
    else:
        parts = re.fullmatch(r"hf:([\w.-]+/[\w.-]+)(?:@(\S+))?", choice)
        if parts is None:
            raise SetupError(f"--data={choice}: expected hf:OWNER/NAME or hf:OWNER/NAME@REVISION")
        hub = _named_hub(benchmark, split, parts[1])
        hub = dataclasses.replace(hub, revision=parts[2] or hub.revision)
    if split == DEFAULT:
        folder = fetch(hub, [hub.split or "test"], None if hub.split else "*", show)
    else:
        folder = fetch(
            hub, [hub.split] if hub.split else benchmark.split_names(split), own.split if own else None, show
        )
    commit = (folder / "commit").read_text() or None
    return Source(str(hub), cache.load_rows(folder, str(hub)), folder / "files", downloaded=True, commit=commit)


def _named_hub(benchmark: Benchmark, split: str, repo: str) -> Hub:
    declared = {name: hub for name, hub in benchmark.hub.items() if hub.repo.lower() == repo.lower()}
    if declared and split not in declared:
        other = next(iter(declared))
        raise SetupError(f"hf:{repo} is {benchmark.name}'s {other} split, not {split}. Add -m {other}.")
    return declared.get(split, Hub(repo))
