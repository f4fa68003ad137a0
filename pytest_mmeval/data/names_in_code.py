"""Tells which columns a benchmark may read. A body reads any column that it likes, so its source is consulted too."""

import ast
import contextlib
import functools
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from pytest_mmeval.definition import Benchmark

from .rows import fold

# Such as f"option_{letter}" or "option_" + letter.
_BUILT_KEY = re.compile(r"""f?['"]([\w -]+)(?:\{|['"] \+)""")


class _Strings(NamedTuple):
    every: set[str]
    # Those in `row["…"]` and `row.get("…")`.
    keys: set[str]
    # How each key that is built from parts starts.
    stems: set[str]


def is_named_in_code(benchmark: Benchmark, column: str) -> bool:
    """Whether a string in the benchmark's code is the name, has it as a `{placeholder}`, or may be built into it."""
    column, found = fold(column), _strings(benchmark)
    if column in found.keys or column.startswith(tuple(found.stems)):
        return True
    # The names of its settings and metrics stand in the code for that reason alone.
    is_explained = column in map(fold, (*benchmark.settings, *benchmark.metrics))
    return (column in found.every and not is_explained) or any(f"{{{column}}}" in each for each in found.every)


@functools.lru_cache(maxsize=64)
def _strings(benchmark: Benchmark) -> _Strings:
    found = _Strings({fold(benchmark.prompt or "")}, set(), set())
    for file in _files(benchmark):
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            for node in _nodes(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    found.every.add(fold(node.value))
                elif built := _BUILT_KEY.match(key := _key_of(node)):
                    found.stems.add(fold(built[1]))
                elif key.startswith("'"):
                    found.keys.add(fold(key.strip("'")))
    return found


def _key_of(node: ast.AST) -> str:
    """The source of the key in `row[key]` or `row.get(key)`."""
    if isinstance(node, ast.Subscript):
        holder, key = node.value, node.slice
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get" and node.args:
        holder, key = node.func.value, node.args[0]
    else:
        return ""
    return "" if ast.unparse(holder).endswith("settings") else ast.unparse(key)


def _nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Without the rows in `data=`, which hold every column whether or not it is read."""
    if not (isinstance(node, ast.keyword) and node.arg == "data"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _nodes(child)


def _files(benchmark: Benchmark) -> set[Path]:
    """The body's file, those of the user's that it takes a name from however deep, and the conftests above it."""
    body = inspect.unwrap(benchmark.body)
    files = {Path(inspect.getfile(body))}
    waiting: list[Mapping[str, Any]] = [body.__globals__]
    while waiting:
        for value in list(waiting.pop().values()):
            # By type, since a module may hold lazy proxies, which act on any attribute.
            module = sys.modules.get(value.__module__) if issubclass(type(value), FunctionType | type) else value
            file = vars(module).get("__file__") if issubclass(type(module), ModuleType) else None
            if file and Path(file) not in files and _is_users(Path(file), benchmark):
                files.add(Path(file))
                waiting.append(vars(module))
    if body.__module__.startswith("pytest_mmeval"):
        # A bundled suite knows nothing of the project's fixtures.
        return files
    return files | {folder / "conftest.py" for folder in (benchmark.folder, *benchmark.folder.parents)}


def _is_users(file: Path, benchmark: Benchmark) -> bool:
    if file.is_relative_to(benchmark.folder):
        return {"site-packages", "pytest_mmeval"}.isdisjoint(file.relative_to(benchmark.folder).parts)
    is_standard = file.is_relative_to(Path(inspect.__file__).parent)
    return not is_standard and {"site-packages", "dist-packages", "pytest_mmeval"}.isdisjoint(file.parts)
