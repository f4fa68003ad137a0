"""Tells when the answer begins in a stream of text, which may open with thinking, special tokens or a header."""

import re

from pytest_mmeval.answers.wrappers import CONTROL_TOKEN, HEADER_END, OWN_TURN, THINKING, THINKING_ENDS, any_of
from pytest_mmeval.metric import FIRST_TOKEN
from pytest_mmeval.models.timing.times import FALSE_START

_OPENING = re.compile(any_of(THINKING))
_PRELUDE_END = re.compile(any_of([*THINKING_ENDS, HEADER_END]))
_TOKEN = re.compile(rf"\s+|{OWN_TURN}|{CONTROL_TOKEN}")
_HALF_A_TOKEN = re.compile(r"<[|｜][^\s>]{0,41}")
_OPENINGS = [mark.lower() for mark in THINKING]
_LONGEST_MARK = max(map(len, THINKING_ENDS))


class AnswerStart:
    def __init__(self) -> None:
        self._tail = ""
        self._is_thinking = self._has_begun = False

    def feed(self, text: str) -> list[str]:
        """As `StreamReader.feed`.

        A chat template may open the block itself. The thinking then looks like an answer until the block ends.
        """
        *thoughts, self._tail = _PRELUDE_END.split(self._tail + text)
        if thoughts:
            self._is_thinking = self._has_begun = False
        if self._is_thinking or self._has_begun:
            self._tail = self._tail[-_LONGEST_MARK:]
        else:
            self._read_opening()
        events = [FALSE_START] if thoughts else []
        if self._has_begun:
            events.append(FIRST_TOKEN)
        return events

    def _read_opening(self) -> None:
        start = end = 0
        while not _OPENING.match(self._tail, end) and (token := _TOKEN.match(self._tail, end)):
            start, end = token.span()
        # The last token may be how a longer mark begins, so it is read again with the next text.
        self._tail, rest = self._tail[start:].lstrip(), self._tail[end:]
        self._is_thinking = bool(_OPENING.match(rest))
        may_open = any(mark.startswith((rest.lower(), self._tail.lower())) for mark in _OPENINGS)
        self._has_begun = not (self._is_thinking or may_open or _HALF_A_TOKEN.fullmatch(rest))
