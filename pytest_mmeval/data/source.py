"""Rows as they were found, what their layout says of them, and where their media is."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SampleError
from pytest_mmeval.hub import Hub
from pytest_mmeval.media.audio.channels import Channels

from .cache import Stored
from .excerpt import TimeRange
from .file_names import as_on_disk, with_media_suffix
from .media_cells import Unreadable, inline_file
from .rows import Fields, Row

_LONGEST_PATH = 4096


@dataclass(frozen=True)
class Layout:
    """What a layout says of its rows. They keep their own columns, so a benchmark may still map those itself."""

    # As `mmeval check` shows it. A plain table has no name.
    name: str = ""
    # Each of our column names, with the layout's column for it, or a function that makes the cell from the row.
    # `id`, `audio` and `image` stand for whatever the benchmark calls those columns.
    columns: Mapping[str, str | Callable[[Fields], Any]] = field(default_factory=dict)
    # Where else to look for a media file, relative to the folder of the rows.
    media_folders: tuple[str, ...] = ()
    # What to do if no row has media, where no column of the user's names it.
    advice_on_media: str = ""
    # The part of its audio file that a row means. It may raise ValueError.
    span: Callable[[Fields], TimeRange | None] | None = None
    # The channels of that file that a row means. It may raise ValueError.
    channels: Callable[[Fields], Channels | None] | None = None


@dataclass(frozen=True)
class Source:
    name: str
    rows: list[Row]
    media_folder: Path
    layout: Layout = field(default_factory=Layout)
    # Rows that were downloaded or unpacked may name no file outside this folder.
    confined_to: Path | None = None
    hub: Hub | None = None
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
        path = as_on_disk(self.media_folder / name)
        if self.layout.media_folders and not os.path.exists(path):
            others = (as_on_disk(self.media_folder / folder / name) for folder in self.layout.media_folders)
            path = next((other for other in others if os.path.exists(other)), path)
        if name and not path.suffix and not os.path.exists(path):
            path = with_media_suffix(path)
        if self.confined_to and not path.resolve().is_relative_to(self.confined_to.resolve()):
            raise SampleError(f"a downloaded or packed dataset may not name {name!r}, which is outside its own folder")
        return path if name else None
