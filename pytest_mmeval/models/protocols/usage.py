"""Reads the token counts in a reply."""

from typing import Any

from pytest_mmeval.models.calls.journal import MOST_TOKENS, Tokens


def read_tokens(body: dict[str, Any]) -> Tokens:
    usage = as_object(body.get("usage"))
    taken = _details(usage, "prompt_tokens_details", "input_tokens_details", "input_token_details")
    given = _details(usage, "completion_tokens_details", "output_tokens_details", "output_token_details")
    media = taken.get("multimodal_tokens", usage.get("multimodal_tokens"))
    input_tokens = _count(usage.get("prompt_tokens", usage.get("input_tokens")))
    output_tokens = _count(usage.get("completion_tokens", usage.get("output_tokens")))
    # Gemini bills thinking as output, but shows it only in the total.
    if input_tokens is not None and (total := _count(usage.get("total_tokens"))) and total > input_tokens:
        output_tokens = max(output_tokens or 0, total - input_tokens)
    seconds = usage.get("seconds")
    optional = {
        "audio_tokens": _count(taken.get("audio_tokens") or as_object(media).get("audio")),
        "image_tokens": _count(taken.get("image_tokens") or as_object(media).get("image")),
        "media_tokens": _count(media),
        "cached_tokens": _count(taken.get("cached_tokens")),
        "cached_audio_tokens": _count(_details(taken, "cached_tokens_details").get("audio_tokens")),
        "output_audio_tokens": _count(given.get("audio_tokens")),
        "audio_seconds": seconds if isinstance(seconds, float) and 0 < seconds < MOST_TOKENS else _count(seconds),
    }
    counts = {"input_tokens": input_tokens, "output_tokens": output_tokens}
    return {name: n for name, n in counts.items() if n is not None} | {name: n for name, n in optional.items() if n}


def was_billed(body: Any) -> bool:
    """Whether the server counted work for this reply. If it also finished it, the reply is the model's."""
    return any(read_tokens(as_object(body)).values())


def has_thought(body: dict[str, Any]) -> bool:
    given = _details(as_object(body.get("usage")), "completion_tokens_details", "output_tokens_details")
    return bool(_count(given.get("reasoning_tokens")))


def _details(usage: dict[str, Any], *names: str) -> dict[str, Any]:
    return next((usage[name] for name in names if isinstance(usage.get(name), dict)), {})


def _count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value <= MOST_TOKENS else None


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
