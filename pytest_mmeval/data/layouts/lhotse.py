"""Lhotse's manifests: cuts, or supervisions beside their recordings. Each supervision is a sample."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_mmeval.data.media_cells import Unreadable
from pytest_mmeval.data.rows import Fields, Row, make_row
from pytest_mmeval.data.source import Source
from pytest_mmeval.data.tables.reader import read_table
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import count, listing, one_line

from .commands import decoded_by
from .reader import LayoutReader, nested_fields
from .timed_text import excerpt_layout

# Paths start from the recipe's folder, which is usually two levels above data/manifests.
_LAYOUT = excerpt_layout("Lhotse", media_folders=("..", "../.."))
_PLAIN_CUTS = ("MonoCut", "MultiCut", "Cut")
_ROUNDING_SECONDS = 0.02


class Lhotse(LayoutReader):
    nested_column = "supervisions"

    def from_file(self, path: Path) -> Source | None:
        if not (pair := _recordings_and_supervisions(path)):
            return None
        recordings, supervisions = map(read_table, pair)
        if not all("sources" in row.fields for row in recordings):
            return None
        return Source(str(path), _rows_of_supervisions(supervisions, recordings), path.parent, _LAYOUT)

    def from_folder(self, folder: Path) -> Source | None:
        """Only if it holds one pair and no other manifest, so that there is no split to choose."""
        manifests = sorted(folder.glob("*.json*"))
        return self.from_file(manifests[0]) if len(manifests) == 2 else None

    def from_table(self, table: Source) -> Source | None:
        first = table.rows[0].fields
        is_cut = "supervisions" in first and ("recording" in first or "features" in first)
        if not is_cut and first.get("type") not in (*_PLAIN_CUTS, "MixedCut", "PaddingCut"):
            return None
        rows, notes = _rows_of_cuts(table.rows)
        return replace(table, rows=rows, layout=_LAYOUT, notes=table.notes + notes)


def _recordings_and_supervisions(path: Path) -> tuple[Path, Path] | None:
    recordings = path.with_name(path.name.replace("supervisions", "recordings"))
    supervisions = path.with_name(path.name.replace("recordings", "supervisions"))
    is_pair = recordings != supervisions and ".json" in path.name and recordings.is_file() and supervisions.is_file()
    return (recordings, supervisions) if is_pair else None


def _rows_of_supervisions(supervisions: Sequence[Row], recordings: Sequence[Row]) -> list[Row]:
    by_id = {str(row.fields.get("id")): row.fields for row in recordings}
    rows = []
    for supervision, place in supervisions:
        with nested_fields(place, "Lhotse"):
            if (name := str(supervision["recording_id"])) not in by_id:
                raise SetupError(f"{place}: there is no recording with the id {name!r}")
            cells = _cells(supervision, 0, by_id[name], _listed(supervision.get("channel", 0)), place)
        rows.append(make_row(cells, place))
    return rows


def _rows_of_cuts(cuts: Sequence[Row]) -> tuple[list[Row], list[str]]:
    """Cuts that overlap each list the supervisions that they touch, wholly or in part."""
    rows: dict[tuple[Any, ...], Row] = {}
    partial = {}
    for cut, place in cuts:
        if cut.get("type", "Cut") not in _PLAIN_CUTS:
            raise SetupError(f"{place}: only Lhotse can render a {cut['type']}. Write it out with `save_audios`.")
        with nested_fields(place, "Lhotse"):
            # A cut that no one has transcribed is a sample too.
            supervisions = cut.get("supervisions") or [{"id": cut["id"], "start": 0, "duration": cut["duration"]}]
            whole = [each for each in supervisions if _is_within(each, cut)]
            for supervision in supervisions:
                channels = _channels(supervision, cut)
                cells = _cells(supervision, _seconds(cut, "start"), cut.get("recording"), channels, place)
                key = (
                    str(supervision["id"]),
                    cells["recording"],
                    round(cells["start"], 2),
                    str(channels),
                    cells.get("text"),
                )
                if supervision not in whole:
                    partial[key] = supervision["id"]
                    continue
                if len(whole) == 1:
                    cells["id"] = cut["id"]
                rows.setdefault(key, make_row({**(cut.get("custom") or {}), **cells}, place))
    lost = [id for key, id in partial.items() if key not in rows]
    note = f"{count(len(lost), 'supervision')} left out, of which no cut holds all the sound: {listing(lost, 5)}"
    if not rows:
        raise SetupError(f"{cuts[0].place}: {note}")
    return list(rows.values()), [note] if lost else []


def _is_within(supervision: dict[str, Any], cut: Fields) -> bool:
    """Its start counts from that of the cut."""
    start = _seconds(supervision, "start")
    end = start + _seconds(supervision, "duration")
    return start > -_ROUNDING_SECONDS and end < _seconds(cut, "duration") + _ROUNDING_SECONDS


def _seconds(fields: dict[str, Any], name: str) -> float:
    if not isinstance(fields[name], int | float):
        raise ValueError(f"the {name!r} is {one_line(repr(fields[name]), 40)}, and not a number")
    return float(fields[name])


def _listed(channel: Any) -> list[int]:
    return channel if isinstance(channel, list) else [channel]


def _channels(supervision: dict[str, Any], cut: Fields) -> list[int]:
    """In a cut with several channels, a supervision may be on only some."""
    of_cut = _listed(cut.get("channel", 0))
    return [each for each in _listed(supervision.get("channel")) if each in of_cut] or of_cut


def _cells(supervision: Any, offset: float, recording: Any, channels: list[int], place: str) -> dict[str, Any]:
    start = max(0.0, round(offset + _seconds(supervision, "start"), 6))
    duration = _seconds(supervision, "duration")
    audio, channel = _sound(recording, channels, place)
    return {
        **(supervision.get("custom") or {}),
        **{name: supervision[name] for name in ("text", "language", "gender") if supervision.get(name) is not None},
        "id": supervision["id"],
        "audio": audio,
        "speaker": supervision.get("speaker"),
        "recording": recording["id"] if recording else None,
        "start": start,
        "end": round(start + duration, 6),
        "duration": duration,
        "channel": channel,
    }


def _sound(recording: Any, channels: list[int], place: str) -> tuple[str | Unreadable, int | list[int] | None]:
    """The file that has these channels of the recording, and their numbers in that file."""
    if not recording:
        return Unreadable("the cut has no recording, and features cannot be sent to a model"), None
    if changes := [each["name"] for each in recording.get("transforms") or () if each["name"] != "Resample"]:
        return Unreadable(f"only Lhotse can apply {listing(changes)}. Write the cuts out with `save_audios`."), None
    source = next((each for each in recording["sources"] if set(channels) <= set(each["channels"])), None)
    if source is None:
        return Unreadable(f"no one file of the recording has the channels {channels}"), None
    file, picked = source["source"], None
    if source["type"] == "command":
        file, picked = decoded_by(file, place)
    elif source["type"] != "file":
        return Unreadable(f"its sound is of the type {source['type']!r}. Write the cuts out with `save_audios`."), None
    in_file = [source["channels"].index(each) for each in channels] if picked is None else [picked]
    return file, in_file[0] if len(in_file) == 1 else in_file
