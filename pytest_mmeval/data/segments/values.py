"""Segments from Python values: lists of them, and the whole results of libraries and servers.

Every function raises ValueError for what it cannot read.
"""

import contextlib
import dataclasses
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.data.excerpt import seconds_in
from pytest_mmeval.data.rows import as_text
from pytest_mmeval.segment import Segment, without_voids
from pytest_mmeval.text import encodable, one_line

_START, _END = ("start", "start_time"), ("end", "end_time")
_SPEAKER, _TEXT = ("speaker", "speaker_id", "label"), ("text", "word", "words")
_SEGMENTS, _WORDS = ("segments", "chunks"), ("words", "word_segments")
_KNOWN_KEYS = {*_START, *_END, *_SPEAKER, *_TEXT, "timestamp", "id", "session_id"}
# Keys by which the items of any list look like segments.
_LIKE_A_SEGMENT = re.compile("start|begin|offset|timestamp|speaker", re.I)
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
    # A generator can be read only once.
    listed = list(listed) if isinstance(listed, Iterator) else listed
    segments = segments_in([] if listed is None else listed, mends_order=mends_order)
    if listed_words is None:
        words = _words_of_segments(listed or (), segments, mends_order=mends_order)
    else:
        words = _with_speakers(segments_in(listed_words, mends_order=mends_order), segments)
    words = [word for word in words if word.text]
    # Asked for the times of words, a pipeline of transformers gives those as its chunks.
    if not words and _first(result, ["chunks"]) and all(len(each.text.split()) == 1 for each in segments):
        words = segments
    segments = segments or segments_of_words(words)
    text = encodable(text) if isinstance(text, str) and text.strip() else text_of(segments)
    if not text and not without_voids(segments):
        _check_is_silence(result, listed or ())
    return Transcript(text, segments, words)


def _check_is_silence(result: Any, listed: Iterable[Any]) -> None:
    """Segments in a form that we do not know must not pass for a recording in which nobody speaks."""
    for item in listed:
        if isinstance(item, Mapping) and not states_times(item) and not _KNOWN_KEYS.issuperset(item):
            raise ValueError(f"expected a `start` and an `end`, or some words, in {one_line(repr(item), 80)}")
    if name := _unknown_list_in(result):
        raise ValueError(f"it has {one_line(name, 40)!r}, and we read only `segments` and `words`")


def _unknown_list_in(result: Any, depth: int = 0) -> str | None:
    """The key under which a dictionary has what look like segments, at any depth."""
    if not isinstance(result, Mapping) or depth > 5:
        return None
    for name, value in result.items():
        if not depth and name in (*_SEGMENTS, *_WORDS):
            continue
        first = value[0] if isinstance(value, list | tuple) and value else None
        if isinstance(first, Mapping) and any(_LIKE_A_SEGMENT.search(str(key)) for key in first):
            return str(name)
        if _unknown_list_in(value if first is None else first, depth + 1):
            return str(name)
    return None


def _words_of_segments(listed: Iterable[Any], segments: Sequence[Segment], *, mends_order: bool) -> list[Segment]:
    """Those that each segment lists. One that names no speaker has its segment's."""
    within = [(word, each.label) for item, each in zip(listed, segments, strict=True) for word in _words_within(item)]
    words = segments_in([word for word, _ in within], mends_order=mends_order)
    return [
        dataclasses.replace(word, label=word.label or speaker) for word, (_, speaker) in zip(words, within, strict=True)
    ]


def _with_speakers(words: Sequence[Segment], segments: Sequence[Segment]) -> list[Segment]:
    """A word that names no speaker has that of the segment which it lies in, unless it could be another's too."""
    named = list(words)
    ahead = sorted((each for each in segments if each.label), key=lambda each: each.start, reverse=True)
    around: list[Segment] = []
    for place, word in sorted(enumerate(words), key=lambda each: each[1].start + each[1].end):
        middle = (word.start + word.end) / 2
        while ahead and ahead[-1].start <= middle:
            around.append(ahead.pop())
        around = [each for each in around if middle <= each.end]
        speakers = {each.label for each in around if word.text in each.text} or {each.label for each in around}
        if not word.label and len(speakers) == 1:
            named[place] = dataclasses.replace(word, label=speakers.pop())
    return named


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
