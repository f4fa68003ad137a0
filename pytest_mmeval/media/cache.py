"""Gives media that exists only in memory a file in the cache, for whoever needs a path."""

import os
import threading
from pathlib import Path

from pytest_mmeval.cache_root import root
from pytest_mmeval.hashing import digest

from .formats import SUFFIXES, recognise


def keep(content: bytes, suffix: str | None = None) -> Path:
    path = root() / "media" / (digest(content) + suffix if suffix else name_by_content(content))
    if not path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}.partial")
        partial.write_bytes(content)
        partial.replace(path)
    return path


def name_by_content(content: bytes) -> str:
    return digest(content) + SUFFIXES.get(recognise(content) or "", ".bin")
