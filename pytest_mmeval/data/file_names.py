"""Files whose names differ from those in a table.

macOS may store é as e and a combining mark, where a table has the one letter. And a table may leave out the suffix.
"""

import functools
import os
import unicodedata
from pathlib import Path

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.formats import MEDIA_SUFFIXES
from pytest_mmeval.text import listing


def composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def as_on_disk(path: Path) -> Path:
    """The path of the file that has this name in any Unicode form. If there is none, the path as it is."""
    if str(path).isascii() or os.path.lexists(path) or path.parent == path:
        return path
    folder = as_on_disk(path.parent)
    try:
        names = _names_by_composed(folder, folder.stat().st_mtime_ns)
    except (OSError, ValueError):
        return path
    name = path.name if os.path.lexists(folder / path.name) else names.get(composed(path.name))
    return folder / name if name else path


def with_media_suffix(path: Path) -> Path:
    """The one file of media that has this name before its suffix. If there is none, the path as it is."""
    try:
        names = _media_by_stem(path.parent, path.parent.stat().st_mtime_ns).get(composed(path.name), [])
    except (OSError, ValueError):
        return path
    if len(names) > 1:
        raise SampleError(f"{path.name!r} may be any of {listing(names)}. Write its suffix too.")
    return path.with_name(names[0]) if names else path


@functools.lru_cache(maxsize=16)
def _media_by_stem(folder: Path, _modified: int) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder)):
        stem, suffix = os.path.splitext(name)
        if suffix.lower() in MEDIA_SUFFIXES:
            found.setdefault(composed(stem), []).append(name)
    return found


@functools.lru_cache(maxsize=256)
def _names_by_composed(folder: Path, _modified: int) -> dict[str, str]:
    return {composed(name): name for name in sorted(os.listdir(folder))}
