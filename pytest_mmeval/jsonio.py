"""JSON in and out of files that must survive a kill or a full disk."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from .errors import SetupError
from .text import encodable


def _plain(value: object) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, tuple):
        return list(value)
    if isinstance(value, float):
        return float(value)
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    return value.tolist() if hasattr(value, "tolist") else str(value)


def dumps(value: Any, *, sort_keys: bool = False, indent: bool = False) -> bytes:
    """Digests are taken of these bytes, so the way in which a value is written must never change."""
    options = orjson.OPT_NON_STR_KEYS
    if sort_keys:
        options |= orjson.OPT_SORT_KEYS
    if indent:
        options |= orjson.OPT_INDENT_2
    try:
        return orjson.dumps(value, default=_plain, option=options)
    except TypeError:
        # orjson refuses a lone surrogate and an integer of over 64 bits, either of which a server may send.
        text = json.dumps(value, default=_plain, sort_keys=sort_keys, ensure_ascii=False)
        if "NaN" in text or "Infinity" in text:
            # JSON has no such numbers. They become null, as they do with orjson.
            text = json.dumps(json.loads(text, parse_constant=lambda _: None), ensure_ascii=False)
        return encodable(text).encode()


def loads(content: bytes | str) -> Any:
    """Reads whatever `dumps` wrote. Raises ValueError."""
    try:
        return orjson.loads(content)
    except orjson.JSONDecodeError:
        # orjson refuses an integer that is too large for a float, which `dumps` may have written.
        try:
            return json.loads(content, parse_constant=lambda _: None)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a reader finds the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def read_lines(path: Path, damaged: list[int] | None = None) -> Iterator[dict[str, Any]]:
    """The objects of a JSON Lines file of ours. A kill may have torn the last line, which is passed over.

    Any other line that is no object is an error, or with `damaged` has its number added to that list.
    """
    if not path.is_file():
        return
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                content = loads(line)
            except ValueError:
                content = None
            if isinstance(content, dict):
                yield content
            elif line.endswith(b"\n") and line.strip():
                if damaged is None:
                    raise SetupError(f"{path}, line {number}: damaged, as it is no JSON object")
                damaged.append(number)


class LineWriter:
    """Appends whole lines, each handed to the system at once."""

    def __init__(self, path: Path, *, keep: bool) -> None:
        self._size = path.read_bytes().rfind(b"\n") + 1 if keep and path.is_file() else 0
        self._file = path.open("ab", buffering=0)
        if path.is_file():
            self._file.truncate(self._size)

    def write(self, line: bytes) -> None:
        rest = line + b"\n"
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            with contextlib.suppress(OSError):
                os.ftruncate(self._file.fileno(), self._size)
            raise
        self._size += len(line) + 1

    def close(self) -> None:
        self._file.close()
