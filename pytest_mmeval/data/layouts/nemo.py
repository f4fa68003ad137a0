"""NeMo manifests: a line of JSON for each clip, which with an `offset` is a cut of its file."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pytest_mmeval.data.excerpt import TimeRange, channels_in, seconds_in, span_of
from pytest_mmeval.data.rows import Fields, Row, as_text
from pytest_mmeval.data.source import Layout, Source

from .reader import LayoutReader


class NemoManifest(LayoutReader):
    def from_table(self, table: Source) -> Source | None:
        if "audio_filepath" not in table.rows[0].fields:
            return None
        columns = {"audio": "audio_filepath", "speaker": "speaker_id"}
        layout = Layout(
            "NeMo manifest",
            columns,
            span=_span(table.rows),
            channels=lambda fields: channels_in(fields.get("channel_selector")),
        )
        return replace(table, layout=layout)


def _span(rows: Sequence[Row]) -> Callable[[Fields], TimeRange | None]:
    # A row with a duration and no offset means its whole file, unless other rows are cut from that file.
    # Then it is the first cut, which left out its offset of 0.
    cut_files = {str(row.fields.get("audio_filepath")) for row in rows if as_text(row.fields.get("offset"))}

    def span(fields: Fields) -> TimeRange | None:
        if str(fields.get("audio_filepath")) not in cut_files:
            return None
        if "offset" in fields and not as_text(fields["offset"]):
            raise ValueError("the 'offset' is empty, and other rows are cut from the same file")
        start, length = seconds_in(fields.get("offset")) or 0.0, seconds_in(fields.get("duration"))
        return span_of(start, round(start + length, 6) if length else None)

    return span
