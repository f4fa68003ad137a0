"""The times of Whisper's segments and words, from what `generate` gives."""

from collections.abc import Iterator, Sequence
from typing import Any

from pytest_mmeval.answers.language_codes import looks_unspaced
from pytest_mmeval.segment import Segment


def timed_segments(generated: Sequence[dict[str, Any]], tokenizer: Any, seconds: float) -> Iterator[Segment]:
    for each in generated:
        if text := tokenizer.decode(_spoken(each["tokens"].tolist(), tokenizer)).strip():
            yield _within(seconds, float(each["start"]), float(each["end"]), text)


def timed_words(generated: Sequence[dict[str, Any]], tokenizer: Any, seconds: float) -> Iterator[Segment]:
    """A token's time is when it ends, and so when the next begins."""
    for each in generated:
        tokens, ends = each["tokens"].tolist(), each["token_timestamps"].tolist()
        starts = [float(each["start"]), *ends]
        for first, last, text in _words(tokens, tokenizer):
            yield _within(seconds, starts[first], ends[last], text)


def _spoken(tokens: list[int], tokenizer: Any) -> list[int]:
    """Whisper's special tokens and its times all come from the end token on."""
    return [token for token in tokens if token < tokenizer.eos_token_id]


def _words(tokens: list[int], tokenizer: Any) -> list[tuple[int, int, str]]:
    """The places of each word's first and last token, and its text. Without spaces, each piece is a word."""
    is_unspaced = looks_unspaced(tokenizer.decode(_spoken(tokens, tokenizer)))
    words: list[tuple[int, int, str]] = []
    places: list[int] = []
    spoken = [place for place, token in enumerate(tokens) if token < tokenizer.eos_token_id]
    for place in spoken:
        places.append(place)
        piece = tokenizer.decode([tokens[each] for each in places])
        # One character may take several tokens.
        if piece.endswith("\ufffd") and place != spoken[-1]:
            continue
        if not words or piece[:1].isspace() or (is_unspaced and piece[:1].isalnum()):
            words.append((places[0], place, piece))
        else:
            first, _, text = words.pop()
            words.append((first, place, text + piece))
        places = []
    return [(first, last, text.strip()) for first, last, text in words if text.strip()]


def _within(seconds: float, start: float, end: float, text: str) -> Segment:
    """Whisper may write a time that lies in the silence with which its window was filled up."""
    start = min(max(0, start), seconds)
    return Segment(round(start, 2), round(min(max(start, end), seconds), 2), text=text)
