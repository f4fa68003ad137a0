"""File names with accents. macOS may store é as e and a combining mark, where a table has the one letter."""

import functools
import os
import unicodedata
from pathlib import Path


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


@functools.lru_cache(maxsize=256)
def _names_by_composed(folder: Path, _modified: int) -> dict[str, str]:
    return {composed(name): name for name in sorted(os.listdir(folder))}
