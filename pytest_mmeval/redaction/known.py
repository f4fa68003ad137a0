"""The secrets that this process has met, which are hidden wherever they turn up.

They are never hidden in encoded JSON, where a key that is also a word would damage the name of a field of ours.
"""

import contextlib
import functools
import hashlib
import json
import re
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

from .looks import HIDDEN
from .names import holds_secret
from .pairs import replace_in_plain_text
from .structure import DEEPEST, replace_secrets

# A shorter secret may be an ordinary part of a reply, so it is hidden only in messages.
_SHORTEST_KEY = 8
# A key this long is no word, so a part of it is worth hiding too.
_LONG_KEY, _FRAGMENT = 16, 8
# A key such as `transcript` or `tool_calls` may also be the name of a field of ours.
_LIKE_A_FIELD = re.compile(rf"[a-z_]{{,{_LONG_KEY - 1}}}")
# What people set where a server wants some value. These protect nothing, and are words of ordinary replies.
_PLACEHOLDER = re.compile(
    r"anonymous|anything|change.?me|database|disabled|lm.studio|localhost|minioadmin|no.?key|not.(needed|required|used)|"
    r"password|placeholder|postgres(ql)?|required|whatever",
    re.IGNORECASE,
)
_SCHEME = re.compile(r"^(Bearer|Basic|Token|Key) +", re.IGNORECASE)
# A secret such as hunter2 is in no message by chance.
_UNLIKE_A_WORD = re.compile(r"(?=.*[A-Za-z])(?=.*[^A-Za-z ]).{6,}")
_NAME_BEFORE = re.compile(r"""(?:([\w.-]+)['"]?\s*[=:]\s*|(--[\w.-]+)['",]* +)['"]?$""")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}={0,2}")
_SEAL = re.compile(r"\[key:[0-9a-f]{8}\]")
# These are tuples, replaced as they grow, so that other threads can read them without the lock.
# The keys are sorted from the longest, since one key may hold another.
_keys: tuple[str, ...] = ()
_short_secrets: tuple[str, ...] = ()
_adding = threading.RLock()


def hide(secret: str) -> None:
    global _keys, _short_secrets
    secret = _SCHEME.sub("", secret.strip())
    if not secret or HIDDEN in secret or secret in _keys or secret in _short_secrets:
        return
    with _adding:
        if len(secret) < _SHORTEST_KEY or _PLACEHOLDER.fullmatch(secret):
            _short_secrets = (*_short_secrets, secret)
        else:
            _keys = tuple(sorted({*_keys, *_spellings(secret)}, key=lambda key: (-len(key), key)))


def hide_secrets_in(value: Any) -> None:
    """Remember each secret that `without_secrets` would find by its place."""

    def remember(secret: str) -> str:
        hide(secret)
        hide(unquote(secret))
        return HIDDEN

    # A value that is nested too deeply, or that holds itself, is searched only up to the limit.
    with contextlib.suppress(ValueError):
        replace_secrets(value, remember)


def without_keys(value: Any, *, in_any_name: bool = False) -> Any:
    """A text, or a copy of lists and dictionaries, with `[key]` for each known key. For what models and data say.

    `in_any_name` is for a value whose fields were not named by us, such as a reply's JSON.
    """
    return _in_values(value, lambda text: _replaced(text, _hidden), in_any_name)


def without_secrets(value: Any) -> Any:
    """For what the user gave as options: model specs, URLs, parameters and settings. Needs no knowledge of the keys."""
    return without_keys(replace_secrets(value, _hidden))


def safe_message(text: str) -> str:
    """For messages and tracebacks, which may hold a key that we never met, or one that was cut short."""
    text = replace_in_plain_text(_replaced(text, _hidden), _hidden, is_message=True)
    for key in _keys:
        if len(key) >= _LONG_KEY:
            text = _without_fragments(text, key)
    for secret in _short_secrets:
        if secret in text:
            text = _without_short_secret(text, secret)
    return text


def redact(text: str) -> str:
    """A safe message, and one without encoded media."""
    text = safe_message(text)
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


def _in_values(value: Any, change: Callable[[str], str], in_any_name: bool = False, depth: int = 0) -> Any:
    if isinstance(value, str):
        return change(value)
    if depth > DEEPEST:
        raise ValueError(f"it is nested deeper than {DEEPEST} levels")
    if isinstance(value, list | tuple):
        return [_in_values(each, change, in_any_name, depth + 1) for each in value]
    if isinstance(value, dict):
        changed = {}
        for name, each in value.items():
            shown = change(name) if _may_be_secret(name, in_any_name) else name
            changed[shown] = _in_values(each, change, in_any_name, depth + 1)
        return changed
    return value


def _may_be_secret(name: Any, in_any_name: bool) -> bool:
    if not isinstance(name, str) or len(name) < _SHORTEST_KEY:
        return False
    return in_any_name or "[key:" in name or any(key in name and not _LIKE_A_FIELD.fullmatch(key) for key in _keys)


def _hidden(_: str) -> str:
    return HIDDEN


def _spellings(key: str) -> set[str]:
    """As it is, and as a traceback, JSON and a URL would escape it."""
    return {key, repr(key)[1:-1], json.dumps(key)[1:-1], quote(key, safe="", errors="replace")}


@functools.cache
def _fragments(key: str) -> list[tuple[int, str]]:
    """Each piece of a key, with its place. Pieces that look like words are left out, so that prose is not hidden."""
    pieces = ((start, key[start : start + _FRAGMENT]) for start in range(len(key) - _FRAGMENT + 1))
    return [(start, piece) for start, piece in pieces if not re.fullmatch(r"[A-Z]?[a-z ]+|(.)\1+", piece)]


def _without_fragments(text: str, key: str) -> str:
    for start, fragment in _fragments(key):
        while (found := text.find(fragment)) >= 0:
            before, after = 0, _FRAGMENT
            while before < min(start, found) and text[found - before - 1] == key[start - before - 1]:
                before += 1
            while start + after < len(key) and text.startswith(key[start + after], found + after):
                after += 1
            text = text.replace(text[found - before : found + after], HIDDEN)
    return text


def _without_short_secret(text: str, secret: str) -> str:
    """A secret that could be a word or a number is hidden only after a name such as `password`."""

    def hide_if_secret(found: re.Match[str]) -> str:
        if _UNLIKE_A_WORD.fullmatch(secret):
            return HIDDEN
        named = _NAME_BEFORE.search(text, max(0, found.start() - 60), found.start())
        return HIDDEN if named and holds_secret(named[1] or named[2], secret) else secret

    return re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", hide_if_secret, text)
