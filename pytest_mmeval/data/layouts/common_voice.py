"""Common Voice: a TSV for each split, beside a folder of clips."""

from collections.abc import Sequence

from pytest_mmeval.data.rows import Row

from .layout import Layout


def recognise(rows: Sequence[Row]) -> Layout | None:
    if not {"client_id", "path", "sentence"} <= rows[0].fields.keys():
        return None
    return Layout("Common Voice", {"audio": "path", "text": "sentence", "speaker": "client_id"}, ("clips",))
