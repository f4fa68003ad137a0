"""Hugging Face's AudioFolder and ImageFolder: a table whose `file_name` names the media."""

from collections.abc import Sequence

from pytest_mmeval.data.rows import Row
from pytest_mmeval.media.kinds import suffixes_by_kind

from .layout import Layout


def column_of(rows: Sequence[Row]) -> str | None:
    return next((name for name in ("file_name", "file_names") if rows and name in rows[0].fields), None)


def recognise(rows: Sequence[Row]) -> Layout | None:
    if (column := column_of(rows)) is None:
        return None
    first = str(rows[0].fields[column]).lower()
    media = [kind for kind, suffixes in suffixes_by_kind().items() if any(suffix in first for suffix in suffixes)]
    return Layout("media with a metadata table", dict.fromkeys(media, column)) if media else None
