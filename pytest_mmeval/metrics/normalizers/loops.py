"""What keeps normalising quick when a model loops, and repeats a number or an accent without end."""

from collections.abc import Callable, Iterator

import regex

# Unicode's own limit for streamed text. Its normal forms sort a run of marks, in quadratic time.
_TOO_MANY_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")


def without_endless_marks(text: str) -> str:
    return str(_TOO_MANY_MARKS.sub(r"\1", text))


def in_pieces(words: list[str], is_numeric: Callable[[str], bool], longest_run: int) -> Iterator[list[str]]:
    """The words, cut wherever a run of numeric ones grows too long. Whisper joins such a run in quadratic time."""
    start = run = 0
    for place, word in enumerate(words):
        run = run + 1 if is_numeric(word) else 0
        if run > longest_run:
            yield words[start:place]
            start, run = place, 1
    yield words[start:]
