"""Functions that a model may call, and tools that are only described."""

import functools
import inspect
import json
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple, get_type_hints

from pytest_mmeval.errors import ToolError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.text import encodable, one_line

from .calls.journal import CallResult
from .calls.sample import noting_failures, sample_calls
from .functions import call
from .reply import ToolCall
from .timing.clock import ToolClock
from .timing.times import DIGITS, Times


class _Parameter(NamedTuple):
    name: str
    hint: Any
    # As JSON, so that it can be hashed. Empty if there is none.
    default: str


class Tool:
    """A function, sync or async, described to the model by its name, docstring and type hints.

    `model.ask(tools=[…])` takes plain functions too; use this class to rename one or to give its `source`.
    Results are journalled and reused like replies, so `source` should name whatever else decides them, such
    as a URL or a file's digest. Without one, a result is reused only for the sample that got it. A `local` tool
    costs nothing and still runs under `--offline`.

    A `ToolError` from the function goes back to the model. Any other exception makes the sample an error.

    In place of the function, a dictionary with `name`, `description` and `parameters` makes a tool that is never run.
    """

    def __init__(
        self,
        function: Callable[..., Any] | Mapping[str, Any],
        *,
        name: str | None = None,
        description: str | None = None,
        source: str = "",
        local: bool = False,
    ) -> None:
        self.source, self.local = source, local
        self.function: Callable[..., Any] | None = None
        self.name: str
        strictness = {}
        if isinstance(function, Mapping):
            fields = _fields_of(function)
            self.name, self.parameters = name or fields["name"], fields["parameters"]
            description = description or fields.get("description")
            if "strict" in fields:
                strictness["strict"] = fields["strict"]
        else:
            self.function = function
            self.name = name or getattr(_unwrapped(function), "__name__", type(function).__name__)
            self._arguments, self.parameters = _arguments_model(_signature(function))
            description = description or inspect.getdoc(_unwrapped(function))
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ValueError(f"servers refuse a tool named {self.name!r}. Rename it with Tool(…, name=…).")
        described = {"description": description} if description else {}
        self.definition = {"name": self.name, **described, "parameters": self.parameters, **strictness}
        self.schema = {"type": "function", "function": self.definition}

    def __repr__(self) -> str:
        return f"Tool({self.name})"

    def _checked(self, arguments: Any) -> dict[str, Any]:
        import pydantic

        if not isinstance(arguments, dict):
            raise ToolError(f"the arguments must be a JSON object, not {one_line(str(arguments), 80)}")
        try:
            checked = self._arguments.model_validate(arguments)
        except pydantic.ValidationError as error:
            problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise ToolError(f"invalid arguments: {'; '.join(problems)}") from None
        # Only what the model gave is passed, since the function's own defaults may not have survived JSON.
        fields = self._arguments.model_fields.items()
        return {field.alias: getattr(checked, name) for name, field in fields if field.alias in arguments}


def _fields_of(schema: Mapping[str, Any]) -> dict[str, Any]:
    """From a tool as chat, Responses, Anthropic or MCP write it."""
    fields = dict(schema["function"] if isinstance(schema.get("function"), Mapping) else schema)
    if not isinstance(fields.get("name"), str):
        raise ValueError(f"a tool needs a `name`, and this one has only: {', '.join(fields)}")
    given = [fields[key] for key in ("parameters", "input_schema", "inputSchema") if fields.get(key)]
    strays = fields.keys() - {"type", "name", "description", "strict", "parameters", "input_schema", "inputSchema"}
    if strays and not given:
        raise ValueError(f"the tool {fields['name']!r} has {min(strays)!r}. Put its JSON Schema under `parameters`.")
    parameters = given[0] if given else {"type": "object", "properties": {}}
    if not isinstance(parameters, Mapping) or parameters.get("type") != "object":
        raise ValueError(f'the `parameters` of the tool {fields["name"]!r} must be a JSON Schema with "type": "object"')
    return {**fields, "parameters": dict(parameters)}


def _signature(function: Callable[..., Any]) -> tuple[_Parameter, ...]:
    """The parameters that a model fills in. One without a type hint is text."""
    bound = function.keywords if isinstance(function, functools.partial) else {}
    namespace = getattr(sys.modules.get(getattr(_unwrapped(function), "__module__", "")), "__dict__", {})
    parameters = {
        name: each
        for name, each in inspect.signature(function).parameters.items()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and name not in bound
    }
    # Only these hints are resolved: the others may name what is imported for type checking alone.
    written = {name: str if each.annotation is each.empty else each.annotation for name, each in parameters.items()}
    hints = get_type_hints(SimpleNamespace(__annotations__=written), namespace, include_extras=True)
    return tuple(
        _Parameter(name, hints[name], "" if each.default is each.empty else dumps(each.default).decode())
        for name, each in parameters.items()
    )


def _unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return _unwrapped(function.func) if isinstance(function, functools.partial) else function


@functools.lru_cache(maxsize=256)
def _arguments_model(signature: tuple[_Parameter, ...]) -> tuple[Any, dict[str, Any]]:
    import pydantic

    # Under aliases, because a parameter may share its name with an attribute of pydantic's.
    fields: dict[str, Any] = {
        f"field_{name}": (hint, pydantic.Field(json.loads(default) if default else ..., alias=name))
        for name, hint, default in signature
    }
    model = pydantic.create_model("arguments", __config__=pydantic.ConfigDict(extra="forbid"), **fields)
    schema = model.model_json_schema()
    for described in (schema, *schema["properties"].values()):
        described.pop("title", None)
    return model, schema


async def use_tool(tools: Sequence[Tool], name: Any, arguments: Any) -> ToolCall:
    """Run one call. The model's own mistakes become the result, so that it can mend them."""
    try:
        arguments = _parsed(arguments)
        tool = next((tool for tool in tools if tool.name == name), None)
        if tool is None:
            raise ToolError(f"there is no tool {name!r}, only: {', '.join(tool.name for tool in tools)}")
        result, ok = await _run(tool, tool._checked(arguments))
    except ToolError as error:
        result, ok = _refusal(error), False
    return sample_calls().log_tool_call(ToolCall(str(name), arguments, result, ok))


def _refusal(error: ToolError) -> str:
    return encodable(f"Error: {error}")


def _parsed(arguments: Any) -> Any:
    try:
        return json.loads(arguments or "{}") if isinstance(arguments, str | None) else arguments
    except (ValueError, RecursionError) as error:
        raise ToolError(f"the arguments are not valid JSON ({error}): {one_line(arguments, 200)}") from None


async def _run(tool: Tool, arguments: dict[str, Any]) -> tuple[str, bool]:
    failures: list[BaseException] = []
    function = tool.function
    assert function

    async def perform() -> CallResult:
        clock = ToolClock(tool.name)
        try:
            with noting_failures(failures):
                returned = await call(functools.partial(function, **arguments), clock)
            reply = [encodable(returned) if isinstance(returned, str) else dumps(returned).decode(), True]
        except ToolError as error:
            reply = [_refusal(error), False]
        return CallResult(reply, {}, Times(round(clock.now(), DIGITS)))

    calls = sample_calls()
    # Without a source, the result is tied to this sample, since a function defined in the body may well read it.
    request = [tool.name, tool.parameters, tool.source or calls.scope, arguments]
    made = await calls.make("tool", request, perform, usable=lambda _: not failures, local=tool.local, is_one_try=True)
    result, ok = made.reply
    return result, ok
