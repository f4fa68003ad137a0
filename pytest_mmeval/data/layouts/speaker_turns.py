"""Who spoke when, as a row for each recording: RTTM, STM, SegLST, and the Hub's lists of times and speakers."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_mmeval.data.rows import FaultyCell, Fields, Row, make_row
from pytest_mmeval.data.segments.files import (
    Recordings,
    file_of_each,
    format_by_name,
    recordings_in_file,
)
from pytest_mmeval.data.segments.lines import RTTM_TURN
from pytest_mmeval.data.segments.seglst import is_seglst, segments_by_recording
from pytest_mmeval.data.source import Layout, Source
from pytest_mmeval.data.tables.reader import TABLE_SUFFIXES, read_table
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.segment import Segment

from . import recordings
from .reader import LayoutReader

SEGMENTS = "segments"
LAYOUT = Layout(
    "speakers' segments",
    {"id": "id", "audio": "audio"},
    advice_on_media="Put the recordings beside it, as monday.wav for monday. --model=file:PATH needs none.",
)
_HUB_COLUMNS = ("timestamps_start", "timestamps_end", "speakers")


class SpeakerTurns(LayoutReader):
    is_on_request = True

    def suits(self, benchmark: Benchmark) -> bool:
        """To any other benchmark, an STM file is a row for each segment."""
        return SEGMENTS in benchmark.columns

    def from_file(self, path: Path) -> Source | None:
        if format_by_name(path) == "uem":
            raise SetupError(f"{path} is a UEM, which says what is scored. --data takes the speakers' segments.")
        if _has_own_suffix(path) or _is_rttm_by_content(path):
            return _source(path.parent, {path: recordings_in_file(path)})
        return None

    def from_folder(self, folder: Path) -> Source | None:
        """Several files of SegLST would be taken for the tables of several splits."""
        tables = [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in TABLE_SUFFIXES]
        if len(tables) > 1 and all(format_by_name(path) and is_seglst(read_table(path)) for path in tables):
            return _source(folder, {path: recordings_in_file(path) for path in tables})
        return None

    def from_files(self, folder: Path, files: Sequence[Path]) -> Source | None:
        by_file = {path: recordings_in_file(path) for path in files if _has_own_suffix(path)}
        return _source(folder, by_file) if by_file else None

    def from_table(self, table: Source) -> Source | None:
        first = table.rows[0].fields
        if SEGMENTS in first:
            return None
        if all(column in first for column in _HUB_COLUMNS):
            return dataclasses.replace(table, layout=Layout("lists of times and speakers", {SEGMENTS: _from_lists}))
        if not is_seglst(table.rows):
            return None
        found = segments_by_recording(table.rows, "")
        rows = _rows(table.media_folder, {table.media_folder / Path(table.name).name: found})
        return dataclasses.replace(table, rows=rows, layout=LAYOUT)


def _has_own_suffix(path: Path) -> bool:
    return format_by_name(path) in ("rttm", "stm") or path.suffix.lower() == ".seglst"


def _is_rttm_by_content(path: Path) -> bool:
    return path.suffix.lower() in ("", ".txt") and bool(RTTM_TURN.search(read_text(path)))


def _source(folder: Path, by_file: Mapping[Path, Recordings]) -> Source:
    return Source(str(folder), _rows(folder, by_file), folder, LAYOUT)


def _rows(folder: Path, by_file: Mapping[Path, Recordings]) -> list[Row]:
    files, finder = file_of_each(by_file), recordings.Recordings(folder)
    audio = {name: finder.find(file, name) for name, file in files.items()}
    # A file of answers needs no audio. Only beside other recordings is a missing one a fault.
    has_audio = any(isinstance(each, str) for each in audio.values())
    return [
        make_row(
            {"id": name, "audio": audio[name] if has_audio else None, SEGMENTS: _cell(by_file[file][name])},
            f"{file}, recording {name}",
        )
        for name, file in files.items()
    ]


def _cell(segments: Sequence[Segment]) -> list[dict[str, Any]]:
    """Sorted, so that reordering a file does not change the sample for --against."""
    ordered = sorted(segments, key=lambda each: (each.start, each.label))
    return [{"start": each.start, "end": each.end, "speaker": each.label, "text": each.text} for each in ordered]


def _from_lists(fields: Fields) -> list[dict[str, Any]] | FaultyCell:
    lists = [fields.get(column) for column in _HUB_COLUMNS]
    if not all(isinstance(each, list) for each in lists) or len(set(map(len, lists))) > 1:
        return FaultyCell(f"{', '.join(_HUB_COLUMNS)} must be three lists of one length")
    return [{"start": start, "end": end, "speaker": speaker} for start, end, speaker in zip(*lists, strict=True)]
