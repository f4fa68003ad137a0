"""Reads the token counts in a reply."""

from typing import Any


def read_tokens(body: dict[str, Any]) -> dict[str, int]:
    usage = as_object(body.get("usage"))
    details = as_object(usage.get("prompt_tokens_details"))
    counts = {
        "input_tokens": usage.get("prompt_tokens", usage.get("input_tokens")),
        "output_tokens": usage.get("completion_tokens", usage.get("output_tokens")),
        "audio_tokens": details.get("audio_tokens") or None,
        "image_tokens": details.get("image_tokens") or None,
    }
    return {name: number for name, number in counts.items() if type(number) is int and number >= 0}


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
