"""The Responses API, without state on the server: each request carries the whole conversation."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.messages import Message, Question, ToolRequest
from pytest_mmeval.models.providers import Provider
from pytest_mmeval.models.tools import Tool

from .protocol import EncodedMedia, Turn, WireProtocol, blobs_of, by_identity
from .responses_output import read_response
from .responses_stream import ResponsesStream
from .usage import as_object, read_tokens

_SHARES_HISTORY = "every sample would see that history"
_REFUSED_PARAMS = {
    "input": "the benchmark writes it",
    "background": "the reply would come later, by another route",
    "conversation": _SHARES_HISTORY,
    "previous_response_id": _SHARES_HISTORY,
}


class Responses(WireProtocol):
    form_name = "responses"
    may_drop_media = True
    can_stream = True

    def __init__(self, remote: RemoteServer, provider: Provider, params: Mapping[str, Any]) -> None:
        super().__init__(remote, provider, params)
        for name, why in _REFUSED_PARAMS.items():
            if params.get(name) or (name == "input" and name in params):
                raise SetupError(f"{remote.params_option} cannot set {name!r}: {why}")
        fields = {"store": False, "include": ["reasoning.encrypted_content"], **_respelled(self._params)}
        self._params = {name: value for name, value in fields.items() if value is not None}

    def identity(self, question: Question) -> list[Any]:
        return [self._remote.url, "responses", self._fields(question, by_identity)]

    def request(self, question: Question, encoded: EncodedMedia) -> Request:
        fields = self._fields(question, lambda message: self._content(message, encoded, "input_text"))
        return Request("/responses", fields, blobs_of(question, encoded))

    def streamed(self, request: Request) -> tuple[Request, ResponsesStream]:
        return request._replace(fields={**request.fields, "stream": True}), ResponsesStream(self._remote)

    def read(self, body: Any) -> tuple[dict[str, Any], Tokens]:
        return read_response(self._remote, body, self._params.get("max_output_tokens")), read_tokens(body)

    def turn(self, kept: Any) -> Turn:
        text, finish, items = kept["text"], kept["finish"], kept.get("items", ())
        requests = [
            ToolRequest(item.get("call_id"), item.get("name"), item.get("arguments"), item)
            for item in items
            if item["type"] == "function_call"
        ]
        message = Message("assistant", [text], requests, native={"items": items}) if items else None
        if requests:
            return Turn(text, finish, message, kept.get("unknown_reason"))
        return Turn(text, finish, unknown_reason=kept.get("unknown_reason"), answer_message=message)

    def _fields(self, question: Question, user_content: Callable[[Message], Any]) -> dict[str, Any]:
        items = [item for message in question.messages for item in _items(message, user_content)]
        tools = {"tools": [_tool(tool) for tool in question.tools]} if question.tools else {}
        fields = {"model": self._remote.model, "input": items, **tools, **self._params}
        if schema := self._json_schema(question):
            fields["text"] = {"format": {"type": "json_schema", **schema}, **as_object(fields.get("text"))}
        return fields


def _respelled(params: Mapping[str, Any]) -> dict[str, Any]:
    """Chat's names for the token limit, the effort and the format work here too, so only `--api` need change."""
    fields = dict(params)
    for name in ("max_completion_tokens", "max_tokens"):
        if name in fields:
            fields.setdefault("max_output_tokens", fields.pop(name))
    if (effort := fields.pop("reasoning_effort", None)) is not None:
        fields["reasoning"] = {"effort": effort, **as_object(fields.get("reasoning"))}
    if format := dict(as_object(fields.pop("response_format", None))):
        format |= as_object(format.pop("json_schema", None))
        fields["text"] = {"format": format, **as_object(fields.get("text"))}
    return fields


def _tool(tool: Tool) -> dict[str, Any]:
    # Left out, `strict` is on, and then the model must fill in even the parameters that have defaults.
    return {"type": "function", **tool.definition, "strict": tool.definition.get("strict", False)}


def _items(message: Message, user_content: Callable[[Message], Any]) -> Iterator[dict[str, Any]]:
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.request_id, "output": message.text}
    elif message.native:
        requests = iter(message.tool_requests)
        for item in message.native["items"]:
            yield _function_call(next(requests)) if item["type"] == "function_call" else item
    else:
        content = user_content(message) if message.role == "user" else message.text
        yield {"type": "message", "role": message.role, "content": content}


def _function_call(request: ToolRequest) -> dict[str, Any]:
    return {**request.native, "call_id": request.id, "arguments": request.arguments_to_send_back}
