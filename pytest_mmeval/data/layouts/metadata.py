"""Hugging Face's AudioFolder and ImageFolder: a table whose `file_name` names the media."""

from collections.abc import Sequence
from dataclasses import replace

from pytest_mmeval.data.rows import Row
from pytest_mmeval.data.source import Layout, Source
from pytest_mmeval.media.kinds import suffixes_by_kind

from .reader import LayoutReader


class MetadataTable(LayoutReader):
    def from_table(self, table: Source) -> Source | None:
        column = media_column(table.rows)
        if column is None:
            return None
        first = str(table.rows[0].fields[column]).lower()
        media = [kind for kind, suffixes in suffixes_by_kind().items() if any(suffix in first for suffix in suffixes)]
        if not media:
            return None
        return replace(table, layout=Layout("media with a metadata table", dict.fromkeys(media, column)))


def media_column(rows: Sequence[Row]) -> str | None:
    return next((name for name in ("file_name", "file_names") if rows and name in rows[0].fields), None)
