"""A benchmark's markers, and which of its splits and modes `-m` could select."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import Any

import pytest

from pytest_mmeval.data.tags import Tags
from pytest_mmeval.definition import DEFAULT, Benchmark
from pytest_mmeval.plugin import private
from pytest_mmeval.runs.record import tag_values

# Marks that make pytest or a common plugin act. pytest refuses the last three as misspellings.
_ACTING = frozenset(
    [
        "skip",
        "skipif",
        "xfail",
        "parametrize",
        "usefixtures",
        "filterwarnings",
        "tryfirst",
        "trylast",
        "tag",
        "asyncio",
        "anyio",
        "trio",
        "forked",
        "xdist_group",
        "no_cover",
        "flaky",
        "timeout",
        "parameterize",
        "parametrise",
        "parameterise",
    ]
)

_Term = tuple[str, tuple[tuple[str, Any], ...]]


class _Undecided(Exception):
    def __init__(self, term: _Term) -> None:
        self.term = term


def _satisfiable(test: Callable[[dict[_Term, bool]], bool], assumed: dict[_Term, bool] | None = None) -> bool:
    """Whether `test` holds for some truth values of the terms that it finds undecided."""
    assumed = assumed or {}
    try:
        return test(assumed)
    except _Undecided as undecided:
        return any(_satisfiable(test, {**assumed, undecided.term: value}) for value in (True, False))


class Markers:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._expression = config.option.markexpr and private.compile_marker_expression(config.option.markexpr)
        self._ours: set[str] = set()
        # A mark that is registered with arguments belongs to some plugin, which would act on it.
        heads = (line.partition(":")[0].partition("(") for line in config.getini("markers"))
        self._acting = _ACTING | {name.strip() for name, bracket, _ in heads if bracket}
        config.addinivalue_line("markers", "tag(name=value): a benchmark sample's tags")

    def register(self, benchmark: Benchmark) -> None:
        for split, mode in itertools.product(benchmark.splits, benchmark.modes):
            for name in set(self._names(benchmark, split, mode, benchmark.categories)) - self._ours:
                self._ours.add(name)
                self._config.addinivalue_line("markers", f"{name}: selects benchmark samples")

    def marks(self, benchmark: Benchmark, split: str, mode: str, tags: Tags) -> list[pytest.MarkDecorator]:
        names = self._names(benchmark, split, mode, tag_values(tags, "category"))
        return [*map(_mark, names), *_tag_marks(tags)]

    def selectable(self, benchmark: Benchmark, definition: pytest.Function) -> Iterator[tuple[str, str, str]]:
        """Each split and mode to load, with a category that -m could select in it."""
        if not self._expression:
            yield benchmark.splits[0], benchmark.modes[0], ""
            return
        for split, mode in itertools.product(benchmark.splits, benchmark.modes):
            # A split or mode other than the default runs only where its own marker is why it is selected.
            needed = []
            if split != benchmark.splits[0]:
                needed.append(self._split_markers(benchmark, split))
            if mode != benchmark.modes[0]:
                needed.append(self._mode_markers(mode))
            for category in (*benchmark.categories, ""):
                names = set(self._names(benchmark, split, mode, [category]))
                if self._could_select(benchmark, definition, names, needed):
                    yield split, mode, category
                    break

    def _names(self, benchmark: Benchmark, split: str, mode: str, categories: Collection[str]) -> list[str]:
        own = [self._harmless(name) for name in benchmark.categories if name in categories]
        # Those in `markers=` are the author's own choice, and may be meant to act.
        suite = [self._harmless(benchmark.name), *benchmark.media_columns, *benchmark.markers]
        return [*suite, *self._split_markers(benchmark, split), *self._mode_markers(mode), *own]

    def _split_markers(self, benchmark: Benchmark, split: str) -> list[str]:
        return [] if split == DEFAULT else [*map(self._harmless, benchmark.split_names(split))]

    def _mode_markers(self, mode: str) -> list[str]:
        return [] if mode == DEFAULT else [self._harmless(mode)]

    def _harmless(self, name: str) -> str:
        """A marker that only selects: the category `skip` must not skip its samples, so its marker is `is_skip`."""
        name = name.strip().replace(":", "_").replace("(", "_")
        return f"is_{name}" if name in self._acting or name[:1] in ("_", "") else name

    def _could_select(
        self, benchmark: Benchmark, definition: pytest.Function, names: set[str], needed: list[list[str]]
    ) -> bool:
        def holds(present: set[str], assumed: dict[_Term, bool]) -> bool:
            def matches(name: str, /, **arguments: Any) -> bool:
                if not arguments and (name in present or definition.get_closest_marker(name)):
                    return True
                if not self._is_open(name, arguments, benchmark, definition):
                    return False
                if (term := (name, tuple(arguments.items()))) not in assumed:
                    raise _Undecided(term)
                return assumed[term]

            return bool(self._expression and self._expression(matches))

        return _satisfiable(
            lambda assumed: holds(names, assumed) and not any(holds(names - set(each), assumed) for each in needed)
        )

    def _is_open(self, name: str, arguments: dict[str, Any], benchmark: Benchmark, definition: pytest.Function) -> bool:
        """Whether an item might have this marker, though its benchmark does not declare it."""
        if name == "tag":
            return set(arguments) <= set(benchmark.tags)
        if definition.get_closest_marker(name):
            return True
        if name in self._ours:
            return False
        registered = (line.split(":")[0].split("(")[0].strip() for line in self._config.getini("markers"))
        hooks = (definition.ihook.pytest_collection_modifyitems, definition.ihook.pytest_itemcollected)
        by_conftest = any(each.plugin_name.endswith("conftest.py") for hook in hooks for each in hook.get_hookimpls())
        return name in registered or by_conftest


@functools.cache
def _mark(name: str) -> pytest.MarkDecorator:
    mark: pytest.MarkDecorator = getattr(pytest.mark, name)
    return mark


def _tag_marks(tags: Tags) -> Iterator[pytest.MarkDecorator]:
    """One mark for each combination of values, so that `tag(a=…, b=…)` works, with 1990 as well as '1990'."""
    if not tags:
        return
    spellings = [_spellings(tag_values(tags, name)) for name in tags]
    for values in itertools.product(*spellings):
        yield pytest.mark.tag.with_args(**dict(zip(tags, values, strict=True)))


def _spellings(values: list[str]) -> list[str | int]:
    spellings: list[str | int] = []
    for value in values:
        spellings.append(value)
        if value.isdecimal() and len(value) < 18:
            spellings.append(int(value))
    return spellings
