"""NeMo manifests: a line of JSON for each clip, which with an `offset` is a cut of its file."""

from collections.abc import Callable, Sequence

from pytest_mmeval.data.excerpt import TimeRange, seconds_in, span_of
from pytest_mmeval.data.rows import Fields, Row, as_text

from .layout import Layout


def recognise(rows: Sequence[Row]) -> Layout | None:
    if "audio_filepath" not in rows[0].fields:
        return None
    return Layout("NeMo manifest", {"audio": "audio_filepath", "speaker": "speaker_id"}, span=_span(rows))


def _span(rows: Sequence[Row]) -> Callable[[Fields], TimeRange | None]:
    # Alone, a duration only describes its file. But the first cut of a file may leave out its offset of 0.
    cut_files = {str(row.fields.get("audio_filepath")) for row in rows if as_text(row.fields.get("offset"))}

    def span(fields: Fields) -> TimeRange | None:
        if str(fields.get("audio_filepath")) not in cut_files:
            return None
        if "offset" in fields and not as_text(fields["offset"]):
            raise ValueError("the 'offset' is empty, and other rows are cut from the same file")
        start, length = seconds_in(fields.get("offset")) or 0.0, seconds_in(fields.get("duration"))
        return span_of(start, round(start + length, 6) if length else None)

    return span
