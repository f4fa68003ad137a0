"""Rows as they were found, and where their media is."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SampleError

from .cache import Stored
from .layouts import common_voice, metadata, nemo, vlmevalkit, webdataset
from .layouts.layout import Layout
from .media_cells import Unreadable, inline_file
from .rows import Row

_LONGEST_PATH = 4096


@dataclass(frozen=True)
class Source:
    """Rows that were downloaded or unpacked may name no file outside `confined_to`."""

    name: str
    rows: list[Row]
    media_folder: Path
    layout: Layout = field(default_factory=Layout)
    confined_to: Path | None = None
    commit: str | None = None
    # The files in a folder of media that gave no row.
    left_out: tuple[str, ...] = ()
    # For the user to know. They change no figure.
    notes: list[str] = field(default_factory=list)

    def locate(self, cell: Any) -> Path | bytes | None:
        """Where a media cell's content is. Raises SampleError for a place that we do not read."""
        if path := inline_file(cell):
            return path
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, Unreadable):
            raise SampleError(cell.problem)
        if isinstance(cell, Stored):
            return cell.path
        if cell is None or isinstance(cell, bytes):
            return cell
        if not isinstance(cell, str | os.PathLike):
            raise SampleError(f"expected the path of a media file, found {type(cell).__name__}")
        name = os.fspath(cell).strip().replace("\\", "/")
        if "://" in name or name.startswith("data:") or "\x00" in name or len(name) > _LONGEST_PATH:
            raise SampleError(f"media must be a file, not {name[:60]!r}")
        path = self.media_folder / name
        if self.layout.media_folders and not os.path.exists(path):
            others = (self.media_folder / folder / name for folder in self.layout.media_folders)
            path = next((other for other in others if os.path.exists(other)), path)
        if self.confined_to and not path.resolve().is_relative_to(self.confined_to.resolve()):
            raise SampleError(f"a downloaded or packed dataset may not name {name!r}, which is outside its own folder")
        return path if name else None


def layout_of(rows: list[Row], otherwise: Layout | None = None) -> Layout:
    """Of a table, by its columns."""
    known = (each.recognise(rows) for each in (common_voice, nemo, vlmevalkit, webdataset, metadata) if rows)
    return next(filter(None, known), otherwise or Layout())
