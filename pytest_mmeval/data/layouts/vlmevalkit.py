"""VLMEvalKit's TSV: an `index`, the picture as base64, and a column for each option."""

import itertools
import string
from collections.abc import Sequence

from pytest_mmeval.data.media_cells import is_inline, pieces
from pytest_mmeval.data.rows import Fields, Row, as_text

from .layout import Layout


def recognise(rows: Sequence[Row]) -> Layout | None:
    if not {"index", "image"} <= rows[0].fields.keys() or not any(map(_has_picture, rows)):
        return None
    # A row that shares another's picture holds that row's index.
    pictures = {_index(row.fields): row.fields.get("image") for row in rows}
    for row in rows:
        if len(cell := as_text(row.fields.get("image"))) <= 64 and cell.removesuffix(".0") in pictures:
            row.fields["image"] = pictures[cell.removesuffix(".0")]
    options = dict.fromkeys(("options", "choices"), _options) if "a" in rows[0].fields else {}
    return Layout("VLMEvalKit", {"id": _index, "image": "image", **options})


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
