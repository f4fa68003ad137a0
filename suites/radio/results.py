"""Finds a broadcast's detections under `--model=file:PATH`."""

import functools
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval import Reply, Sample, SampleError, Segment

from .files import Files, core_of, list_files, some_of, words_of
from .readers import Reading, read_segments, shown, text_of
from .readers.json_rows import is_json


@dataclass(frozen=True)
class DetectorReply(Reply):
    """A detector's answer for one broadcast. `timed` says whether the detector gives `detected_at` anywhere."""

    segments: Sequence[Segment] = ()
    notes: Sequence[str] = ()
    doubts: Sequence[str] = ()
    timed: bool = False
    readable: bool = True


class _Broadcast(NamedTuple):
    id: str
    recording: str
    truth_file: str

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "_Broadcast":
        return cls(row["id"], row["recording"], row["truth_file"])

    @property
    def names(self) -> list[str]:
        """What its result may be named after, the likeliest first."""
        return [self.id, self.recording, Path(self.truth_file).stem] if self.recording else [self.id]


def find_result(path: Path, sample: Sample) -> DetectorReply:
    path = path.absolute()
    broadcast, everyone = _Broadcast.of(sample), tuple(map(_Broadcast.of, sample.dataset))
    file = _result_file(path, broadcast) if path.is_dir() else path
    text, reading = _read(file, file.stat().st_mtime_ns if file.exists() else 0)
    recordings = reading.by_recording()
    notes, doubts = [], []
    own = _own_recording(list(recordings), broadcast)
    if own is None and not path.is_dir() and len(_stray_recordings(tuple(recordings), everyone)) < len(recordings):
        # A list of events has no row for a clip in which nothing was found.
        own, recordings = broadcast.id, {**recordings, broadcast.id: []}
        doubts.append(
            f"{shown(file)} has no row for {sample.id!r}, which counts as no detections. If the detector ran on it "
            "and found nothing, add a row with only the clip's file name, or give a folder with a result for each."
        )
    if own is None:
        # One list of detections cannot stand for several broadcasts.
        is_named = core_of(file.stem) == core_of(sample.id) or (
            path.is_dir() and file in _results(path).named(sample.id)
        )
        if len(recordings) > 1 or (len(everyone) > 1 and not is_named):
            raise SampleError(
                f"{shown(file)} has no result for {sample.id!r}. For several broadcasts, give a folder with a file "
                "named after each, or one file with a column for the recording."
            )
        own = next(iter(recordings))
        if own and broadcast.recording:
            doubts.append(
                f"{shown(file)} is of the recording {own!r}, and its truth of {broadcast.recording!r}. "
                "Give that recording's result, or name the recording alike in both."
            )
    if path.is_dir() and len(everyone) > 1 and (strays := _stray_files(path, everyone)):
        notes.append(f"Not scored, for want of a truth file: {some_of(strays)}")
    if len(recordings) > 1:
        # They may be false alarms in a clip that the truth leaves out for having no events.
        if strays := _stray_recordings(tuple(recordings), everyone):
            doubts.append(
                f"{shown(file)} has rows that are not scored, for want of their truth: {some_of(strays)}. "
                "Name their recordings in the truth, or remove them."
            )
        # This text stands for the reply. The checksum makes it differ whenever the rows, and so the score, do.
        text = f"{len(recordings[own]):,} rows for {own} ({zlib.crc32(repr(recordings[own]).encode()):08x})"
    # A header alone may be all that a detector wrote before it crashed, so the summary counts it as a blank reply.
    if not reading.segments and not reading.listed_as_empty and not is_json(text):
        text = ""
    timed = _is_timed(reading) or (path.is_dir() and _any_timed(path))
    notes, doubts = notes + reading.notes, doubts + reading.doubts
    return DetectorReply(text, source=shown(file), segments=recordings[own], notes=notes, doubts=doubts, timed=timed)


@functools.lru_cache(maxsize=2)
def _stray_files(folder: Path, everyone: tuple[_Broadcast, ...]) -> list[str]:
    files = _results(folder)
    paired = {file for broadcast in everyone for name in broadcast.names for file in files.named(name)}
    return [shown(file) for file in files.names if file not in paired]


@functools.lru_cache(maxsize=2)
def _stray_recordings(recordings: tuple[str, ...], everyone: tuple[_Broadcast, ...]) -> list[str]:
    paired = {_own_recording(recordings, broadcast) for broadcast in everyone}
    return [name or "the rows that name no recording" for name in recordings if name not in paired]


def _own_recording(recordings: Sequence[str], broadcast: _Broadcast) -> str | None:
    for spelled in (str, lambda name: words_of(name.rpartition("/")[2])):
        wanted = {spelled(name) for name in (broadcast.id, broadcast.recording) if name}
        if len(found := [name for name in recordings if name and spelled(name) in wanted]) == 1:
            return found[0]
    return None


def _result_file(folder: Path, broadcast: _Broadcast) -> Path:
    truth = Path(broadcast.truth_file).resolve()
    files = next(filter(None, map(_results(folder).named, broadcast.names)), [])
    files = [file for file in files if file.resolve() != truth]
    if not files:
        example = f"{broadcast.id}.json"
        raise SampleError(f"{shown(folder)} has no result for {broadcast.id!r}: expected a file such as {example}")
    if len(files) > 1:
        raise SampleError(f"{' and '.join(map(shown, files))} are both results for {broadcast.id!r}. Keep one there.")
    return files[0]


@functools.cache
def _results(folder: Path) -> Files:
    results, _audio = list_files(folder, "**/*")
    return results


@functools.lru_cache(maxsize=2)
def _read(file: Path, _modified: int) -> tuple[str, Reading]:
    """Cached, as one file may serve a thousand recordings."""
    text = text_of(file)
    return text, read_segments(text, shown(file))


def _is_timed(reading: Reading) -> bool:
    return any(segment.detected_at is not None for segment in reading.segments)


@functools.cache
def _any_timed(folder: Path) -> bool:
    """An empty result cannot show whether its detector is timed, but the others beside it can."""
    for file in _results(folder).names:
        try:
            if _is_timed(read_segments(text_of(file), "")):
                return True
        except SampleError:
            continue  # that broadcast's own sample reports it
    return False
