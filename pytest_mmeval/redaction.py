"""Keeps keys and encoded media out of everything that we write.

Keys are hidden in values, never in encoded JSON, where a key that is also a word would damage a field's name.
"""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from typing import Any

# Shorter values are placeholders such as "EMPTY", and hiding them would damage ordinary text.
_SHORTEST_KEY = 8
# A key this long is no word, so a part of it, or a name that holds it, is worth hiding too.
_LONG_KEY, _FRAGMENT = 16, 8
_DEEPEST = 100
_KEY_VARIABLE = re.compile(r"(API_KEY|ADMIN_KEY|_TOKEN|_SECRET)$")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}={0,2}")
_SEAL = re.compile(r"\[key:[0-9a-f]{8}\]")
HIDDEN = "[key]"
# The longest first, since one key may hold another.
_keys: list[str] = []


def hide(key: str) -> None:
    if len(key := key.strip()) >= _SHORTEST_KEY and key not in _keys:
        _keys[:] = sorted([*_keys, key], key=len, reverse=True)


def hide_environment_keys() -> None:
    for name, value in os.environ.items():
        if _KEY_VARIABLE.search(name):
            hide(value)


def without_keys(value: Any) -> Any:
    """A text, or a copy of lists and dictionaries, with `[key]` for each key."""
    return _in_values(value, lambda text: _replaced(text, lambda _: HIDDEN))


def without_secrets(value: Any) -> Any:
    """For what the user gave as options: model specs, URLs, parameters and settings. Needs no knowledge of the keys."""
    return without_keys(value)


def redact(text: str) -> str:
    """For messages and tracebacks, in which someone else may already have cut a key short."""
    text = without_keys(text)
    for key in _keys:
        if len(key) >= _LONG_KEY:
            text = _without_fragments(text, key)
    return _BASE64.sub("[base64]", text) if len(text) >= 200 else text


def seal(value: Any) -> Any:
    """Like `without_keys`, but `unseal` can undo it in a process that has the same keys."""
    return _in_values(value, lambda text: _replaced(text, _seal_of))


def unseal(value: Any) -> Any:
    """Raises KeyError if this process lacks one of the keys."""
    known = {_seal_of(key): key for key in _keys}
    return _in_values(value, lambda text: _SEAL.sub(lambda found: known[found[0]], text))


@functools.cache
def _seal_of(key: str) -> str:
    # Slow and short on purpose: it tells our own keys apart, and is of little use for guessing one.
    return f"[key:{hashlib.pbkdf2_hmac('sha256', key.encode(errors='replace'), b'mmeval', 20_000, 4).hex()}]"


def _replaced(text: str, replacement: Callable[[str], str]) -> str:
    for key in _keys:
        if key in text:
            text = text.replace(key, replacement(key))
    return text


def _in_values(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    if isinstance(value, str):
        return change(value)
    if depth > _DEEPEST:
        raise ValueError(f"it is nested deeper than {_DEEPEST} levels")
    if isinstance(value, list | tuple):
        return [_in_values(each, change, depth + 1) for each in value]
    if isinstance(value, dict):
        return {
            change(name) if _may_be_secret(name) else name: _in_values(each, change, depth + 1)
            for name, each in value.items()
        }
    return value


def _may_be_secret(name: Any) -> bool:
    is_long = isinstance(name, str) and len(name) >= len("[key:12345678]")
    return is_long and ("[key:" in name or any(key in name for key in _keys if len(key) >= _LONG_KEY))


def _without_fragments(text: str, key: str) -> str:
    for start in range(len(key) - _FRAGMENT + 1):
        if key[start : start + _FRAGMENT] in text:
            for end in range(len(key), start + _FRAGMENT - 1, -1):
                text = text.replace(key[start:end], HIDDEN)
    return text
