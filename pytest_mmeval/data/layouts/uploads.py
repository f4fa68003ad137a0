"""Finds the local file behind the address at which Label Studio served it."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from pytest_mmeval.data.media_cells import Unreadable
from pytest_mmeval.text import listing, one_line

# An upload gets eight hex digits before its name, and underscores for its spaces.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def path_in(address: str) -> PurePosixPath:
    """Of `/data/upload/3/a.wav`, `/data/local-files/?d=calls/a.wav`, `s3://bucket/a.wav` and the like."""
    before, _, query = address.replace("\\", "/").partition("?")
    return PurePosixPath(unquote(query.removeprefix("d=") if query.startswith("d=") else before))


def find_uploads(addresses: Collection[str], folder: Path) -> dict[str, str | Unreadable]:
    """For each address its file, as a path from this folder. Nothing is fetched."""
    found: dict[str, str | Unreadable] = {each: each for each in addresses if os.path.isfile(folder / each)}
    others = [each for each in addresses if each not in found]
    files = _files_by_name(folder) if others else {}
    for address in others:
        found[address] = _best_match(path_in(address), files)
    # Different recordings are often uploaded under one name, and then the one local file is at most one of them.
    uses = Counter(file for file, _ in {(file, path_in(address)) for address, file in found.items()})
    for address in others:
        if isinstance(found[address], str) and uses[found[address]] > 1:
            found[address] = Unreadable(
                f"{found[address]} may be {path_in(address)} or another task's file. Name each as it is there."
            )
    return found


def _plain(name: str) -> str:
    return re.sub(r"[^-\w.]", "", unicodedata.normalize("NFC", name).replace(" ", "_"))


def _files_by_name(folder: Path) -> dict[str, list[PurePosixPath]]:
    files = defaultdict(list)
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in names:
            files[_plain(name)].append(PurePosixPath(Path(parent, name).relative_to(folder).as_posix()))
    return files


def _best_match(wanted: PurePosixPath, files: dict[str, list[PurePosixPath]]) -> str | Unreadable:
    """Of the files with its name, the one that shares most of its last folders."""
    name = _plain(wanted.name)
    candidates = files.get(name) or files.get(_UPLOAD_PREFIX.sub("", name))
    if not candidates:
        return Unreadable(f"{one_line(wanted.name)} is not in the export's folder, or in one below it. Copy it there.")
    for depth in range(1, len(wanted.parts)):
        closer = [each for each in candidates if each.parent.parts[-depth:] == wanted.parent.parts[-depth:]]
        candidates = closer or candidates
    if len(candidates) > 1:
        return Unreadable(f"{one_line(wanted.name)} may be any of {listing(candidates)}. Keep only one of them there.")
    return str(candidates[0])
