"""Reads a reply of the Responses API, and sorts its status by whose fault it is. No field is trusted to be there."""

import json
import re
from typing import Any

from pytest_mmeval.answers.wrappers import without_thinking
from pytest_mmeval.models.calls.faults import ModelFault, Transient
from pytest_mmeval.models.http.complaints import classify, error_inside
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.text import encodable, one_line

from .endings import BROKEN, meaning_of
from .usage import as_object, has_thought, read_tokens, was_billed

Item = dict[str, Any]

_UNFINISHED = ("queued", "in_progress")
# A failed response comes with HTTP status 200. These map its code to the status that it would otherwise have had.
_STATUSES = (("rate_limit_exceeded", 429), ("data_residency_mismatch", 403), (r"invalid_prompt|.*image.*", 400))
_REFUSALS = ("bio_policy", "misalignment_policy_violation", "image_content_policy_violation")


def read_response(remote: RemoteServer, body: Any, token_limit: Any) -> dict[str, Any]:
    """`text` and `finish`, any `unknown_reason`, and the `items` to send back if the text is not all of them."""
    if not isinstance(body, dict) or body.get("error"):
        fault = failure_in(remote, body)
        # Returned and not raised, since the tokens that it took are billed.
        if isinstance(fault, ModelFault) and isinstance(body, dict):
            return {"text": str(fault), "finish": fault.finish}
        raise fault
    status = str(body.get("status") or "").lower()
    finish, unknown_reason = _ending(remote, status, body)
    output = body.get("output")
    if not isinstance(output, list):
        if not (status and was_billed(body)):
            raise Transient(f"{remote.url} answered with no output")
        output = []
    items = [item for item in map(as_object, output) if isinstance(item.get("type"), str)]
    # Some servers, such as `transformers serve`, call a reply completed that ran into the limit.
    if finish == "stop" and token_limit and token_limit == read_tokens(body).get("output_tokens"):
        finish = "cut_off"
    kept = _read_items(remote, items, finish, status, body)
    unknown = {"unknown_reason": one_line(unknown_reason, 60)} if unknown_reason else {}
    return {**kept, "text": encodable(kept["text"]), **unknown}


def failure_in(remote: RemoteServer, body: Any) -> Exception:
    """The exception for a failed response, or for a stream's error event."""
    error = as_object(body).get("error")
    if not error:
        return error_inside(remote, body)
    code = str(as_object(error).get("code"))
    if code in _REFUSALS:
        return ModelFault(f"{remote.url} refused ({code}): {one_line(str(error.get('message')), 300)}", "refused")
    status = next((status for codes, status in _STATUSES if re.fullmatch(codes, code)), None)
    # The rest of the body repeats the request, whose words must not decide whose fault it is.
    return (
        classify(remote, status, json.dumps({"error": error}), {}) if status else error_inside(remote, {"error": error})
    )


def says_something(item: Item) -> bool:
    if item.get("type") == "message":
        texts = (_joined([item], "content", field) or "" for field in ("text", "refusal"))
        return item.get("phase") != "commentary" and any(without_thinking(text).strip() for text in texts)
    return item.get("type") == "function_call" and bool(item.get("name"))


def _ending(remote: RemoteServer, status: str, body: dict[str, Any]) -> tuple[str, str | None]:
    """The reply's `finish`, and the server's reason if we do not know it."""
    if status == "incomplete":
        reason = str(as_object(body.get("incomplete_details")).get("reason") or "")
        finish = "cut_off" if reason == "max_messages" else meaning_of(reason)
        if finish is None and was_billed(body):
            return "cut_off", reason
        # It is known not to be whole, and nothing says that the model is to blame.
        if finish in (None, "stop", BROKEN):
            raise Transient(f"{remote.url} left its reply incomplete ({one_line(reason, 60) or 'no reason given'})")
        return str(finish), None
    if status in ("failed", *_UNFINISHED) or meaning_of(status) == BROKEN:
        raise Transient(f"{remote.url} broke off its reply (status {status!r})")
    finish = meaning_of(status)
    return (finish, None) if finish else ("stop", status)


def _read_items(
    remote: RemoteServer, items: list[Item], finish: str, status: str, body: dict[str, Any]
) -> dict[str, Any]:
    messages = [item for item in items if item["type"] == "message"]
    calls = [item for item in items if item["type"] == "function_call"]
    reasoning = [item for item in items if item["type"] == "reasoning"]
    # Commentary is what a model says on its way to the answer.
    answers = messages if calls else [item for item in messages if item.get("phase") != "commentary"]
    text = _joined(answers, "content", "text")
    if (refusal := _joined(messages, "content", "refusal")) is not None:
        return {"text": refusal, "finish": "refused"}
    if finish != "stop":
        return {"text": text or "", "finish": finish}
    if any(item.get("status") in ("incomplete", *_UNFINISHED) for item in (*messages, *calls)):
        raise Transient(f"{remote.url} broke off its reply (a part of it is unfinished)")
    # A reply that was finished and billed is the model's own. A retry would give it a second chance.
    is_models_own = bool(status) and was_billed(body)
    if not all(call.get("name") for call in calls):
        if is_models_own:
            return {"text": "It made a malformed tool call.", "finish": "bad_tool_call"}
        raise Transient(f"{remote.url} answered with a malformed tool call")
    if calls or (text and text.strip()):
        is_plain = not calls and not any(map(_can_go_back, reasoning)) and not any(m.get("phase") for m in messages)
        if is_plain:
            return {"text": text or "", "finish": "stop"}
        return {"text": text or "", "finish": "stop", "items": _to_send_back(items)}
    if status and (reasoning or has_thought(body) or len(answers) < len(messages)):
        thinking = _joined([*reasoning, *messages], "content", "text") or _joined(reasoning, "summary", "text")
        return {"text": thinking or "", "finish": "only_reasoning"}
    if not is_models_own and (text is None or status != "completed"):
        raise Transient(f"{remote.url} answered with no content (status {one_line(status, 60) or 'missing'})")
    return {"text": text or "", "finish": "stop"}


def _joined(items: list[Item], parts: str, field: str) -> str | None:
    """That field of the items' parts, with a blank line between items. None if no part has it."""
    texts = []
    for item in items:
        listed = item[parts] if isinstance(item.get(parts), list) else ()
        if found := [part[field] for part in map(as_object, listed) if isinstance(part.get(field), str)]:
            texts.append("".join(found))
    return "\n\n".join(filter(None, texts)) if texts else None


def _can_go_back(item: Item) -> bool:
    """Reasoning that is only an id refers to what the server was told not to store."""
    return item["type"] != "reasoning" or bool(item.get("encrypted_content") or item.get("content"))


def _to_send_back(items: list[Item]) -> list[Item]:
    kept = [{name: value for name, value in item.items() if value is not None} for item in items if _can_go_back(item)]
    return kept if len(kept) == len(items) else [_unlinked(item) for item in kept]


def _unlinked(item: Item) -> Item:
    """OpenAI refuses a message or a call that has its id, but not the reasoning that led to it."""
    if item["type"] == "message":
        phase = {"phase": item["phase"]} if "phase" in item else {}
        return {"type": "message", "role": "assistant", "content": _joined([item], "content", "text") or "", **phase}
    return {name: value for name, value in item.items() if name != "id" or item["type"] != "function_call"}
