"""Keeps keys and encoded media out of everything that we write."""

import os
import re

# Shorter values are placeholders such as "EMPTY", and hiding them would damage ordinary text.
_SHORTEST_KEY = 8
_KEY_VARIABLE = re.compile(r"(API_KEY|ADMIN_KEY|_TOKEN|_SECRET)$")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}={0,2}")
_keys: set[str] = set()


def hide(key: str) -> None:
    if len(key := key.strip()) >= _SHORTEST_KEY:
        _keys.add(key)


def hide_environment_keys() -> None:
    for name, value in os.environ.items():
        if _KEY_VARIABLE.search(name):
            hide(value)


def without_keys(content: bytes) -> bytes:
    for key in tuple(_keys):
        content = content.replace(key.encode(errors="replace"), b"[key]")
    return content


def redact(text: str) -> str:
    for key in tuple(_keys):
        text = text.replace(key, "[key]")
    return _BASE64.sub("[base64]", text) if len(text) >= 200 else text
