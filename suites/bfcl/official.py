"""The authors' rule for a call, with its quirks. docs/suites/bfcl.md states it in words."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pytest_mmeval import ToolCall

from .rows import json_type

# Among a parameter's allowed values, this means that it may be left out.
OMITTED = ""
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}


class Check(NamedTuple):
    """A row for `score.side_by_side`."""

    name: str
    given: str | None
    expected: str | None
    is_right: bool


def check_calls(
    made: Sequence[ToolCall], expected: list[dict[str, Any]], functions: list[dict[str, Any]]
) -> list[Check]:
    """Each expected call in turn takes the first unused call that passes. The reply is right if every check is."""
    schemas = {each["name"]: each.get("parameters", {}) for each in functions}
    unused = dict(enumerate(made))

    def candidates(wanted: dict[str, Any]) -> dict[int, list[Check]]:
        name = wanted["name"]
        # A few of the authors' rows expect a call that no reply can make.
        if name not in schemas or not isinstance(wanted["allowed"], dict):
            return {}
        calls = {at: call for at, call in unused.items() if call.name == name and isinstance(call.arguments, dict)}
        return {at: list(_check_call(call, wanted["allowed"], schemas[name])) for at, call in calls.items()}

    checks: dict[int, list[Check]] = {}
    for number, wanted in enumerate(expected):
        for at, found in candidates(wanted).items():
            if not _mistakes(found):
                checks[number] = found
                del unused[at]
                break
    # The verdict is settled. Each call that found none is shown beside the nearest of those that are left.
    for number, wanted in enumerate(expected):
        if number in checks:
            continue
        checks[number] = [Check(wanted["name"], None, _text(wanted["allowed"]), False)]
        if near := candidates(wanted):
            at = min(near, key=lambda at: _mistakes(near[at]))
            checks[number] = near[at]
            del unused[at]
    extra = [Check(call.name, _text(call.arguments), None, False) for call in unused.values()]
    return [check for number in sorted(checks) for check in checks[number]] + extra


def right_arguments(allowed: dict[str, Any], required: Sequence[str] = ()) -> dict[str, Any]:
    """The first allowed value of each parameter that may not be left out."""
    return {
        name: _right_value(next((each for each in values if each != OMITTED), OMITTED))
        for name, values in allowed.items()
        if name in required or OMITTED not in values
    }


def _right_value(value: Any) -> Any:
    if isinstance(value, dict) and all(isinstance(each, list) for each in value.values()):
        return right_arguments(value)
    return [_right_value(each) for each in value] if isinstance(value, list) else value


def _mistakes(checks: list[Check]) -> int:
    return sum(not check.is_right for check in checks)


def _check_call(call: ToolCall, allowed: dict[str, Any], schema: dict[str, Any]) -> Iterator[Check]:
    described, required = schema.get("properties", {}), schema.get("required", [])
    yield Check(call.name, "called", "called", True)
    for name in dict.fromkeys([*allowed, *required, *call.arguments]):
        label, values = f"{call.name}.{name}", allowed.get(name, [])
        expected = " or ".join("nothing" if each == OMITTED else _text(each) for each in values) or None
        if name in call.arguments:
            value = call.arguments[name]
            is_right = name in described and _is_allowed(value, values, described[name])
            yield Check(label, _text(value), expected, is_right)
        else:
            yield Check(label, None, expected, name not in required and OMITTED in values)


def _is_allowed(value: Any, allowed: list[Any], described: dict[str, Any]) -> bool:
    stated, of_truth = _type_in(described), _type_of_first(allowed)
    given = float if stated is float and type(value) is int else type(value)
    item_type = _type_in(described.get("items")) if stated is list else None
    if given not in (stated, of_truth):
        return False
    if given is list and item_type and not any(_has_item_types(value, item_type, each) for each in allowed):
        return False
    # Where the truth has another type than the schema, it names a variable, which must be written exactly.
    if stated is None or of_truth not in (None, stated):
        return value in allowed
    if stated is dict:
        return any(_fits_object(value, each) for each in allowed)
    if stated is list:
        lists = [list(each) for each in allowed if isinstance(each, list) or each == OMITTED]
        if item_type is dict:
            return any(len(each) == len(value) and all(map(_fits_object, value, each)) for each in lists)
        return _loose_items(value) in map(_loose_items, lists)
    return _loose(value) in _loose_items(allowed)


def _has_item_types(items: list[Any], stated: type, allowed: Any) -> bool:
    return not isinstance(allowed, list) or all(type(item) in (stated, _type_of_first(allowed)) for item in items)


def _fits_object(value: Any, allowed: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(allowed, dict):
        return False
    options = {key: each if isinstance(each, list) else [each] for key, each in allowed.items()}
    has_allowed_values = all(_loose(each) in _loose_items(options.get(key, [])) for key, each in value.items())
    return has_allowed_values and all(key in value or OMITTED in each for key, each in options.items())


def _type_in(described: Any) -> type | None:
    return _TYPES.get(str(json_type(described))) if isinstance(described, dict) else None


def _type_of_first(allowed: list[Any]) -> type | None:
    return next((type(each) for each in allowed if each != OMITTED), None)


def _loose(value: Any) -> Any:
    return re.sub(r"[ ,./\-_*^]", "", value).lower().replace("'", '"') if isinstance(value, str) else value


def _loose_items(values: list[Any]) -> list[Any]:
    return [_loose(each) for each in values]


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
