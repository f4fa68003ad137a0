"""Gathers what a Python function yields into one reply, and notes when its first token and first audio came."""

import asyncio
import contextlib
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from typing import Any

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.metric import FIRST_AUDIO
from pytest_mmeval.models.protocols.answer_start import AnswerStart
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.reply_size import MOST_BULKY_BYTES, MOST_REPLY_BYTES, check_size, size_of
from pytest_mmeval.models.speech import joined
from pytest_mmeval.models.timing.times import DIGITS, StreamTimer, Times
from pytest_mmeval.text import encodable

_EMPTY_WAV = re.compile(rb"RIFF.{32}data\0{4}", re.DOTALL)


class AgentStream:
    """`clock` gives the seconds since the function was called."""

    def __init__(self, label: str, clock: Callable[[], float]) -> None:
        self._label, self._clock = label, clock
        self._texts: list[str] = []
        self._clips: list[Audio] = []
        self._text_size = self._audio_size = 0
        self._answer = AnswerStart()
        self._timer = StreamTimer()
        # Set once the function has yielded its last piece.
        self.times: Times | None = None
        # A thread cannot be cancelled, so it stops at its next piece.
        self.is_abandoned = False

    def read(self, pieces: Iterator[Any]) -> None:
        for piece in pieces:
            if self.is_abandoned:
                return
            self._add(piece)
        self.times = self._timer.ended(self._now())

    async def read_async(self, pieces: AsyncIterator[Any]) -> None:
        async with contextlib.AsyncExitStack() as stack:
            if isinstance(pieces, AsyncGenerator):
                stack.push_async_callback(pieces.aclose)
            async for piece in pieces:
                self._add(piece)
        self.times = self._timer.ended(self._now())

    async def reply(self) -> Reply:
        audio = await asyncio.to_thread(joined, self._clips) if self._clips else None
        return Reply(encodable("".join(self._texts)), audio=audio)

    def _add(self, piece: Any) -> None:
        now = self._now()
        if isinstance(piece, str):
            self._text_size += size_of(piece)
            check_size(self._text_size, MOST_REPLY_BYTES, self._label)
            self._texts.append(piece)
            self._timer.note(self._answer.feed(piece), now)
        elif isinstance(piece, Audio):
            # Read now, as the next piece may go into the same file.
            content = piece.data
            self._audio_size += len(content)
            check_size(self._audio_size, MOST_BULKY_BYTES, self._label)
            if content and not _EMPTY_WAV.fullmatch(content):
                self._clips.append(Audio(content))
                self._timer.note([FIRST_AUDIO], now)
        elif piece is not None:
            raise SampleError(f"{self._label} yielded {type(piece).__name__}, where text or Audio was expected")

    def _now(self) -> float:
        return round(self._clock(), DIGITS)
