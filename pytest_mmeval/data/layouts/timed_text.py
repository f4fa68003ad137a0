"""Words with their times in a recording, as STM and subtitles hold them, and the rows that they make."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval.data.excerpt import TimeRange, channels_in, span_of
from pytest_mmeval.data.media_cells import Unreadable
from pytest_mmeval.data.rows import Row, make_row
from pytest_mmeval.data.source import Layout
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import count, listing


class TimedText(NamedTuple):
    """What a file says of one stretch. Nothing in it depends on the recording being there."""

    file: Path
    line: int
    recording: str
    start: float
    end: float
    text: str
    speaker: str | None = None
    # As the file spells it.
    channel: str | None = None

    @property
    def place(self) -> str:
        return f"{self.file}, line {self.line}"


def excerpt_layout(name: str, media_folders: tuple[str, ...] = ()) -> Layout:
    """For rows that say in `start`, `end` and `channel` which part of their `audio` they mean."""
    return Layout(
        name,
        {"id": "id", "audio": "audio"},
        media_folders,
        span=lambda fields: span_of(fields.get("start"), fields.get("end")),
        channels=lambda fields: channels_in(fields.get("channel")),
    )


def timed_row(stretch: TimedText, audio: str | Unreadable, **more: Any) -> Row:
    try:
        span_of(stretch.start, stretch.end)
    except ValueError as error:
        raise SetupError(f"{stretch.place}: {error}") from None
    cells = {
        "id": f"{stretch.recording}@{TimeRange(stretch.start, stretch.end)}",
        "audio": audio,
        "text": stretch.text,
        "speaker": stretch.speaker,
        "recording": stretch.recording,
        "start": stretch.start,
        "end": stretch.end,
        "duration": round(stretch.end - stretch.start, 6),
    }
    return make_row(cells | more, stretch.place)


def tell_apart(rows: Sequence[Row]) -> None:
    """Two people may speak at the very same times. Their ids gain the channel, or failing that the speaker."""
    for column in ("channel", "speaker"):
        uses = Counter(row.fields["id"] for row in rows)
        for fields, _ in rows:
            if uses[fields["id"]] > 1 and fields.get(column) is not None:
                fields["id"] += f"#{fields[column]}"


def note_on(stretches: Sequence[TimedText], noun: str, remark: str) -> list[str]:
    """One note that names them all, or none if there are none."""
    if not stretches:
        return []
    places = listing((f"{each.file.name}:{each.line}" for each in stretches), 5)
    return [f"{count(len(stretches), noun)} {remark} ({places})"]
