"""`read_segments` and `read_recordings`: who spoke when, for a benchmark's own code."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.data.sample import Sample, fields_of, variant_of
from pytest_mmeval.data.segments.files import Format, bare_name, recording_named, recordings_at, recordings_in_text
from pytest_mmeval.data.segments.values import segments_in
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.segment import Segment
from pytest_mmeval.text import listing, short_path

from .calls.sample import sample_calls


def read_recordings(
    source: str | os.PathLike[str], *, format: Format | None = None, name: str | None = None
) -> dict[str, list[Segment]]:
    """Each recording's segments, from RTTM, STM, SegLST or UEM. Raises SampleError, with the file and the line.

    Args:
        source: A file, a folder of them, or a file's text. A path in a sample's cell is from the folder of its data.
        format: `rttm`, `stm`, `seglst` or `uem`. By default the content tells, and a folder's UEMs are left out.
        name: What messages call a text.
    """
    if format not in (None, *get_args(Format)):
        raise ValueError(f"the format must be one of {', '.join(get_args(Format))}, not {format!r}")
    try:
        if isinstance(source, str) and _is_content(source):
            found = recordings_in_text(source, name or "the text", format)
        else:
            found = recordings_at(_path_of(source), format)
    except SetupError as error:
        raise SampleError(str(error)) from None
    return {recording: list(segments) for recording, segments in found.items()}


def read_segments(
    source: str | os.PathLike[str] | Iterable[Any], recording: str | None = None, *, format: Format | None = None
) -> list[Segment]:
    """One recording's segments, from what `read_recordings` takes or from a list of dictionaries.

    Of several recordings, it gives the one named `recording`, which in a benchmark is by default the sample's id.
    """
    sample = _running_sample()
    place = f"{sample.place}: " if sample else ""
    if source is None or source == "":
        raise SampleError(f"{place}there are no segments to read. For a recording without speech, give [].")
    if not isinstance(source, str | os.PathLike):
        try:
            return segments_in(source)
        except ValueError as error:
            raise SampleError(f"{place}{error}") from None
    found = read_recordings(source, format=format, name=f"the cell at {sample.place}" if sample else None)
    where = "the text" if isinstance(source, str) and _is_content(source) else short_path(_path_of(source))
    if recording is None and len(found) == 1:
        ((name, segments),) = found.items()
        if sample is not None and not _may_be_own(name, source, sample):
            raise SampleError(
                f"{place}{where} has only the recording {name!r}, and this sample is {sample.id!r}. "
                "If they are the same, give the row a column with the recording's name."
            )
        return segments
    if recording is None:
        if sample is None:
            raise SampleError(f"{where} has several recordings: {listing(found, 5)}. Name one with recording=.")
        recording = sample.id
    try:
        return found[recording_named(recording, found, where)]
    except SetupError as error:
        raise SampleError(str(error)) from None


def _may_be_own(recording: str, source: str | os.PathLike[str], sample: Sample) -> bool:
    """Whether a source's only recording can be taken for the sample's."""
    cells = [cell for cell in fields_of(sample).values() if isinstance(cell, str) and cell]
    own_names = {bare_name(name) for name in (sample.id, *cells)}
    if bare_name(recording) in own_names:
        return True
    if bare_name(recording) in _names_of_samples(variant_of(sample).dataset):
        return False
    # Some tools give every recording one name, such as `audio`. It is then the row that ties the file to the sample.
    if isinstance(source, str) and _is_content(source):
        return True
    path = Path(source)
    return not own_names.isdisjoint([path.name, path.stem, path.parent.name])


@functools.lru_cache(maxsize=4)
def _names_of_samples(dataset: Dataset) -> frozenset[str]:
    return frozenset(bare_name(row.id) for row in dataset.sample_rows)


def _is_content(source: str) -> bool:
    return "\n" in source or (source.startswith("[") and source.rstrip().endswith("]")) or source.count(" <NA>") > 1


def _path_of(source: str | os.PathLike[str]) -> Path:
    sample = _running_sample()
    if sample is not None and isinstance(source, str) and source in fields_of(sample).values():
        located = variant_of(sample).dataset.source.locate(source)
        if isinstance(located, Path):
            return located
    return Path(source).expanduser()


def _running_sample() -> Sample | None:
    try:
        return sample_calls().sample
    except SetupError:
        return None
