"""Finds a broadcast's detections under `--model=file:PATH`."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_mmeval import Reply, Sample, SampleError, Segment

from .files import Files, core_of, list_files, some_of, words_of
from .readers import Reading, read_segments, shown, text_of


@dataclass(frozen=True)
class Result(Reply):
    """A detector's answer for one broadcast. `timed` says whether the detector gives `detected_at` anywhere."""

    segments: Sequence[Segment] = ()
    warnings: Sequence[str] = ()
    timed: bool = False
    readable: bool = True


def find_result(path: Path, sample: Sample) -> Result:
    path = path.absolute()
    dataset = sample.dataset
    file, warnings = path, []
    if path.is_dir():
        file = _result_file(path, sample)
        files = _results(path)
        paired = {each for row in dataset for name in _names(row) for each in files.named(name)}
        if len(dataset) > 1 and (strays := [shown(each) for each in files.names if each not in paired]):
            warnings.append(f"Not scored, for want of a truth file: {some_of(strays)}")
    text, reading = _read(file, file.stat().st_mtime_ns if file.exists() else 0)
    recordings = reading.by_recording()
    own = _own_recording(list(recordings), sample)
    if own is None:
        # One list of detections cannot stand for several broadcasts.
        is_named = core_of(file.stem) == core_of(sample.id) or (path.is_dir() and file in files.named(sample.id))
        if len(recordings) > 1 or (len(dataset) > 1 and not is_named):
            raise SampleError(
                f"{shown(file)} has no result for {sample.id!r}. For several broadcasts, give a folder with a file "
                "named after each, or one file with a column for the recording."
            )
        own = next(iter(recordings))
        if own and sample["recording"]:
            warnings.append(f"{shown(file)} is of the recording {own!r}, and its truth of {sample['recording']!r}")
    timed = _is_timed(reading) or (path.is_dir() and _any_timed(path))
    excerpt = text if len(recordings) == 1 else f"{len(recordings[own]):,} rows for {own}"
    return Result(
        excerpt, source=shown(file), segments=recordings[own], warnings=[*warnings, *reading.warnings], timed=timed
    )


def _names(row: Mapping[str, Any]) -> list[str]:
    """What a broadcast's result may be named after, the likeliest first."""
    return [row["id"], row["recording"] or row["id"], Path(row["truth_file"]).stem if row["recording"] else row["id"]]


def _own_recording(recordings: list[str], sample: Sample) -> str | None:
    for spelled in (str, lambda name: words_of(name.rpartition("/")[2])):
        wanted = {spelled(name) for name in _names(sample)[:2]}
        if len(found := [name for name in recordings if name and spelled(name) in wanted]) == 1:
            return found[0]
    return None


def _result_file(folder: Path, sample: Sample) -> Path:
    truth = Path(sample["truth_file"]).resolve()
    files = next(filter(None, map(_results(folder).named, _names(sample))), [])
    files = [file for file in files if file.resolve() != truth]
    if not files:
        raise SampleError(f"{shown(folder)} has no result for {sample.id!r}: expected a file such as {sample.id}.json")
    if len(files) > 1:
        raise SampleError(f"{' and '.join(map(shown, files))} are both results for {sample.id!r}. Keep one there.")
    return files[0]


@functools.cache
def _results(folder: Path) -> Files:
    return list_files(folder, "**/*")[0]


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
