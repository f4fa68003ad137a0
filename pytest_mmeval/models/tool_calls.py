"""Calls of tools that are not run, as models, agents and answer files write them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_mmeval.answers.json_values import read_json, structure_in
from pytest_mmeval.errors import SampleError
from pytest_mmeval.jsonio import dumps

from .reply import ToolCall
from .tools import Tool

# What a model is told of such a call, if its conversation goes on.
NOT_RUN = "Not run."


def ends_reply(tools: Sequence[Tool], names: Sequence[Any]) -> bool:
    """Whether a turn that calls tools by these names is the reply's last, as there is no result to give back."""
    schemas = [tool.name for tool in tools if tool.function is None]
    return len(schemas) == len(tools) or any(name in schemas for name in names)


def unrun_call(tools: Sequence[Tool], name: Any, arguments: Any) -> ToolCall:
    """Arguments that are no JSON object stay as the model wrote them, and the call is not `ok`."""
    if arguments is None or (isinstance(arguments, str) and not arguments.strip()):
        arguments = {}
    if isinstance(arguments, Mapping):
        # Through JSON, so that a new call is the same as one from the journal.
        arguments = dumps(arguments).decode()
    if isinstance(arguments, str):
        arguments = _object_or_text(arguments)
    is_offered = any(tool.name == name for tool in tools)
    return ToolCall(str(name), arguments, ok=is_offered and isinstance(arguments, dict))


def calls_in(written: Any, tools: Sequence[Tool], place: str) -> tuple[ToolCall, ...]:
    """From a list of calls or its JSON. Each has `name` and `arguments`, by itself or within chat's `function`."""
    try:
        listed = structure_in(written.strip() or "[]") if isinstance(written, str) else written
    except ValueError as problem:
        raise SampleError(f"{place}: the text of the tool calls {problem}") from None
    if isinstance(listed, Mapping):
        listed = [listed]
    if not isinstance(listed, list | tuple | None):
        raise SampleError(f"{place}: the tool calls must be a list, not {listed!r:.80}")
    return tuple(_call_in(each, tools, place) for each in listed or ())


def _call_in(call: Any, tools: Sequence[Tool], place: str) -> ToolCall:
    if isinstance(call, ToolCall):
        if call.result is not None:
            return call
        call = {"name": call.name, "arguments": call.arguments}
    if isinstance(call, Mapping) and isinstance(call.get("function"), Mapping):
        call = call["function"]
    # Without `arguments`, any other key may hold them under another name, and the call would be scored as empty.
    if isinstance(call, Mapping) and "name" in call and ("arguments" in call or len(call) == 1):
        return unrun_call(tools, call["name"], call.get("arguments"))
    raise SampleError(f'{place}: a tool call must be written as {{"name": …, "arguments": {{…}}}}, not {call!r:.80}')


def _object_or_text(arguments: str) -> Any:
    try:
        # The first call refuses a fence or a sentence, which no program could use, and the second what is ambiguous.
        return read_json(arguments) if isinstance(json.loads(arguments), dict) else arguments
    except (ValueError, RecursionError):
        return arguments
