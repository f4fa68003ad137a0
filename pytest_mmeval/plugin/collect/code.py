"""A digest of a benchmark's code, by which a comparison can tell that two runs did not score alike."""

import contextlib
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.hashing import digest


def code_digest(benchmark: Benchmark, project: Path) -> str | None:
    """Of the body's file, and of the files in its folder or its project that it takes a name from, however deep."""
    sources: dict[Path, bytes] = {}

    def add(file: Path, names: Mapping[str, Any], importer: bytes = b"") -> None:
        source = sources[file] = file.read_bytes().replace(b"\r\n", b"\n")
        # A package also holds the submodules that others happened to import, which neither file names.
        for value in [value for name, value in list(names.items()) if name.encode() in source + importer]:
            is_code = type(value) is type(add) or issubclass(type(value), type)
            module = sys.modules.get(value.__module__) if is_code else value
            found = vars(module).get("__file__") if issubclass(type(module), type(sys)) else None
            if found and Path(found) not in sources and is_own(Path(found), benchmark.folder, project):
                add(Path(found), vars(module), source)

    with contextlib.suppress(OSError, TypeError):
        body = inspect.unwrap(benchmark.body)
        add(Path(inspect.getfile(body)), body.__globals__)
        return digest(sorted(map(digest, sources.values())))[:12]
    return None


def is_own(file: Path, *folders: Path) -> bool:
    inside = (file.relative_to(folder).parts for folder in folders if file.is_relative_to(folder))
    return any({"site-packages", "pytest_mmeval"}.isdisjoint(parts) for parts in inside)
