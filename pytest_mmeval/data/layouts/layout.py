"""What a layout tells about its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_mmeval.data.excerpt import TimeRange
from pytest_mmeval.data.rows import Fields


@dataclass(frozen=True)
class Layout:
    """The rows keep their own columns, so a benchmark that maps them itself is not disturbed.

    `columns` gives our name for a column of theirs, or for what a function makes of the row. `id`, `audio` and `image`
    stand for whatever the benchmark calls those. `span` may raise ValueError.
    """

    name: str = ""
    columns: Mapping[str, str | Callable[[Fields], Any]] = field(default_factory=dict)
    # Where else to look for a media file, from the folder of the rows.
    media_folders: tuple[str, ...] = ()
    span: Callable[[Fields], TimeRange | None] | None = None
