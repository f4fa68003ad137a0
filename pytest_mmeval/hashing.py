"""Stable digests and seeded ranks. They detect change; they are no defence against a forger."""

import re
from pathlib import Path
from typing import Any

import xxhash

from .jsonio import dumps


def digest(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(value if isinstance(value, bytes) else dumps(value, sort_keys=True))


def rank(*parts: object) -> int:
    """A number that looks random and depends on nothing but the parts. It has 53 bits, so a float holds it."""
    return xxhash.xxh3_64_intdigest("\x1f".join(map(str, parts)).encode(errors="replace")) >> 11


def file_name(text: str) -> str:
    """A name that is safe on any file system, and different for different texts."""
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", text).lstrip(".")[:80]
    # Some file systems ignore case, so a name with capitals gets the digest too.
    return safe if safe == text.lower() else f"{safe}-{digest(text)[:6]}"


def file_digest(path: Path) -> str:
    """The `digest` of a file's bytes, without holding them all."""
    hasher = xxhash.xxh3_128()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            hasher.update(piece)
    return hasher.hexdigest()
