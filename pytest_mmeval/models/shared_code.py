"""Tells whether the `py:` agents and the tests have a module of the project in common.

If they do, they may share a client or a lock. Such an object works on only one event loop, so the agents then run on
that of the bodies. That is always safe: at worst a busy body holds an agent up, and its time gets a doubt.

An import inside a function may not have run yet, so this reads the modules' syntax trees. It follows every import
statement, and every call of an importing function with a literal name. It guesses nothing: where it cannot follow,
as with a computed name, a file that it cannot parse or a module that is not loaded yet, the answer is that they share.
An object that is passed around without any import, say through an installed package, is beyond it.
"""

import ast
import importlib
import importlib.util
import inspect
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

_OUR_PACKAGE = __name__.partition(".")[0]
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_IMPORTING_FUNCTIONS = ("import_module", "importorskip", "__import__")


class _CannotFollow(Exception):
    pass


class AgentModules:
    def __init__(self) -> None:
        # The modules that specs name, and all that were first loaded by importing those.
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
        try:
            reached = self._reached_by_agents()
            if not reached <= self._loaded_for_agents:
                return True
            others = [name for name in list(sys.modules) if name not in self._loaded_for_agents]
            return any(_imports_any(name, reached) for name in others if _is_of_project(name))
        except _CannotFollow:
            return True

    def _reached_by_agents(self) -> set[str]:
        """The agents' modules, and those of the project that they import, directly or not."""
        reached, pending = set(self._named), list(self._named)
        while pending:
            name = pending.pop()
            found = {each for each in _imports_of(name, _source_of(name)) if _is_of_project(each)}
            pending += found - reached
            reached |= found
        return reached


def _is_of_project(name: str) -> bool:
    """Whether this is a module, loaded or not, that is neither Python's, nor an installed package's, nor ours."""
    place = _place_of(name)
    if not isinstance(place, str) or place.startswith(_STANDARD_LIBRARY) or name.startswith(_OUR_PACKAGE):
        return False
    return Path(place).is_absolute() and {"site-packages", "dist-packages"}.isdisjoint(Path(place).parts)


def _place_of(name: str) -> object:
    """The path of a module's file. Nothing is imported to find it, and no lazy module is woken."""
    if name in sys.modules:
        return inspect.getattr_static(sys.modules[name], "__file__", None)
    parent = name.rpartition(".")[0]
    if parent and inspect.getattr_static(sys.modules.get(parent), "__path__", None) is None:
        return None
    spec = importlib.util.find_spec(name)
    if spec is None:
        return None
    # A package without an __init__.py has only its folder.
    return spec.origin or next(iter(spec.submodule_search_locations or ()), None)


def _source_of(name: str) -> bytes:
    file = inspect.getattr_static(sys.modules.get(name), "__file__", None)
    if not isinstance(file, str):
        raise _CannotFollow
    try:
        return Path(file).read_bytes()
    except OSError:
        raise _CannotFollow from None


def _imports_any(name: str, modules: set[str]) -> bool:
    source = _source_of(name)
    # A project may have thousands of files. One that holds none of these words cannot import any of the modules.
    words = [*(module.rpartition(".")[2] for module in modules), *_IMPORTING_FUNCTIONS]
    if not any(word.encode() in source for word in words):
        return False
    return not modules.isdisjoint(_imports_of(name, source))


def _imports_of(name: str, source: bytes) -> set[str]:
    """All that a module's source may import, with the packages above. Some may be attributes and no modules."""
    package = sys.modules[name].__package__
    names: list[str] = []
    followed_functions: set[ast.AST] = set()
    try:
        # The walk reaches a call before the function that is called.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                if any(alias.asname and alias.name in _IMPORTING_FUNCTIONS for alias in node.names):
                    raise _CannotFollow
                origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{origin}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Call) and _is_importing_function(node.func):
                names.append(_name_given_to(node))
                followed_functions.add(node.func)
            elif _is_importing_function(node) and node not in followed_functions:
                raise _CannotFollow
    except (SyntaxError, ValueError, ImportError):
        raise _CannotFollow from None
    return {each for name in names for each in _with_packages_above(name)}


def _is_importing_function(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in _IMPORTING_FUNCTIONS
    return isinstance(node, ast.Name) and node.id in _IMPORTING_FUNCTIONS


def _name_given_to(call: ast.Call) -> str:
    """Only a call with one literal, absolute name is followed. A further argument could change what that means."""
    match call:
        case ast.Call(args=[ast.Constant(value=str(name))], keywords=[]) if name and not name.startswith("."):
            return name
    raise _CannotFollow


def _with_packages_above(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]
