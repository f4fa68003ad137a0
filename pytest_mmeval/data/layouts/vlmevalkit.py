"""VLMEvalKit's TSV: an `index`, the picture as base64, and a column for each option."""

import itertools
import string
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pytest_mmeval.data.media_cells import is_inline, pieces
from pytest_mmeval.data.rows import Fields, Row, as_text
from pytest_mmeval.data.source import Layout, Source

from .reader import LayoutReader

# A cell that is longer than this holds a picture, and cannot be an index.
_LONGEST_INDEX = 64


class VlmEvalKit(LayoutReader):
    def from_table(self, table: Source) -> Source | None:
        first = table.rows[0].fields
        if "index" not in first or "image" not in first or not any(map(_has_picture, table.rows)):
            return None
        _fill_in_shared_pictures(table.rows)
        columns: dict[str, Any] = {"id": _index, "image": "image"}
        if "a" in first:
            columns |= {"options": _options, "choices": _options}
        return replace(table, layout=Layout("VLMEvalKit", columns))


def _fill_in_shared_pictures(rows: Sequence[Row]) -> None:
    """A row that shares another's picture holds that row's index in its place."""
    pictures = {_index(row.fields): row.fields.get("image") for row in rows}
    for row in rows:
        cell = as_text(row.fields.get("image"))
        if len(cell) <= _LONGEST_INDEX and cell.removesuffix(".0") in pictures:
            row.fields["image"] = pictures[cell.removesuffix(".0")]


def _index(fields: Fields) -> str:
    """pandas may write 7 as 7.0."""
    return as_text(fields.get("index")).removesuffix(".0")


def _has_picture(row: Row) -> bool:
    return any(is_inline(piece.cell) for piece in pieces(row.fields, ["image"]))


def _options(fields: Fields) -> list[str]:
    """A blank before the last option stays, or the later ones would change their letters."""
    options = [as_text(fields[letter]) for letter in itertools.takewhile(fields.__contains__, string.ascii_lowercase)]
    while options and not options[-1]:
        options.pop()
    return options
