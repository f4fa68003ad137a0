"""Common Voice: a TSV for each split, beside a folder of clips."""

from dataclasses import replace

from pytest_mmeval.data.source import Layout, Source

from .reader import LayoutReader

_LAYOUT = Layout(
    "Common Voice", {"audio": "path", "text": "sentence", "speaker": "client_id"}, media_folders=("clips",)
)


class CommonVoice(LayoutReader):
    def from_table(self, table: Source) -> Source | None:
        if not {"client_id", "path", "sentence"} <= table.rows[0].fields.keys():
            return None
        return replace(table, layout=_LAYOUT)
