"""Segments from Python values: lists of them, and the whole results of libraries and servers.

Every function raises ValueError for what it cannot read.
"""

import contextlib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.data.excerpt import seconds_in
from pytest_mmeval.data.rows import as_text
from pytest_mmeval.segment import Segment
from pytest_mmeval.text import encodable, one_line

_START, _END = ("start", "start_time"), ("end", "end_time")
_SPEAKER, _TEXT = ("speaker", "speaker_id", "label"), ("text", "word", "words")
_SEGMENTS, _WORDS = ("segments", "chunks"), ("words", "word_segments")
# Where only words have times, a pause of this many seconds ends a segment.
PAUSE_SECONDS = 0.5


class Transcript(NamedTuple):
    text: str
    segments: Sequence[Segment] = ()
    words: Sequence[Segment] = ()


def transcript_in(result: Any, *, mends_order: bool = False) -> Transcript:
    """From a list of segments, pyannote's annotation, or a dictionary or an object with `segments` or `words`.

    With `mends_order`, a segment that ends before it starts keeps its words, and has no length.
    """
    result = _first(result, ["speaker_diarization"], result)
    if hasattr(result, "itertracks"):
        result = [(turn.start, turn.end, speaker) for turn, _, speaker in result.itertracks(yield_label=True)]
    # faster-whisper gives a generator of segments, and facts about the clip.
    if isinstance(result, tuple) and len(result) == 2 and hasattr(result[1], "language"):
        result = list(result[0])
    if isinstance(result, list | tuple):
        result = {"segments": result}
    if problem := _first(result, ["error"]):
        raise ValueError(f"it holds the error {one_line(str(problem), 120)!r}")
    text, listed, listed_words = _first(result, ["text"]), _first(result, _SEGMENTS), _first(result, _WORDS)
    if not isinstance(text, str) and listed is None and listed_words is None:
        raise ValueError("it has no `text` and no `segments`")
    segments = segments_in([] if listed is None else listed, mends_order=mends_order)
    if listed_words is None:
        listed_words = [word for each in listed or () for word in _words_within(each)]
    words = [word for word in segments_in(listed_words, mends_order=mends_order) if word.text]
    # Asked for the times of words, a pipeline of transformers gives those as its chunks.
    if not words and _first(result, ["chunks"]) and all(len(each.text.split()) == 1 for each in segments):
        words = segments
    segments = segments or segments_of_words(words)
    return Transcript(encodable(text) if isinstance(text, str) and text.strip() else text_of(segments), segments, words)


def segments_in(items: Any, *, mends_order: bool = False) -> list[Segment]:
    """One that has no times is put where the one before it ends, with no length."""
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise ValueError(f"expected a list of segments, and found {one_line(repr(items), 60)}")
    segments: list[Segment] = []
    for number, item in enumerate(items, 1):
        try:
            segments.append(segment_in(item, segments[-1].end if segments else 0.0, mends_order=mends_order))
        except ValueError as error:
            raise ValueError(f"segment {number}: {error}") from None
    return segments


def segment_in(item: Any, untimed_at: float = 0.0, *, mends_order: bool = False) -> Segment:
    """From a Segment, a dictionary, an object with such attributes, or a start, an end, a speaker and a text."""
    if isinstance(item, list | tuple) and not hasattr(item, "start") and 2 <= len(item) <= 4:
        item = dict(zip(("start", "end", "speaker", "text"), item, strict=False))
    start, end = _times_of(item)
    text = _text_of(item)
    if start is None or end is None:
        if text is None:
            raise ValueError(f"expected a `start` and an `end`, or a `text`, in {one_line(repr(item), 80)}")
        start = end = untimed_at
    if mends_order:
        end = max(start, end)
    confidence = _first(item, ["confidence", "probability"])
    is_rated = isinstance(confidence, int | float) and math.isfinite(confidence)
    speaker = encodable(as_text(_first(item, _SPEAKER)))
    return Segment(start, end, speaker, confidence=float(confidence) if is_rated else None, text=text or "")


def states_times(item: Any) -> bool:
    return _times_of(item)[0] is not None


def segments_of_words(words: Sequence[Segment]) -> list[Segment]:
    """Each is one speaker's words up to a pause."""
    runs: list[list[Segment]] = []
    for word in words:
        last = runs[-1][-1] if runs else None
        if last and word.label == last.label and last.start <= word.start < last.end + PAUSE_SECONDS:
            runs[-1].append(word)
        else:
            runs.append([word])
    return [Segment(run[0].start, max(word.end for word in run), run[0].label, text=text_of(run)) for run in runs]


def text_of(segments: Iterable[Segment]) -> str:
    return " ".join(each.text for each in sorted(segments, key=lambda each: each.start) if each.text)


def _first(item: Any, names: Iterable[str], default: Any = None) -> Any:
    """The first of these keys or attributes that has a value."""
    for name in names:
        value = item.get(name) if isinstance(item, dict | Mapping) else getattr(item, name, None)
        if value is not None:
            return value
    return default


def _times_of(item: Any) -> tuple[float | None, float | None]:
    """Both, or neither."""
    pair = _first(item, ["timestamp"])
    if isinstance(pair, list | tuple) and len(pair) == 2:
        # transformers gives no end where Whisper wrote none.
        start, end = map(_seconds, pair)
        return (None, None) if start is None else (start, start if end is None else end)
    start, end = _seconds(_first(item, _START)), _seconds(_first(item, _END))
    if start is not None and end is None and (duration := _seconds(_first(item, ["duration"]))) is not None:
        end = round(start + duration, 9)
    if (start is None) != (end is None):
        raise ValueError("it has a start and no end" if end is None else "it has an end and no start")
    return start, end


def _seconds(value: Any) -> float | None:
    if value is None or isinstance(value, str):
        return seconds_in(value)
    with contextlib.suppress(TypeError, OverflowError):
        if not isinstance(value, bool):
            return float(value)
    raise ValueError(f"expected seconds, and found {one_line(repr(value), 40)}")


def _text_of(item: Any) -> str | None:
    text = _first(item, _TEXT)
    if isinstance(text, list | tuple):
        text = " ".join(each if isinstance(each, str) else as_text(_first(each, _TEXT)) for each in text)
    return None if text is None else encodable(as_text(text))


def _words_within(segment: Any) -> list[Any]:
    words = _first(segment, ["words"])
    return [word for word in words if not isinstance(word, str)] if isinstance(words, list | tuple) else []
