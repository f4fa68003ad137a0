"""Reads the rows of the spoken set and of the text set into one form, and turns their tools into JSON Schema."""

import ast
import contextlib
import json
from typing import Any

CATEGORIES = ["simple", "multiple", "parallel", "parallel_multiple", "irrelevance"]
_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


def prepare(row: dict[str, Any]) -> dict[str, Any]:
    """Each expected call becomes its `name` and the values `allowed` for each parameter."""
    functions = [{**each, "name": _served_name(each["name"])} for each in _objects(row, "function")]
    stated = row.get("category") or str(row.get("id")).rpartition("_")[0]
    if stated == "irrelevance" and not row.get("ground_truth"):
        calls = []
    else:
        calls = [_expected_call(each) for each in _objects(row, "ground_truth")]
    category = stated if row.get("category") or stated in CATEGORIES else _category_of(functions, calls)
    if category not in CATEGORIES:
        raise ValueError(f"the category {category!r} has another rule. This suite scores {', '.join(CATEGORIES)}")
    if (category == "irrelevance") == bool(calls):
        raise ValueError(f"the category is {category}, and {len(calls)} calls are expected")
    return {**row, "category": category, "function": functions, "ground_truth": calls, "question": _question(row)}


def as_tool(function: dict[str, Any]) -> dict[str, Any]:
    described: dict[str, Any] = {key: function[key] for key in ("name", "description") if key in function}
    return {**described, "parameters": _json_schema(function.get("parameters") or {"type": "dict", "properties": {}})}


def json_type(described: dict[str, Any]) -> Any:
    stated = described.get("type")
    return _JSON_TYPES.get(stated, stated) if isinstance(stated, str) else stated


def _json_schema(described: dict[str, Any]) -> dict[str, Any]:
    schema = {**described, "type": json_type(described)} if "type" in described else dict(described)
    if "properties" in schema:
        schema["properties"] = {name: _json_schema(each) for name, each in schema["properties"].items()}
    if isinstance(schema.get("items"), dict):
        schema["items"] = _json_schema(schema["items"])
    return schema


def _served_name(name: str) -> str:
    """Servers refuse a dot."""
    return name.replace(".", "_")


def _expected_call(call: dict[str, Any]) -> dict[str, Any]:
    if len(call) != 1:
        raise ValueError(f"an expected call is written as {{name: {{parameter: [allowed values]}}}}, not {call!r:.80}")
    ((name, allowed),) = call.items()
    return {"name": _served_name(name), "allowed": allowed}


def _category_of(functions: list[Any], calls: list[Any]) -> str:
    """For a row that does not say. The categories differ only in these two numbers."""
    if not calls:
        return "irrelevance"
    if len(calls) == 1:
        return "multiple" if len(functions) > 1 else "simple"
    return "parallel_multiple" if len(functions) > 1 else "parallel"


def _question(row: dict[str, Any]) -> str:
    """From plain text, or from a list of turns that each hold messages."""
    turns = _parsed(row.get("question"))
    if not isinstance(turns, list):
        return str(row.get("question") or "")
    messages = turns[0] if len(turns) == 1 and isinstance(turns[0], list) else turns
    if len(messages) != 1 or not isinstance(messages[0], dict):
        raise ValueError("the question is not one message, and this suite asks only one")
    return str(messages[0]["content"])


def _objects(row: dict[str, Any], column: str) -> list[dict[str, Any]]:
    cell = _without_nulls(_parsed(row.get(column)))
    listed = [cell] if isinstance(cell, dict) else cell
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise ValueError(f"the {column!r} must be a list of objects, and is {row.get(column)!r:.80}")
    return listed


def _parsed(cell: Any) -> Any:
    """The Hub's copy holds lists as JSON, or as Python prints them."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell.strip())
    return cell


def _without_nulls(value: Any) -> Any:
    """Parquet gives each object the keys of all the others, with null as their values."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value
