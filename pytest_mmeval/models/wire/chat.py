"""Reads a chat completion, trusting none of its fields to be there."""

from typing import Any

from pytest_mmeval.models.http.faults import Peer, Transient, error_inside
from pytest_mmeval.text import encodable

# Servers that put these on a message with tool calls want them back.
_ECHOED = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")


def read_completion(peer: Peer, body: Any) -> tuple[dict[str, Any], dict[str, int]]:
    """The reply (`text`, `finish`, and the `message` to echo if it calls tools) and the tokens it took."""
    if not isinstance(body, dict) or body.get("error"):
        raise error_inside(peer, body)
    choices = body.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    if not isinstance(choice, dict):
        raise Transient(f"{peer.url} answered with no choices")
    if choice.get("error") or choice.get("finish_reason") in ("error", "abort"):
        raise error_inside(peer, {"error": choice.get("error") or "the reply broke off with an error"})
    message = _object(choice.get("message"))
    text, reason = _text(message), choice.get("finish_reason")
    reply: dict[str, Any] = {"text": encodable(text or ""), "finish": "stop"}
    if message.get("refusal") or reason in ("content_filter", "refusal"):
        reply = {"text": encodable(str(message.get("refusal") or text or "")), "finish": "refused"}
    elif reason in ("length", "max_tokens", "model_length"):
        reply["finish"] = "cut_off"
    elif calls := message.get("tool_calls"):
        if not isinstance(calls, list) or not all(_object(_object(call).get("function")) for call in calls):
            raise Transient(f"{peer.url} answered with a malformed tool call")
        echoed = {name: message[name] for name in _ECHOED if message.get(name)}
        reply["message"] = {"role": "assistant", "content": text, "tool_calls": calls, **echoed}
    elif text is None or (not text.strip() and not reason):
        raise Transient(f"{peer.url} answered with no content and no reason")
    return reply, read_tokens(body)


def read_tokens(body: dict[str, Any]) -> dict[str, int]:
    usage = _object(body.get("usage"))
    details = _object(usage.get("prompt_tokens_details"))
    counts = {
        "input_tokens": usage.get("prompt_tokens", usage.get("input_tokens")),
        "output_tokens": usage.get("completion_tokens", usage.get("output_tokens")),
        "audio_tokens": details.get("audio_tokens") or None,
        "image_tokens": details.get("image_tokens") or None,
    }
    return {name: number for name, number in counts.items() if type(number) is int and number >= 0}


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(message: dict[str, Any]) -> str | None:
    content = message.get("content")
    if isinstance(content, list):
        texts = [part["text"] for part in map(_object, content) if isinstance(part.get("text"), str)]
        return "".join(texts) if texts else None
    spoken = _object(message.get("audio")).get("transcript")
    return next((text for text in (content, spoken) if isinstance(text, str)), None)
