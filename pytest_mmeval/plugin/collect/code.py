"""A digest of a benchmark's code, by which a comparison can tell that two runs did not score alike."""

import contextlib
import inspect
import sys
from pathlib import Path

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.hashing import digest


def code_digest(benchmark: Benchmark) -> str | None:
    """Of the body's file, and of the files in its folder that it takes a name from."""
    files = set()
    with contextlib.suppress(OSError, TypeError):
        body = inspect.unwrap(benchmark.body)
        files.add(Path(inspect.getfile(body)))
        for value in body.__globals__.values():
            is_code = inspect.isfunction(value) or inspect.isclass(value)
            module = sys.modules.get(value.__module__) if is_code else value
            file = vars(module).get("__file__") if inspect.ismodule(module) else None
            if (
                file
                and Path(file).is_relative_to(benchmark.folder)
                and "site-packages" not in Path(file).relative_to(benchmark.folder).parts
            ):
                files.add(Path(file))
        return digest(sorted(digest(file.read_bytes().replace(b"\r\n", b"\n")) for file in files))[:12]
    return None
