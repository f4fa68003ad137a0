"""`score.tool_calls`: sets the calls that a model made against the expected ones, in whichever order fits best."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_mmeval.answers.json_values import structure_in
from pytest_mmeval.errors import SampleError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.models.reply import ToolCall
from pytest_mmeval.models.tool_calls import calls_in

from .pairing import best_pairs, pair_equals
from .views import Compared

_PLACE = "score.tool_calls cannot use the expected calls"


def expected_calls(cell: Any) -> list[ToolCall]:
    """An empty cell is not taken for "no call", since it may just be missing."""
    __tracebackhide__ = True
    try:
        written = cell if isinstance(cell, ToolCall) else structure_in(cell)
    except ValueError as problem:
        raise SampleError(f"{_PLACE}: the value {problem}. Where no call is expected, write [].") from None
    calls = list(calls_in([written] if isinstance(written, ToolCall) else written, (), _PLACE))
    for call in calls:
        if not isinstance(call.arguments, dict):
            raise SampleError(f"{_PLACE}: the arguments of {call.name} are no JSON object, but {call.arguments!r:.80}")
    return calls


def as_written(calls: Sequence[ToolCall]) -> list[dict[str, Any]]:
    return [{"name": call.name, "arguments": call.arguments} for call in calls]


def compare_calls(made: Sequence[ToolCall], expected: Sequence[ToolCall]) -> list[Compared]:
    """A row for each call and each argument. The calls are the expected ones if every row is right."""
    partners = {theirs: ours for ours, theirs in _pairs(made, expected)}
    rows: list[Compared] = []
    for place, call in enumerate(expected):
        rows += _rows(made[partners[place]] if place in partners else None, call)
    for place in sorted(set(range(len(made))) - set(partners.values())):
        rows += _rows(made[place], None)
    return rows


def _pairs(made: Sequence[ToolCall], expected: Sequence[ToolCall]) -> list[tuple[int, int]]:
    """Only calls of the same tool are paired: equal ones first, and the rest by their equal arguments."""
    ours, theirs = ([(call.name, frozenset(_forms(call).items())) for call in calls] for calls in (made, expected))
    twins = pair_equals(ours, theirs)
    if not (twins.given and twins.expected):
        return twins.pairs
    import numpy

    def weight(row: int, column: int) -> int:
        (name, arguments), (expected_name, expected_arguments) = ours[row], theirs[column]
        return 1 + len(arguments & expected_arguments) if name == expected_name else 0

    weights = numpy.array([[weight(row, column) for column in twins.expected] for row in twins.given])
    return twins.pairs + [(twins.given[row], twins.expected[column]) for row, column in best_pairs(weights)]


def _rows(made: ToolCall | None, expected: ToolCall | None) -> Iterator[Compared]:
    if not (made and expected):
        call = made or expected
        assert call
        arguments = _text(call.arguments)
        yield Compared(call.name, arguments if made else None, arguments if expected else None, False)
    elif not isinstance(made.arguments, dict):
        yield Compared(made.name, f"no JSON object: {made.arguments}", _text(expected.arguments), False)
    else:
        yield Compared(made.name, "called", "called", True)
        ours, theirs = _forms(made), _forms(expected)
        for name in theirs | ours:
            given = _text(made.arguments[name]) if name in ours else None
            wanted = _text(expected.arguments[name]) if name in theirs else None
            yield Compared(f"{made.name}.{name}", given, wanted, ours.get(name) == theirs.get(name))


def _forms(call: ToolCall) -> dict[str | None, str]:
    """Each argument in one spelling. Arguments that are no object have no name, and so equal no expected ones."""
    if not isinstance(call.arguments, dict):
        return {None: ""}
    return {name: json.dumps(value, sort_keys=True) for name, value in _plain(call.arguments).items()}


def _plain(value: Any) -> Any:
    """Strict models write null for an argument that they leave out, and so does Parquet. JSON's 2.0 is its 2."""
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _text(value: Any) -> str:
    return json.dumps(json.loads(dumps(value)), ensure_ascii=False)
