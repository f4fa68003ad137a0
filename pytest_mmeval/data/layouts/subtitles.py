"""SRT and WebVTT subtitles beside their recording. Each cue is a sample."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from pytest_mmeval.data.rows import Row
from pytest_mmeval.data.source import Source
from pytest_mmeval.errors import SetupError

from .cues import read_cues
from .reader import TranscriptReader
from .recordings import Recordings
from .timed_text import TimedText, excerpt_layout, note_on, tell_apart, timed_row

# What may follow the recording's name, as in talk.en-GB.vtt or Zoom's talk.transcript.vtt.
_QUALIFIER = re.compile(r"(\.([a-z]{2,3}([-_]\w{2,4})?|transcript|forced|english)){1,2}$", re.I)
_NAMED = re.compile(r"\[?([^\s:\[\]][^:\[\]!?]{0,39})\]?: (.+)")


class Subtitles(TranscriptReader):
    suffixes = (".srt", ".vtt")

    def from_transcripts(self, folder: Path, transcripts: Sequence[Path]) -> Source:
        recordings = Recordings(folder)
        transcript_by_audio: dict[object, Path] = {}
        rows: list[Row] = []
        empty: list[TimedText] = []
        named: list[TimedText] = []
        for path in transcripts:
            audio = recordings.find(path, path.stem, _QUALIFIER.sub("", path.stem))
            if (other := transcript_by_audio.setdefault(audio, path)) != path:
                raise SetupError(f"{path} and {other.name} are subtitles of one recording. Name the one to use.")
            cues = read_cues(path)
            empty += [cue for cue in cues if not cue.text]
            cues = [cue for cue in cues if cue.text]
            if not cues:
                raise SetupError(f"{path}: it has no cue with words")
            _check_not_rolling(cues)
            if _names_speakers_in_text(cues):
                named += [cue for cue in cues if _NAMED.fullmatch(cue.text)]
                cues = [_with_speaker_apart(cue) for cue in cues]
            recording = path.relative_to(folder).with_suffix("").as_posix()
            rows += [timed_row(cue._replace(recording=recording), audio) for cue in cues]
        tell_apart(rows)
        notes = note_on(empty, "cue", "left out, with no words")
        notes += note_on(named, "cue", "with a name before a colon, which is taken for the speaker and not for words")
        return Source(str(folder), rows, folder, excerpt_layout("subtitles"), notes=notes)


def _check_not_rolling(cues: Sequence[TimedText]) -> None:
    """Live and automatic captions show each line again above the next, after it was spoken."""
    repeating = [
        cue
        for before, cue in itertools.pairwise(cues)
        if abs(cue.start - before.end) < 0.05 and _starts_with_end_of(before, cue)
    ]
    if 4 * len(repeating) >= len(cues):
        raise SetupError(
            f"{repeating[0].place}: these captions roll, so that a cue repeats words from the one before. "
            "Use subtitles that have each word once."
        )


def _starts_with_end_of(before: TimedText, cue: TimedText) -> bool:
    # YouTube holds the line in a cue of a hundredth of a second between the two.
    if before.end - before.start < 0.05:
        return cue.text.startswith(f"{before.text} ")
    earlier, later = before.text.split(), cue.text.split()
    return any(earlier[-length:] == later[:length] for length in range(3, min(len(later), 20)))


def _names_speakers_in_text(cues: Sequence[TimedText]) -> bool:
    """As Zoom and WhisperX do. A colon in a few cues is only punctuation."""
    named = [match[1] for cue in cues if not cue.speaker and (match := _NAMED.fullmatch(cue.text))]
    return len(named) > max(1, len(cues) / 2)


def _with_speaker_apart(cue: TimedText) -> TimedText:
    named = _NAMED.fullmatch(cue.text)
    return cue._replace(speaker=named[1], text=named[2]) if named else cue
