"""Tells whether the `py:` agents and the tests have code in common.

If they do, they may share a client or a lock, and such an object works on only one event loop.
"""

import ast
import contextlib
import importlib
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

_OURS = __name__.partition(".")[0]
_LIBRARY = sysconfig.get_path("stdlib")
_IMPORTERS = ("import_module", "importorskip", "__import__")


class AgentModules:
    def __init__(self) -> None:
        self._named: set[str] = set()
        self._loaded_for_agents: set[str] = set()

    def load(self, name: str) -> ModuleType:
        before = set(sys.modules)
        module = importlib.import_module(name)
        self._loaded_for_agents |= set(sys.modules) - before
        self._named.add(name)
        return module

    def are_shared(self) -> bool:
        """One answer for all agents, since they may also share objects with each other."""
        reached, pending = set(self._named), list(self._named)
        while pending:
            if (name := pending.pop()) not in self._loaded_for_agents:
                return True
            found = {each for each in _imports_of(name) if _is_projects(each)} - reached
            reached |= found
            pending += found
        others = [name for name in list(sys.modules) if name not in self._loaded_for_agents and _is_projects(name)]
        return any(not reached.isdisjoint(_imports_in_functions(name)) for name in others)


def _is_projects(name: str) -> bool:
    """Whether it is loaded, and is neither Python's, nor an installed package's, nor ours."""
    module = sys.modules.get(name)
    file = inspect.getattr_static(module, "__file__", None)
    if not isinstance(file, str) or file.startswith(_LIBRARY) or name.startswith(_OURS):
        return False
    return {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def _imports_of(name: str) -> Iterator[str]:
    """The names that may be modules, in all of a module's import statements and calls that import."""
    try:
        module = sys.modules[name]
        tree = ast.parse(inspect.getsource(module))
    except (KeyError, OSError, TypeError, SyntaxError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            try:
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), module.__package__)
            except ImportError:
                continue
            yield source
            yield from (f"{source}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call):
            yield from _imported_by(node, module.__package__)


def _imported_by(call: ast.Call, package: str | None) -> Iterator[str]:
    if getattr(call.func, "attr", getattr(call.func, "id", None)) not in _IMPORTERS:
        return
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    names = [each.value for each in arguments if isinstance(each, ast.Constant) and isinstance(each.value, str)]
    for name in names:
        # A relative name starts from the package that the call names, or else from the caller's own.
        with contextlib.suppress(ImportError):
            yield importlib.util.resolve_name(name, next((each for each in names if each != name), package))


def _imports_in_functions(name: str) -> Iterator[str]:
    """Those may not have run yet. Only a file that has one is parsed, as a project may have thousands."""
    try:
        text = Path(str(sys.modules[name].__file__)).read_bytes()
    except (KeyError, OSError):
        return
    statements = (indent + word for indent in ("  ", "\t") for word in ("import ", "from "))
    if any(sign.encode() in text for sign in (*statements, *_IMPORTERS)):
        yield from _imports_of(name)
