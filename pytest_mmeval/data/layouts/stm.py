"""NIST's STM: a line for each segment, with its recording, channel, speaker, start, end and words."""

import re
from collections.abc import Sequence
from pathlib import Path

from pytest_mmeval.data.segments.lines import check_has_no_choice, stm_lines
from pytest_mmeval.data.source import Source
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.errors import SetupError

from .reader import TranscriptReader
from .recordings import Recordings
from .timed_text import TimedText, excerpt_layout, note_on, tell_apart, timed_row

_OPTIONAL_WORD = re.compile(r"\([^()\s]+\)")


def read_stm(path: Path) -> list[TimedText]:
    """Every segment, as the file has it. Raises SetupError."""
    return [
        TimedText(path, number, recording, segment.start, segment.end, segment.text, segment.label, channel)
        for number, recording, channel, segment in stm_lines(read_text(path), str(path))
        if segment
    ]


class Stm(TranscriptReader):
    suffixes = (".stm",)

    def from_transcripts(self, folder: Path, transcripts: Sequence[Path]) -> Source:
        segments = [segment for path in transcripts for segment in read_stm(path)]
        # NIST counts channels from 1, and some tools from 0.
        first_channel = 0 if any(segment.channel == "0" for segment in segments) else 1
        recordings, rows, void = Recordings(folder), [], []
        for segment in segments:
            if segment.start == segment.end and not segment.text:
                void.append(segment)
                continue
            check_has_no_choice(segment.text, segment.place)
            audio = recordings.find(segment.file, segment.recording)
            rows.append(timed_row(segment, audio, channel=_channel(segment, first_channel)))
        tell_apart(rows)
        with_optional_words = [segment for segment in segments if _OPTIONAL_WORD.search(segment.text)]
        notes = note_on(void, "segment", "left out, with no length and no words")
        notes += note_on(with_optional_words, "segment", "with words in parentheses, which are not optional here")
        return Source(str(folder), rows, folder, excerpt_layout("STM"), notes=notes)


def _channel(segment: TimedText, first_channel: int) -> int | None:
    """Counted from 0."""
    channel = str(segment.channel).upper()
    if channel in ("NA", "<NA>"):
        return None
    if re.fullmatch("[A-H]", channel):
        return ord(channel) - ord("A")
    if re.fullmatch("0|0?[1-9][0-9]?", channel):
        return int(channel) - first_channel
    raise SetupError(f"{segment.place}: expected a channel such as A, B, 1 or 2, and found {channel[:40]!r}")
