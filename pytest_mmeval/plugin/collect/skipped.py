"""Which benchmarks a test file declares, where pytest did not collect it.

Such a file was skipped or ruled out by the user, so it must not be imported, and only its text can tell. No score rests
on this: it decides whether a gate on an absent suite is skipped or is refused as a typing mistake.
"""

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

import pytest

_DECLARATION = re.compile(rb"""benchmark\(\s*(?:name\s*=\s*)?["']([\w-]+)["']""")
_ORDINARY_TEST = re.compile(rb"^\s*def test", re.MULTILINE)


def is_whole_collection(config: pytest.Config) -> bool:
    """Whether pytest looked at the whole project, and not only at some paths or suites."""
    narrowed = any(config.getoption(name, None) for name in ("mmeval_suite", "lf", "ignore", "ignore_glob"))
    is_at_root = config.invocation_params.dir == config.rootpath
    return is_at_root and config.args_source is not pytest.Config.ArgsSource.ARGS and not narrowed


def suites_left_out(config: pytest.Config) -> set[str]:
    """Those of the files that the user's paths and options kept from pytest, with "*" as in `suites_under`."""
    if is_whole_collection(config):
        return set()
    found: set[str] = set()
    for file in _files(config.rootpath, config, ["*.py"]):
        # pytest takes a file of another name only if it is named, or a test file imports from it.
        if not _matches(file.name, config.getini("python_files")):
            found.update(_declared_in(file.read_bytes()))
        elif not _is_selected(file, config):
            found.update(suites_under(file, config))
    return found


def suites_under(path: Path, config: pytest.Config) -> Iterator[str]:
    """Those of a file or a folder, with "*" for benchmarks whose names cannot be read."""
    for file in _files(path, config, config.getini("python_files")):
        source = file.read_bytes()
        names = _declared_in(source)
        yield from names
        if not names and (b"@benchmark" in source or not _ORDINARY_TEST.search(source)):
            yield "*"


def _is_selected(file: Path, config: pytest.Config) -> bool:
    """Whether the user asked for all of it."""
    if config.getoption("mmeval_suite", None) or config.getoption("lf", False):
        return False

    def absolute(paths: list[str] | None) -> list[str]:
        return [os.path.abspath(config.invocation_params.dir / path) for path in paths or ()]

    patterns = absolute(config.getoption("ignore_glob", None))
    is_ignored = any(map(file.is_relative_to, absolute(config.getoption("ignore", None)))) or any(
        _matches(str(path), patterns) for path in (file, *file.parents)
    )
    return not is_ignored and any(map(file.is_relative_to, absolute(config.args)))


def _declared_in(source: bytes) -> list[str]:
    return [name.decode() for name in _DECLARATION.findall(source)]


def _files(path: Path, config: pytest.Config, patterns: list[str]) -> Iterator[Path]:
    if path.is_file():
        yield path
    passed_over = [*config.getini("norecursedirs"), "site-packages"]
    for folder, subfolders, files in os.walk(path):
        subfolders[:] = [name for name in subfolders if not _matches(name, passed_over)]
        yield from filter(Path.is_file, (Path(folder, name) for name in files if _matches(name, patterns)))


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)
