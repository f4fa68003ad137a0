"""What a folder holds for a split: tables, or media sorted into labelled subfolders."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing

from .media.formats import SUFFIXES
from .rows import Row, make_row
from .tables import TABLE_SUFFIXES

_MEDIA_SUFFIXES = {*SUFFIXES.values(), ".jpeg", ".opus", ".oga", ".aif", ".tif", ".mp4"}
_SHARD = re.compile(r"-\d{5}-of-(\d{5})")


def _visible(folder: Path, pattern: str) -> list[Path]:
    return sorted(
        path
        for path in folder.glob(pattern)
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _split_named_in(path: Path, spellings: Mapping[str, Sequence[str]]) -> str | None:
    """The longest name wins, so that `test_mini.json` is not the `test` split."""
    stem = f"_{re.sub(r'[^a-z0-9]+', '_', path.stem.lower())}_"
    found = [(len(name), split) for split, names in spellings.items() for name in names if f"_{name}_" in stem]
    return max(found)[1] if found else None


def split_folder(folder: Path, names: Sequence[str]) -> Path:
    return next((folder / name for name in names if (folder / name).is_dir()), folder)


def find_tables(folder: Path, split: str, spellings: Mapping[str, Sequence[str]]) -> list[Path]:
    """The files that make up a split; none if the folder has no table at all."""
    tables = [
        path
        for pattern in ("*", "data/*")
        for path in _visible(folder, pattern)
        if path.suffix.lower() in TABLE_SUFFIXES
    ]
    if not tables:
        return []
    named = {path: _split_named_in(path, spellings) for path in tables}
    unnamed = [path for path in tables if named[path] is None]
    chosen = (
        [path for path in tables if named[path] == split]
        or [path for path in unnamed if path.stem.lower() == "metadata"]
        or unnamed
    )
    if len({_SHARD.sub("", path.name) for path in chosen}) != 1:
        found = listing(path.name for path in tables)
        raise SetupError(f"{folder}: cannot tell which file is the {split} split ({found}). Name the file.")
    if (shard := _SHARD.search(chosen[0].name)) and int(shard[1]) != len(chosen):
        raise SetupError(f"{folder}: only {len(chosen)} of the {split} split's {int(shard[1])} files are there")
    return chosen


def media_rows(folder: Path, column: str) -> list[Row]:
    """A row for each media file, whose `label` is the name of its subfolder."""
    rows = []
    for path in _visible(folder, "**/*"):
        if path.suffix.lower() in _MEDIA_SUFFIXES:
            relative = path.relative_to(folder)
            cells = {"id": relative.with_suffix("").as_posix(), column: relative.as_posix()}
            if relative.parent.name:
                cells["label"] = relative.parent.name
            rows.append(make_row(cells, str(path)))
    return rows
