"""What the plugin knows about a benchmark's item."""

import inspect
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from pytest_mmeval.data.sample import Sample, Variant, variant_of
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.runs.plan import mode_text

from . import private

FIXTURES_MODULE = "pytest_mmeval.plugin.fixtures"

Definitions = Sequence[pytest.FixtureDef[Any]]
_NO_PARAMETERS: Mapping[str, "Label"] = {}


class Override(NamedTuple):
    """A fixture or parameter of the user's that is named `model` or `judge`. It `wraps_ours` if it asks for ours."""

    label: str
    wraps_ours: bool
    # The names of the fixtures and parameters that its value may depend on, its own among them.
    depends_on: frozenset[str]
    # Where a fixture is defined. Two conftest files, or two classes, may each have one of the same label.
    home: str = ""


def is_ours(definition: pytest.FixtureDef[Any]) -> bool:
    return definition.func.__module__ == FIXTURES_MODULE


def find_override(item: pytest.Function, name: str) -> Override | None:
    if name not in item.fixturenames:
        return None
    definitions = private.fixture_definitions(item).get(name, ())
    if not definitions or private.is_parameter(definitions[-1]):
        return Override(f"the {name} parameter", False, frozenset([name]))
    if is_ours(definitions[-1]):
        return None
    everything = private.fixture_definitions(item)
    wraps_ours = all(_asks_for(name, each, everything) for each in definitions if not is_ours(each))
    function = definitions[-1].func
    needed = needed_by(name, everything)
    label, file = f"fixture {function.__module__}.{function.__name__}", Path(inspect.getfile(inspect.unwrap(function)))
    place = file.relative_to(item.config.rootpath).as_posix() if file.is_relative_to(item.config.rootpath) else ""
    return Override(label, wraps_ours, frozenset(needed), f"{place}::{function.__qualname__}")


def takes_stt(item: pytest.Function) -> bool:
    """Whether it uses our `stt` fixture, and not just a fixture of that name."""
    return "stt" in item.fixturenames and ((override := find_override(item, "stt")) is None or override.wraps_ours)


def _asks_for(name: str, definition: pytest.FixtureDef[Any], definitions: Mapping[str, Definitions]) -> bool:
    """Whether the fixture takes `name` as an argument, itself or by way of another fixture."""
    return any(name in needed_by(argument, definitions) for argument in definition.argnames)


def needed_by(
    name: str, definitions: Mapping[str, Definitions], ignored: Container[str] = ()
) -> dict[str, Definitions]:
    """A fixture, and all that it asks for."""
    needed: dict[str, Definitions] = {}
    names = [name]
    while names:
        if (name := names.pop()) not in needed and name not in ignored:
            needed[name] = definitions.get(name, ())
            names += [argument for each in needed[name] for argument in each.argnames]
    return needed


class Label(NamedTuple):
    """The names of one value of a test's parameter."""

    text: str
    is_object: bool
    # For the journal. Unlike a position, it never passes to another value.
    identity: str
    # Among the values as they were declared, whatever the order in which they run.
    position: int


class Case(NamedTuple):
    """A benchmark's item: its sample, and the result that it belongs to."""

    sample: Sample
    # The sample's mode, then the test's other parameters, as in "open beams=4". Each such text is a result of its own.
    mode: str
    parameters: Mapping[str, Label]
    # The name of its model, if that is one of --versus.
    rival: str | None = None

    @classmethod
    def of(cls, sample: Sample, parameters: Mapping[str, Label], rival: str | None = None) -> "Case":
        if not parameters:
            return cls(sample, sample.mode, _NO_PARAMETERS)
        axes = {name: label.text for name, label in parameters.items()}
        return cls(sample, mode_text(sample.mode, axes), parameters, rival)

    def identity_of(self, override: Override) -> str:
        """What tells this item's value of a fixture from that of other items."""
        found = [f"{name}={label.identity}" for name, label in self.parameters.items() if name in override.depends_on]
        own = [*self.identity, self.sample.mode] if "sample" in override.depends_on else [self.benchmark.name]
        return " ".join([override.home, *found, *own])

    @property
    def variant(self) -> Variant:
        return variant_of(self.sample)

    @property
    def benchmark(self) -> Benchmark:
        return self.variant.dataset.benchmark

    @property
    def identity(self) -> tuple[str, str, str]:
        """The sample, whatever its mode and repeat."""
        return self.benchmark.name, self.sample.split, self.sample.id
