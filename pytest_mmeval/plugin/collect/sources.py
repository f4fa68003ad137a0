"""Digests of the project's own Python code, from the statements that a name really needs.

So a fixture that scores and one that answers can share a `conftest.py`, and a change to one says nothing of the other.
"""

import ast
import contextlib
import functools
import re
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from pytest_mmeval.hashing import digest, file_digest

from .code import is_own

_DATA_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".md", ".xml")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Sources:
    """Gathers statements, following names and imports within `folders`. The first of those is the project's root."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self._statements: dict[Path, set[ast.stmt]] = {}
        self._followed: set[tuple[Path, str | None]] = set()

    def add_function(self, function: Callable[..., Any]) -> None:
        file = getattr(sys.modules.get(function.__module__), "__file__", None)
        if file and is_own(Path(file), *self._folders):
            name = function.__qualname__.partition(".")[0]
            # A lambda has no name by which to find its statement.
            self.add(Path(file), None if name == "<lambda>" else name)

    def add(self, file: Path, name: str | None) -> None:
        """What a name of this file needs, or without a name all of the file."""
        waiting = [(file, name)]
        while waiting:
            file, name = waiting.pop()
            if (file, name) in self._followed:
                continue
            self._followed.add((file, name))
            for statement, shaped, used in _outline(file):
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    waiting += self._imported(statement, file, name)
                elif name is None or name in shaped:
                    self._statements.setdefault(file, set()).add(statement)
                    waiting += [(file, each) for each in used]
                    waiting += [
                        each for node in _imports_within(statement) for each in self._imported(node, file, None)
                    ]

    def code_digests(self) -> dict[str, str]:
        """By path."""
        found = {}
        for file, statements in self._statements.items():
            ordered = sorted(statements, key=lambda statement: statement.lineno)
            found[self._name_of(file)] = digest([ast.unparse(statement) for statement in ordered])[:12]
        return dict(sorted(found.items()))

    def data_digests(self) -> dict[str, str]:
        """Of the files that the code names in a string, such as a table of synonyms."""
        paths = (path for file, statements in self._statements.items() for path in self._named_files(file, statements))
        return {self._name_of(path): data_digest(path) for path in sorted(paths)}

    def _name_of(self, file: Path) -> str:
        root = self._folders[0]
        return file.relative_to(root).as_posix() if file.is_relative_to(root) else file.name

    def _imported(
        self, statement: ast.Import | ast.ImportFrom, file: Path, wanted: str | None
    ) -> list[tuple[Path, str | None]]:
        found: list[tuple[Path | None, str | None]] = []
        for alias in statement.names:
            if wanted not in (None, (alias.asname or alias.name).partition(".")[0]) and alias.name != "*":
                continue
            if isinstance(statement, ast.Import):
                found.append((self._find(alias.name, file, 0), None))
            elif submodule := self._find(f"{statement.module or ''}.{alias.name}", file, statement.level):
                found.append((submodule, None))
            else:
                module = self._find(statement.module or "", file, statement.level)
                found.append((module, wanted if alias.name == "*" else alias.name))
        return [(path, name) for path, name in found if path]

    def _find(self, module: str, importer: Path, level: int) -> Path | None:
        roots = [importer.parents[level - 1]] if level else [importer.parent, *map(Path, sys.path), *self._folders]
        for root in roots:
            stem = root.absolute().joinpath(*module.split("."))
            for file in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
                if is_own(file, *self._folders) and file.is_file():
                    return file
        return None

    def _named_files(self, file: Path, statements: Collection[ast.stmt]) -> Iterator[Path]:
        nodes = [node for statement in statements for node in ast.walk(statement)]
        # A benchmark's rows are compared one by one.
        datasets = {each for node in nodes if _is_data_argument(node) for each in ast.walk(node)}
        texts = {node.value for node in nodes if isinstance(node, ast.Constant) and node not in datasets}
        texts -= _written_names(nodes)
        names = sorted(text for text in texts if isinstance(text, str) and len(text) < 200 and text.isprintable())
        starts = {file.parent, self._folders[0]}
        starts |= {
            start / name for start in starts for name in names if name.isidentifier() and (start / name).is_dir()
        }
        for name in names:
            paths = (start / name for start in starts if name.endswith(_DATA_SUFFIXES))
            yield from (path for path in paths if path.is_file())


def data_digest(path: Path) -> str:
    return file_digest(path)[:12]


def without_outputs(files: dict[str, str], root: Path) -> dict[str, str]:
    """At a run's end. A data file that changed meanwhile, such as a log, is something that the code writes."""
    data = {name: root / name for name in files if name.endswith(_DATA_SUFFIXES)}
    written = {name for name, path in data.items() if path.is_file() and data_digest(path) != files[name]}
    return {name: value for name, value in files.items() if name not in written}


def _is_data_argument(node: ast.AST) -> bool:
    return isinstance(node, ast.keyword) and node.arg == "data"


def _written_names(nodes: Collection[ast.AST]) -> set[object]:
    """The strings that name a log or another output, as they stand in the call or by way of a variable."""
    targets = [target for node in nodes if isinstance(node, ast.Call) and (target := _written_by(node))]
    variables = {name for target in targets for name in _names_in(target)}
    targets += [node.value for node in nodes if isinstance(node, ast.Assign) and variables & _names_in(node.targets[0])]
    return {node.value for target in targets for node in ast.walk(target) if isinstance(node, ast.Constant)}


def _written_by(call: ast.Call) -> ast.expr | None:
    name = ast.unparse(call.func).rpartition(".")[2]
    arguments = [*call.args, *(each.value for each in call.keywords)]
    modes = (each.value for each in arguments if isinstance(each, ast.Constant) and isinstance(each.value, str))
    if name in ("write_text", "write_bytes"):
        return call.func
    if name == "open" and any(re.fullmatch(r"[awx][bt+]*", mode) for mode in modes):
        return call
    return call if name in ("basicConfig", "FileHandler") else None


def _imports_within(statement: ast.stmt) -> Iterator[ast.Import | ast.ImportFrom]:
    return (node for node in ast.walk(statement) if isinstance(node, ast.Import | ast.ImportFrom))


@functools.cache
def _outline(file: Path) -> list[tuple[ast.stmt, set[str], set[str]]]:
    """Each top-level statement, with the names that it may define or change, and those that it uses."""
    outline = []
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        for statement in ast.parse(file.read_bytes()).body:
            if isinstance(statement, _Definition):
                _drop_prompt(statement)
            used = _names_in(statement)
            if isinstance(statement, _Definition):
                # A decorator may enter a function in a table. Those of pytest and ours are in no file of the project.
                shaped = {statement.name, *(name for each in statement.decorator_list for name in _names_in(each))}
                shaped -= {"pytest", "fixture", "benchmark", "batched", "functools", "dataclass", "dataclasses"}
            else:
                shaped = used | {node.name for node in ast.walk(statement) if isinstance(node, _Definition)}
                shaped |= {(each.asname or each.name) for node in _imports_within(statement) for each in node.names}
            outline.append((statement, shaped, used))
    return outline


def _drop_prompt(definition: _Definition) -> None:
    """A declared prompt is compared on its own, and decides no score."""
    for decorator in definition.decorator_list:
        if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).endswith("benchmark"):
            decorator.keywords = [each for each in decorator.keywords if each.arg != "prompt"]


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
