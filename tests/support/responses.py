"""Replies of the Responses API, each checked against the `openai` SDK's types, and the same check for requests."""

import functools
import json
from collections.abc import Iterator

import pydantic

from .server import Stream


def message(text, *, refusal=False, **fields):
    part = {"type": "refusal", "refusal": text} if refusal else {"type": "output_text", "text": text, "annotations": []}
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part], **fields}


def reasoning(encrypted="gAAAA" * 60, summary="Thinking."):
    parts = [{"type": "summary_text", "text": summary}]
    return {"type": "reasoning", "id": "rs_1", "summary": parts, "encrypted_content": encrypted}


def function_call(name, arguments, call_id="call_1"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name, "arguments": text}


def response(*items, status="completed", reason=None, input_tokens=100, **fields):
    """An item that is text becomes a message."""
    from openai.types.responses import Response

    body = {
        "id": "resp_1",
        "object": "response",
        "created_at": 0,
        "model": "m",
        "status": status,
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "output": [message(item) if isinstance(item, str) else item for item in items],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": input_tokens,
            # These are not OpenAI's, but spare the check for dropped media.
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0, "multimodal_tokens": 50},
            "output_tokens": 5,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": input_tokens + 5,
        },
        **fields,
    }
    Response.model_validate(body)
    return body


def failed(code, text="no"):
    return response(status="failed", error={"code": code, "message": text})


def event(kind, **fields):
    from openai.types.responses import ResponseStreamEvent

    body = {"type": kind if kind == "error" else f"response.{kind}", "sequence_number": 0, **fields}
    _adapter(ResponseStreamEvent).validate_python(body)
    return f"event: {body['type']}\ndata: {json.dumps(body)}\n\n".encode()


def events(body):
    """Those of a response, with a character in each delta."""
    yield event("created", response=body | {"status": "in_progress", "output": [], "usage": None, "error": None})
    for index, item in enumerate(body["output"]):
        empty = {"message": {"content": []}, "reasoning": {"summary": []}, "function_call": {"arguments": ""}}
        yield event("output_item.added", output_index=index, item=item | empty[item["type"]])
        place = {"item_id": item["id"], "output_index": index}
        for each in item.get("arguments", ""):
            yield event("function_call_arguments.delta", delta=each, **place)
        for part in item.get("summary", ()):
            yield event("reasoning_summary_text.delta", delta=part["text"], summary_index=0, **place)
        for part in item.get("content", ()):
            for each in part.get("text") or part.get("refusal", ""):
                yield event(f"{part['type']}.delta", delta=each, content_index=0, logprobs=[], **place)
        yield event("output_item.done", output_index=index, item=item)
    yield event(body["status"], response=body)


def streamed(*items, **fields):
    return Stream(list(events(response(*items, **fields))))


def checked_request(request):
    """Its JSON. The SDK's types drop a field that they do not know, so what they leave must be all of it."""
    from openai.types.responses import response_create_params as params

    kind = (
        params.ResponseCreateParamsStreaming if request.json.get("stream") else params.ResponseCreateParamsNonStreaming
    )
    assert _listed(_adapter(kind).validate_python(request.json)) == request.json
    return request.json


def user_text(request):
    content = next(item["content"] for item in request.json["input"] if item.get("role") == "user")
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)


@functools.cache
def _adapter(kind):
    return pydantic.TypeAdapter(kind)


def _listed(value):
    """pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {name: _listed(each) for name, each in value.items()}
    return [_listed(each) for each in value] if isinstance(value, list | Iterator) else value
