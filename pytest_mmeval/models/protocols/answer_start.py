"""Tells when the answer begins in a stream of text, which may open with a `<think>` block."""

from pytest_mmeval.answers.wrappers import THINKING_END, THINKING_TAGS
from pytest_mmeval.metric import FIRST_TOKEN
from pytest_mmeval.models.timing.times import FALSE_START

_OPENINGS = tuple(f"<{tag}>" for tag in THINKING_TAGS)
_LONGEST_TAG = max(map(len, _OPENINGS)) + 1


class AnswerStart:
    def __init__(self) -> None:
        self._tail = ""
        self._is_thinking = self._has_begun = False

    def feed(self, text: str) -> list[str]:
        """As `StreamReader.feed`.

        A chat template may open the block itself. The thinking then looks like an answer until the block ends.
        """
        *thoughts, self._tail = THINKING_END.split(self._tail + text)
        if thoughts:
            self._is_thinking = self._has_begun = False
        if self._is_thinking or self._has_begun:
            self._tail = self._tail[-_LONGEST_TAG:]
        else:
            opening = self._tail.lstrip().lower()
            self._is_thinking = opening.startswith(_OPENINGS)
            self._has_begun = not (self._is_thinking or any(tag.startswith(opening) for tag in _OPENINGS))
        events = [FALSE_START] if thoughts else []
        if self._has_begun:
            events.append(FIRST_TOKEN)
        return events
