"""Gathers what a Python function yields into one reply, and notes when its first token and first audio came."""

import asyncio
import contextlib
import re
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from typing import Any

from pytest_mmeval.data.media.audio import Audio
from pytest_mmeval.errors import SampleError
from pytest_mmeval.metric import FIRST_AUDIO, FIRST_TOKEN
from pytest_mmeval.models import functions
from pytest_mmeval.models.http.stream import note_firsts
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.speech import joined
from pytest_mmeval.models.wire.answer_start import AnswerStart
from pytest_mmeval.text import encodable

_EMPTY_WAV = re.compile(rb"RIFF.{32}data\0{4}", re.DOTALL)


class AgentStream:
    """`clock` gives the seconds since the function was called."""

    def __init__(self, label: str, clock: Callable[[], float]) -> None:
        self._label, self._clock = label, clock
        self._texts: list[str] = []
        self._clips: list[Audio] = []
        self._answer = AnswerStart()
        self._firsts: dict[str, float] = {}

    async def gather(self, pieces: Iterator[Any] | AsyncIterator[Any]) -> Reply:
        if isinstance(pieces, AsyncIterator):
            async with contextlib.AsyncExitStack() as stack:
                if isinstance(pieces, AsyncGenerator):
                    stack.push_async_callback(pieces.aclose)
                async for piece in pieces:
                    self._add(piece)
        else:
            await self._gather_in_thread(pieces)
        seconds = self._now()
        audio = await asyncio.to_thread(joined, self._clips) if self._clips else None
        text = encodable("".join(self._texts))
        first_token, first_audio = self._firsts.get(FIRST_TOKEN), self._firsts.get(FIRST_AUDIO)
        return Reply(text, seconds=seconds, first_token=first_token, first_audio=first_audio, audio=audio)

    async def _gather_in_thread(self, pieces: Iterator[Any]) -> None:
        abandoned = threading.Event()

        def gather() -> None:
            for piece in pieces:
                if abandoned.is_set():
                    return
                self._add(piece)

        try:
            await functions.call(gather)
        finally:
            abandoned.set()

    def _add(self, piece: Any) -> None:
        now = self._now()
        if isinstance(piece, str):
            self._texts.append(piece)
            note_firsts(self._firsts, self._answer.feed(piece), now)
        elif isinstance(piece, Audio):
            # Read now, as the next piece may go into the same file.
            content = piece.data
            if content and not _EMPTY_WAV.fullmatch(content):
                self._clips.append(Audio(content))
                self._firsts.setdefault(FIRST_AUDIO, now)
        elif piece is not None:
            raise SampleError(f"{self._label} yielded {type(piece).__name__}, where text or Audio was expected")

    def _now(self) -> float:
        return round(self._clock(), 4)
