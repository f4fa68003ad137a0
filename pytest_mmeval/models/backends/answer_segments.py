"""Segments in a file of answers: the columns `segments` and `words`, or RTTM, STM or SegLST in place of a table."""

import contextlib
import dataclasses
import json
from pathlib import Path
from typing import Any

from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.data.layouts import speaker_turns
from pytest_mmeval.data.rows import Row, fold, raising_faults
from pytest_mmeval.data.sample import Sample, fields_of, variant_of
from pytest_mmeval.data.segments.files import Recordings, format_by_name, recording_named, recordings_at
from pytest_mmeval.data.segments.lines import RTTM_TURN
from pytest_mmeval.data.segments.seglst import is_seglst, segments_by_recording
from pytest_mmeval.data.segments.values import text_of, transcript_in
from pytest_mmeval.data.tables.reader import read_table
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.doubts import OWN_REFERENCE
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.timed_transcripts import with_asked_segments
from pytest_mmeval.segment import without_voids
from pytest_mmeval.text import listing, short_path


class SegmentAnswers:
    """A system's output for many recordings. A sample's id names its recording."""

    def __init__(self, path: Path, recordings: Recordings) -> None:
        self._path, self._name, self._recordings = path.resolve(), short_path(path), recordings
        self._noted: set[Dataset] = set()

    @classmethod
    def at(cls, path: Path) -> "SegmentAnswers | None":
        """For a path that is no table of replies. None if it holds no segments either."""
        if path.is_dir():
            try:
                return cls(path, recordings_at(path))
            except SetupError as error:
                raise SetupError(f"{short_path(path)} is a folder, so it is read as segments: {error}") from None
        if is_never_a_table(path):
            return cls(path, recordings_at(path))
        try:
            is_rttm = bool(RTTM_TURN.search(read_text(path)))
        except SetupError:
            is_rttm = False
        if is_rttm:
            return cls(path, recordings_at(path))
        rows = read_table(path)
        return cls(path, segments_by_recording(rows, "")) if is_seglst(rows) else None

    def reply(self, question: Question, sample: Sample) -> Reply:
        if question.call != "transcribe":
            raise SetupError(f"{self._name} holds segments, and so can serve only model.transcribe")
        self._doubt_if_reference(sample)
        self._note_strays(variant_of(sample).dataset)
        try:
            listed = self._recordings[recording_named(sample.id, self._recordings, self._name)]
        except SetupError as error:
            raise SampleError(f"{error}. If the system heard no speech there, give it a line with no length.") from None
        segments = tuple(without_voids(listed))
        reply = Reply(text_of(segments), source=self._name, segments=segments)
        return with_asked_segments(reply, question, self._name, "Give a file that has them.")

    def _doubt_if_reference(self, sample: Sample) -> None:
        """A folder of outputs may also hold the reference, which would then be read as the system's."""
        if (truth := _reference_of(sample)) is None:
            return
        is_read = truth.is_relative_to(self._path) and (truth.is_dir() or format_by_name(truth))
        if truth == self._path or is_read:
            problem = f"--model=file:{self._name} scores the reference {short_path(truth)} against itself."
            sample_calls().doubt(OWN_REFERENCE, problem)

    def _note_strays(self, dataset: Dataset) -> None:
        if dataset in self._noted:
            return
        self._noted.add(dataset)
        used = set()
        for row in dataset.sample_rows:
            with contextlib.suppress(SetupError):
                used.add(recording_named(row.id, self._recordings, self._name))
        if strays := [name for name in self._recordings if name not in used]:
            sample_calls().note(f"Not scored, as the data lacks them: {listing(strays, 5)} in {self._name}.")


def _reference_of(sample: Sample) -> Path | None:
    """The file or the folder that the sample's own segments are in, if they are in no table."""
    source, cell = variant_of(sample).dataset.source, fields_of(sample).get(speaker_turns.SEGMENTS)
    if source.layout == speaker_turns.LAYOUT:
        return Path(source.name).resolve()
    # The cell may be a file's text, and no path.
    with contextlib.suppress(SampleError, OSError):
        if isinstance(cell, str) and isinstance(path := source.locate(cell), Path) and path.is_file():
            return path.resolve()
    return None


def is_never_a_table(path: Path) -> bool:
    return path.is_dir() or format_by_name(path) in ("rttm", "stm", "uem") or path.suffix.lower() == ".seglst"


def check_is_no_reference(path: Path, row: Row, column: str, sample: Sample) -> None:
    """The data itself, or a copy with replies added, has the true segments under the name that a system's have."""
    dataset, cell = variant_of(sample).dataset, row.fields.get("segments")
    if cell is None or isinstance(_parsed(row.fields.get(column)), list | dict) or "segments" in dataset.mapped:
        return
    has_media = any(name in row.fields for name in dataset.benchmark.all_media_columns)
    is_copy = has_media or path.resolve() == Path(dataset.source.name).resolve()
    # With another column for the answer, these may well be the system's.
    has_other_answer = any(fold(name) in dataset.columns for name in dataset.benchmark.answer)
    is_answer = "segments" in dataset.answer_columns or not has_other_answer
    if is_copy and is_answer and cell == fields_of(sample).get("segments"):
        raise SetupError(
            f"{row.place}: its 'segments' are the data's own, and would be scored against themselves. "
            f"Put the system's segments in the column {column!r}."
        )


def with_row_segments(reply: Reply, question: Question, row: Row, column: str, suffix: str) -> Reply:
    """From the row's own columns for them, or else from its reply, if that is a list of segments or a whole result."""
    fields = raising_faults(row.fields)
    cell = _parsed(fields.get(column))
    result = cell
    if not isinstance(cell, list | dict):
        result = {name: _parsed(fields.get(name + suffix)) for name in ("segments", "words")} | {"text": reply.text}
    try:
        text, segments, words = transcript_in(result)
    except ValueError as error:
        raise SampleError(f"{row.place}: {error}") from None
    fix = (
        'Give each row a list such as [{"start": 0, "end": 1.5, "speaker": "A", "text": "Hello."}], in a column '
        f"'segments{suffix}', and the times of words likewise in 'words{suffix}'."
    )
    timed = dataclasses.replace(reply, text=text, segments=tuple(segments), words=tuple(words))
    return with_asked_segments(timed, question, row.place, fix)


def _parsed(cell: Any) -> Any:
    """A CSV holds a list as its JSON."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(cell)
    return None if cell == "" else cell
