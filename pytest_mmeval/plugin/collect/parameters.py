"""Names the values of a benchmark's other parameters, in a way that does not depend on what is selected."""

import enum
import functools
import inspect
import re
from collections import Counter
from collections.abc import Generator, Iterable, Mapping
from pathlib import Path
from typing import Any

import pytest

from pytest_mmeval.definition import Benchmark, benchmark_of
from pytest_mmeval.hashing import digest
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.case import Label
from pytest_mmeval.redaction import hide_secrets_in, without_secrets

_DEEPEST = 4


class ParameterLabels:
    """pytest has all of a function's parameters only between generating its tests and selecting among them."""

    def __init__(self) -> None:
        self._labels: dict[tuple[Benchmark, str, int], Label] = {}

    def of(self, benchmark: Benchmark, params: Mapping[str, Any]) -> dict[str, Label]:
        return {name: self._labels[benchmark, name, id(value)] for name, value in params.items() if name != "sample"}

    @pytest.hookimpl(wrapper=True)
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> Generator[None]:
        yield
        benchmark = benchmark_of(metafunc.function)
        calls = private.planned_calls(metafunc) if benchmark else []
        if benchmark is None or not calls or len(calls[0][0]) == 1:
            return
        steps = _step_of_each_name(list(calls[0][0]), metafunc.definition)
        # Learn the secrets of all values before naming any, since one parameter's id may hold another's secret.
        given = {(name, id(value)): value for params, _ in calls for name, value in params.items() if name != "sample"}
        for (name, _), value in given.items():
            hide_secrets_in({name: value})
            # An object's fields may hold secrets too, and a traceback would show them.
            hide_secrets_in(getattr(value, "__dict__", None))
        positions: Counter[str] = Counter()
        safe_texts, safe_ids = _SafeNames(), _SafeNames()
        for index, (params, ids) in enumerate(calls):
            # With `pytest.HIDDEN_PARAM` an id lacks a part, and we cannot tell which part belongs to which parameter.
            in_step = len(ids) == len(set(steps.values()))
            for name, value in params.items():
                if name != "sample" and (key := (benchmark, name, id(value))) not in self._labels:
                    label = _label(name, value, ids[steps[name]] if in_step else None, positions[name])
                    self._labels[key] = label._replace(text=safe_texts.of(name, label.text, {name: value}))
                    positions[name] += 1
            # An item's id goes to JUnit, the records and pytest's cache, so it must hold no secret.
            renamed = list(ids)
            for step, part in enumerate(ids):
                named = {name: params[name] for name in params if steps[name] == step or not in_step}
                if list(named) != ["sample"]:
                    renamed[step] = safe_ids.of(str(step), part, named)
            if renamed != list(ids):
                private.rename_planned_call(metafunc, index, renamed)


class _SafeNames:
    """Names without secrets. Two that differ only in a secret are numbered, so that they still differ."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, str], str] = {}
        self._uses: Counter[tuple[str, str]] = Counter()

    def of(self, group: str, text: str, params: Mapping[str, Any]) -> str:
        """`text` names these parameters' values, among the others of its `group`."""
        if (group, text) not in self._names:
            safe = _without_secrets_of(params, text)
            if safe != text:
                self._uses[group, safe] += 1
                if (uses := self._uses[group, safe]) > 1:
                    safe += f"#{uses}"
            self._names[group, text] = safe
        return self._names[group, text]


def _without_secrets_of(params: Mapping[str, Any], text: str) -> str:
    for name, value in params.items():
        if isinstance(value, str | int) and (safe := without_secrets({name: value})[name]) != value:
            # pytest escapes what is not ASCII in an id.
            for spelling in (str(value), str(value).encode("unicode_escape").decode()):
                text = text.replace(spelling, safe)
    # With `ids=str`, the text is that of a whole dictionary.
    return str(without_secrets(text))


def _step_of_each_name(names: list[str], definition: pytest.Function) -> dict[str, int]:
    """An item's id has a part for each time that it was parametrized, and one mark may give several names."""
    leaders = {}
    for mark in definition.iter_markers("parametrize"):
        given = mark.args[0] if mark.args else mark.kwargs["argnames"]
        if isinstance(given, str):
            given = given.split(",")
        together = [name.strip() for name in given]
        leaders.update(dict.fromkeys(together, together[0]))
    order = list(dict.fromkeys(leaders.get(name, name) for name in names))
    return {name: order.index(leaders.get(name, name)) for name in names}


def _label(name: str, value: object, id: str | None, position: int) -> Label:
    if isinstance(value, str | int | float | None):
        return Label(f"{value}", False, repr(value), position)
    # pytest's own id for an object is the parameter's name and a number.
    is_named = id is not None and not re.search(rf"(^|-)({re.escape(name)}\d|<lambda>)", id)
    text = id if id and is_named else str(position)
    return Label(text, True, f"{text} {digest(_content(value))[:12]}", position)


def _content(value: Any, depth: int = 0) -> Any:
    """What tells one object from another, and is the same in every process.

    Released journals hold its digest, so it must not change. It is no test of whether code was edited.
    """
    if isinstance(value, str | bytes | int | float | Path | enum.Enum | None):
        return repr(value)
    if depth == _DEEPEST:
        return type(value).__name__
    parts: Iterable[Any]
    if isinstance(value, Mapping):
        parts = value.items()
    elif isinstance(value, list | tuple):
        parts = value
    elif isinstance(value, functools.partial):
        parts = value.func, value.args, value.keywords
    elif inspect.isfunction(value):
        captured = inspect.getclosurevars(value).nonlocals
        parts = value.__qualname__, value.__code__.co_consts, value.__code__.co_names, value.__defaults__, captured
    elif inspect.ismethod(value):
        parts = value.__name__, value.__self__
    elif isinstance(value, set | frozenset):
        parts = sorted(map(repr, value))
    elif inspect.isclass(value):
        parts = (value.__qualname__,)
    else:
        parts = _state(value)
    return [type(value).__name__, *(_content(part, depth + 1) for part in parts)]


def _state(value: object) -> list[Any]:
    """An object's attributes, or failing those its text, without the address that would differ in the next run."""
    slots = [
        name for kind in type(value).__mro__ for name in vars(kind) if inspect.ismemberdescriptor(vars(kind)[name])
    ]
    found = [*getattr(value, "__dict__", {}).items(), *((name, getattr(value, name, None)) for name in slots)]
    return found or [re.sub(r" at 0x\w+", "", repr(value))]
