"""Which benchmarks a test file declares, where pytest did not collect it."""

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

import pytest

_DECLARATION = re.compile(rb"""benchmark\(\s*(?:name\s*=\s*)?["']([\w-]+)["']""")
_ORDINARY_TEST = re.compile(rb"^\s*def test", re.MULTILINE)


def is_declared(suite: str, config: pytest.Config) -> bool:
    """Whether any of the project's test files declares it. A mistyped name is in none."""
    return any(suite in _declared_in(file.read_bytes()) for file in _test_files(config.rootpath, config))


def suites_under(path: Path, config: pytest.Config) -> Iterator[str]:
    """Those of a file or a folder that was skipped, with "*" for benchmarks whose names cannot be read."""
    for file in _test_files(path, config):
        source = file.read_bytes()
        names = _declared_in(source)
        yield from names
        if not names and (b"@benchmark" in source or not _ORDINARY_TEST.search(source)):
            yield "*"


def _declared_in(source: bytes) -> list[str]:
    return [name.decode() for name in _DECLARATION.findall(source)]


def _test_files(path: Path, config: pytest.Config) -> Iterator[Path]:
    if path.is_file():
        yield path
    passed_over = [*config.getini("norecursedirs"), "site-packages"]
    for folder, subfolders, files in os.walk(path):
        subfolders[:] = [name for name in subfolders if not _matches(name, passed_over)]
        yield from (Path(folder, name) for name in files if _matches(name, config.getini("python_files")))


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)
