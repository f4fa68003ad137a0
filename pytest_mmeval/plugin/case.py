"""What the plugin knows about a benchmark's item."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pytest

from pytest_mmeval.data.sample import Sample, Variant, variant_of
from pytest_mmeval.definition import DEFAULT, Benchmark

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
    # Whether it builds its model from the value of --model.
    reads_option: bool = False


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
    wraps_ours = all(name in each.argnames for each in definitions if not is_ours(each))
    function = definitions[-1].func
    needed = _needed_by(name, private.fixture_definitions(item))
    reads_option = any(_reads_model_option(each.func) for group in needed.values() for each in group)
    return Override(f"fixture {function.__module__}.{function.__name__}", wraps_ours, frozenset(needed), reads_option)


def _needed_by(name: str, definitions: Mapping[str, Definitions]) -> dict[str, Definitions]:
    needed: dict[str, Definitions] = {}
    names = [name]
    while names:
        if (name := names.pop()) not in needed:
            needed[name] = definitions.get(name, ())
            names += [argument for each in needed[name] for argument in each.argnames]
    return needed


def _reads_model_option(function: Callable[..., Any]) -> bool:
    code = getattr(inspect.unwrap(function), "__code__", None)
    mentioned = (*code.co_consts, *code.co_names) if code else ()
    return "mmeval_model" in mentioned or "--mmeval-model" in mentioned


class Label(NamedTuple):
    """The names of one value of a test's parameter."""

    text: str
    # What earlier releases called it: for an object, its position among the values.
    former: str
    # For the journal. Unlike a position, it never passes to another value.
    identity: str


class Case(NamedTuple):
    """A benchmark's item: its sample, and the result that it belongs to."""

    sample: Sample
    # The sample's mode, then the test's other parameters, as in "open beams=4". Each such text is a result of its own.
    mode: str
    former_mode: str
    parameters: Mapping[str, Label]

    @classmethod
    def of(cls, sample: Sample, parameters: Mapping[str, Label]) -> "Case":
        if not parameters:
            return cls(sample, sample.mode, sample.mode, _NO_PARAMETERS)
        own = [sample.mode] * (sample.mode != DEFAULT)
        mode = " ".join(own + [f"{name}={label.text}" for name, label in parameters.items()])
        return cls(
            sample, mode, " ".join(own + [f"{name}={label.former}" for name, label in parameters.items()]), parameters
        )

    def identity_of(self, override: Override) -> str:
        """What tells this item's value of a fixture from that of other items."""
        found = [f"{name}={label.identity}" for name, label in self.parameters.items() if name in override.depends_on]
        return " ".join(found + [*self.identity, self.sample.mode] * ("sample" in override.depends_on))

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
