"""Gathers what a Python function yields into one reply, and notes when its first token and first audio came."""

import asyncio
import contextlib
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import Any

from pytest_mmeval.data.media.audio import Audio
from pytest_mmeval.errors import SampleError
from pytest_mmeval.models import functions
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.speech import joined
from pytest_mmeval.text import encodable

# A WAV of this size has a header and no sample.
_BARE_WAV_BYTES = 44


class AgentStream:
    """`start` is when the function was called, by `time.perf_counter`."""

    def __init__(self, label: str, start: float) -> None:
        self._label, self._start = label, start
        self._texts: list[str] = []
        self._clips: list[Audio] = []
        self._first_token: float | None = None
        self._first_audio: float | None = None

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
        return Reply(text, seconds=seconds, first_token=self._first_token, first_audio=self._first_audio, audio=audio)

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
            if self._first_token is None and piece.strip():
                self._first_token = now
        elif isinstance(piece, Audio):
            # Read now, as the next piece may go into the same file.
            content = piece.data
            if content and not (content.startswith(b"RIFF") and len(content) == _BARE_WAV_BYTES):
                self._clips.append(Audio(content))
                self._first_audio = now if self._first_audio is None else self._first_audio
        elif piece is not None:
            raise SampleError(f"{self._label} yielded {type(piece).__name__}, where text or Audio was expected")

    def _now(self) -> float:
        return round(time.perf_counter() - self._start, 4)
