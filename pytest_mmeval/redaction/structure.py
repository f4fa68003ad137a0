"""Finds secrets by where they stand in fields, command lines and texts. It needs no knowledge of them."""

import json
import re
import shlex
from collections.abc import Sequence
from typing import Any

from .looks import Replace, looks_like_key
from .names import holds_secret, is_about_secret, is_telling
from .pairs import replace_in_plain_text

DEEPEST = 100
_FLAG = re.compile(r"--[\w.-]+")
_ASSIGNMENT = re.compile(r"(\s*(?:-o(?=\w))?)([\w.-]+)(\s*=\s*)(.*)", re.DOTALL)
_JSON_OBJECT = re.compile(r'\{\s*"')
_HEADER = re.compile(r"(?i:[a-z]+(-\w+)+|authorization)|Cookie")


def replace_secrets(value: Any, replace: Replace, name: str = "", depth: int = 0) -> Any:
    """A text, or a copy of lists and dictionaries. `name` is that of the field which holds the value."""
    if depth > DEEPEST:
        raise ValueError(f"it is nested deeper than {DEEPEST} levels")
    if isinstance(value, str):
        return replace(value) if holds_secret(name, value) else _in_text(value, replace, depth)
    if isinstance(value, dict):
        return {
            key: replace_secrets(each, replace, _name_within(name, key, value), depth + 1)
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return _in_list(value, replace, name, depth + 1)
    if type(value) is int and is_telling(name) and holds_secret(name, str(value)):
        return replace(str(value))
    return value


def _name_within(outer: str, key: object, fields: dict[Any, Any]) -> str:
    """All within `credentials` is secret, and so is the value in {"name": "Authorization", "value": …}."""
    label = fields.get("name") if key == "value" else None
    if isinstance(label, str) and (is_telling(label) or _is_secret_header(label, fields[key])):
        return label
    return outer if is_telling(outer) and not is_about_secret(str(key)) else str(key)


def _in_list(values: Sequence[Any], replace: Replace, name: str, depth: int) -> list[Any]:
    """The list may be a command line, the KEY=VALUE pairs of an option, or a header as a pair."""
    changed = []
    for before, value in zip([None, *values], values, strict=False):
        if not isinstance(value, str) or holds_secret(name, value):
            changed.append(replace_secrets(value, replace, name, depth))
        elif isinstance(before, str) and _names_next(before, value, len(values)) and not value.startswith("-"):
            changed.append(_in_argument(before, value, replace, depth))
        else:
            changed.append(_in_argument("", value, replace, depth))
    return changed


def _names_next(word: str, value: str, length: int) -> bool:
    return bool(_FLAG.fullmatch(word)) or (length == 2 and _is_secret_header(word, value))


def _is_secret_header(name: str, value: object) -> bool:
    """Two words, such as `cookie` and `biscuit`, may as well be data."""
    if not isinstance(value, str) or not holds_secret(name, value):
        return False
    return (
        bool(_HEADER.fullmatch(name))
        or (name == "cookie" and "=" in value)
        or (name.isidentifier() and looks_like_key(value))
    )


def _in_argument(name: str, text: str, replace: Replace, depth: int) -> str:
    """Here a value runs to the end, spaces and all. It may be JSON, or a further KEY=VALUE."""
    if depth > DEEPEST:
        return text
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        parsed = None
    if isinstance(parsed, str | dict | list):
        changed = replace_secrets(parsed, replace, name, depth + 1)
        return text if changed == parsed else _as_json(changed)
    if holds_secret(name, text):
        return replace(text)
    if name == "addopts":
        return _in_command_line(text, replace, depth + 1)
    if "\n" in text:
        return "\n".join(_in_argument("", line, replace, depth + 1) for line in text.split("\n"))
    if assignment := _ASSIGNMENT.fullmatch(text):
        start, key, equals, value = assignment.groups()
        return start + key + equals + _in_argument(key, value, replace, depth + 1)
    return _in_text(text, replace, depth)


def _in_command_line(text: str, replace: Replace, depth: int) -> str:
    try:
        words = shlex.split(text)
    except ValueError:
        words = text.split()
    changed = _in_list(words, replace, "", depth)
    return text if changed == words else shlex.join(changed)


def _in_text(text: str, replace: Replace, depth: int) -> str:
    """JSON within it, such as the parameters in a judge's label, is read as fields."""
    pieces, position = [], 0
    for start in _JSON_OBJECT.finditer(text):
        if start.start() < position:
            continue
        try:
            fields, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        changed = replace_secrets(fields, replace, "", depth + 1)
        pieces.append(replace_in_plain_text(text[position : start.start()], replace))
        pieces.append(text[start.start() : end] if changed == fields else _as_json(changed))
        position = end
    return "".join([*pieces, replace_in_plain_text(text[position:], replace)])


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
