"""What tells one scorer, agent or answer file from another of the same name."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.hashing import digest, file_digest
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.case import is_ours, needed_by

from .sources import Sources

_MODELS = ("model", "judge", "stt")


def scoring_files(item: pytest.Function, benchmark: Benchmark, *, is_bundled: bool) -> dict[str, str]:
    """Of the body, and of its fixtures other than those that answer."""
    if is_bundled:
        # A shipped suite's own code goes by the version of the package.
        sources = Sources(item.config.rootpath)
    else:
        sources = Sources(item.config.rootpath, benchmark.folder)
        sources.add_function(inspect.unwrap(benchmark.body))
    for name in private.requested_fixtures(item):
        _add_fixture(sources, item, name, ignored=_MODELS)
    return sources.code_digests() | sources.data_digests()


class Code(NamedTuple):
    digest: str | None
    # Digests of the data files that it names, by path.
    files: dict[str, str]


def code_of(
    item: pytest.Function,
    fixtures: Iterable[str],
    specs: Sequence[Spec | None],
    revision_of: Callable[[Spec], str | None],
) -> Code:
    """Of the user's fixtures of these names and of the `py:` functions among these specs, once they are imported."""
    root = item.config.rootpath
    gathered = [Sources(root)]
    for name in fixtures:
        _add_fixture(gathered[0], item, name, ignored=())
        _add_parameters(gathered[0], item, name)
    for spec in specs:
        if spec is None or spec.kind != "agent":
            continue
        module, _, name = spec.target.rpartition(":")
        if file := getattr(sys.modules.get(module), "__file__", None):
            gathered.append(Sources(root, Path(file).parents[module.count(".")]))
            gathered[-1].add(Path(file), name.partition(".")[0])
    digests = sorted(each for sources in gathered for each in sources.code_digests().values())
    digests += filter(None, (revision_of(spec) for spec in specs if spec))
    files = {path: each for sources in gathered for path, each in sources.data_digests().items()}
    return Code(digest(digests)[:12] if digests else None, files)


def answers_digest(spec: Spec | None, folder: Path) -> str | None:
    if spec is None or spec.kind != "file":
        return None
    path = folder / Path(spec.target).expanduser()
    if not path.exists():
        path = folder / Path(spec.target.rpartition("#")[0]).expanduser()
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    return digest([file_digest(file) for file in files if file.is_file()])[:12]


def _add_parameters(sources: Sources, item: pytest.Function, fixture: str) -> None:
    """The user's functions and objects that stand in for the fixture, or that it is given."""
    parameters = item.callspec.params
    for name in needed_by(fixture, private.fixture_definitions(item)).keys() & (parameters.keys() - {"sample"}):
        value: Any = parameters[name]
        while isinstance(value, functools.partial):
            value = value.func
        is_code = inspect.isfunction(value) or inspect.ismethod(value) or inspect.isclass(value)
        sources.add_function(inspect.unwrap(value) if is_code else type(value))


def _add_fixture(sources: Sources, item: pytest.Function, name: str, ignored: Iterable[str]) -> None:
    for definitions in needed_by(name, private.fixture_definitions(item), tuple(ignored)).values():
        for definition in definitions:
            if not is_ours(definition) and not private.is_parameter(definition):
                sources.add_function(inspect.unwrap(definition.func))
