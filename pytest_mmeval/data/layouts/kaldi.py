"""Kaldi's data folder: `wav.scp`, and perhaps `text`, `segments` and `utt2spk`."""

import re
from pathlib import Path
from typing import Any

from pytest_mmeval.data.excerpt import seconds_in, span_of
from pytest_mmeval.data.media_cells import Unreadable
from pytest_mmeval.data.rows import Row, make_row
from pytest_mmeval.data.source import Source
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing

from .commands import decoded_by
from .keyed_lines import Line, read_lines, read_mapping
from .reader import LayoutReader
from .timed_text import excerpt_layout

# The paths in wav.scp start from the recipe's folder, two levels above data/SPLIT.
_LAYOUT = excerpt_layout("Kaldi", media_folders=("../..",))
_FILES = ("wav.scp", "text", "segments", "utt2spk")


class Kaldi(LayoutReader):
    def from_file(self, path: Path) -> Source | None:
        return self.from_folder(path.parent) if path.name in _FILES else None

    def from_folder(self, folder: Path) -> Source | None:
        if not (folder / "wav.scp").is_file():
            return None
        return Source(str(folder), _rows(folder), folder, _LAYOUT)


def _rows(folder: Path) -> list[Row]:
    recordings = read_mapping(folder / "wav.scp")
    speakers = read_mapping(folder / "utt2spk") if (folder / "utt2spk").is_file() else None
    segments = read_mapping(folder / "segments") if (folder / "segments").is_file() else None
    clips = recordings if segments is None else segments
    has_text = (folder / "text").is_file()
    utterances = read_lines(folder / "text") if has_text else list(clips.values())
    if bare := sorted(clips.keys() - {line.key for line in utterances}):
        raise SetupError(f"{folder / 'text'} has no line for {listing(bare)}")
    rows = []
    for id, text, place in utterances:
        cells: dict[str, Any] = {"id": id}
        if has_text:
            cells["text"] = text
        if id not in clips:
            cells["audio"] = Unreadable(f"{'wav.scp' if segments is None else 'segments'} has no line for {id!r}")
        elif segments is None:
            cells |= _recording(id, recordings)
        else:
            cells |= _segment(segments[id], recordings)
        if speakers is not None:
            cells["speaker"] = speakers[id].rest if id in speakers else None
        rows.append(make_row(cells, place))
    return rows


def _recording(name: str, recordings: dict[str, Line]) -> dict[str, Any]:
    """The cells that say where its sound is."""
    if name not in recordings:
        return {"audio": Unreadable(f"wav.scp has no line for {name!r}")}
    _, entry, place = recordings[name]
    if entry.endswith("|"):
        file, channel = decoded_by(entry, place)
        return {"audio": file} if channel is None else {"audio": file, "channel": channel}
    if re.search(r"\.ark:\d+$", entry):
        problem = f"{place} points into a Kaldi archive. Write the clip out, and name its file there."
        return {"audio": Unreadable(problem)}
    return {"audio": entry}


def _segment(line: Line, recordings: dict[str, Line]) -> dict[str, Any]:
    words = line.rest.split()
    try:
        if len(words) not in (3, 4):
            raise ValueError("expected an utterance, a recording, a start, an end and perhaps a channel")
        cells = _recording(words[0], recordings)
        start = seconds_in(words[1]) or 0.0
        # An end of -1 is the end of the recording.
        end = None if re.fullmatch(r"-1(\.0*)?", words[2]) else seconds_in(words[2])
        span_of(start, end)
        if len(words) == 4:
            cells["channel"] = _channel(words[3], cells.get("channel"))
    except ValueError as error:
        raise SetupError(f"{line.place}: {error}") from None
    duration = None if end is None else round(end - start, 6)
    return cells | {"recording": words[0], "start": start, "end": end, "duration": duration}


def _channel(word: str, picked_by_command: int | None) -> int:
    """A segment counts among the channels that wav.scp gives, and a command that picks one gives only that."""
    if not word.isdecimal():
        raise ValueError(f"expected a channel's number from 0 up, and found {word[:40]!r}")
    if picked_by_command is None:
        return int(word)
    if int(word) > 0:
        raise ValueError(f"there is no channel {word}, since the command in wav.scp keeps only one")
    return picked_by_command
