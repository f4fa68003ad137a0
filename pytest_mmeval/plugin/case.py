"""What the plugin knows about a benchmark's item."""

from typing import Any, NamedTuple

import pytest

from pytest_mmeval.data.sample import Sample, Variant, variant_of
from pytest_mmeval.definition import DEFAULT, Benchmark

from . import private

FIXTURES_MODULE = "pytest_mmeval.plugin.fixtures"


class Override(NamedTuple):
    """A fixture or parameter of the user's that is named `model` or `judge`. It `wraps_ours` if it asks for ours."""

    label: str
    wraps_ours: bool


def is_ours(definition: pytest.FixtureDef[Any]) -> bool:
    return definition.func.__module__ == FIXTURES_MODULE


def find_override(item: pytest.Function, name: str) -> Override | None:
    if name not in item.fixturenames:
        return None
    definitions = private.fixture_definitions(item).get(name, ())
    if not definitions or private.is_parameter(definitions[-1]):
        return Override(f"the {name} parameter", False)
    if is_ours(definitions[-1]):
        return None
    wraps_ours = all(name in each.argnames for each in definitions if not is_ours(each))
    function = definitions[-1].func
    return Override(f"fixture {function.__module__}.{function.__name__}", wraps_ours)


class Case(NamedTuple):
    """A benchmark's item: its sample, and the result that it belongs to."""

    sample: Sample
    # The sample's mode, then the test's other parameters, as in "open beams=4". Each such text is a result of its own.
    mode: str

    @classmethod
    def of(cls, item: pytest.Item) -> "Case | None":
        callspec = getattr(item, "callspec", None)
        sample = callspec.params.get("sample") if callspec else None
        if callspec is None or type(sample) is not Sample:
            return None
        if len(callspec.params) == 1:
            return cls(sample, sample.mode)
        others = [
            f"{name}={value if isinstance(value, str | int | float | None) else _label(item, name, value)}"
            for name, value in callspec.params.items()
            if name != "sample"
        ]
        return cls(sample, " ".join([sample.mode] * (sample.mode != DEFAULT) + others))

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


_SEEN = pytest.StashKey[dict[str, list[object]]]()


def _label(item: pytest.Item, name: str, value: object) -> str:
    """An object's place among its parameter's values, which is the same in every process."""
    seen = item.session.stash.setdefault(_SEEN, {}).setdefault(name, [])
    if not any(each is value for each in seen):
        seen.append(value)
    return str(next(index for index, each in enumerate(seen) if each is value))
