"""A clip as a microphone would give it, for a server that decides by itself when the user has finished."""

import asyncio
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.degradations.conditions import Degraded
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.protocols.realtime import Speech
from pytest_mmeval.models.protocols.realtime_session import RATE, detects_turns

from .speech_end import end_of_speech

_BYTES_A_SECOND = 2 * RATE
_PIECE_BYTES = _BYTES_A_SECOND // 50


class Piece(NamedTuple):
    pcm: bytes
    # When its last sample has been spoken, in seconds from the start of the clip.
    due: float
    ends_speech: bool


class PacedSpeech(NamedTuple):
    pcm: bytes
    # How many of those bytes pass before the speech has ended.
    spoken: int

    @property
    def seconds(self) -> float:
        return len(self.pcm) / _BYTES_A_SECOND

    def pieces(self) -> Iterator[Piece]:
        """Of 20 ms, and after the clip silence without end. One of them ends just where the speech does."""
        start = 0
        for end in itertools.count(self.spoken % _PIECE_BYTES or _PIECE_BYTES, _PIECE_BYTES):
            yield Piece(self.pcm[start:end].ljust(end - start, b"\0"), end / _BYTES_A_SECOND, end == self.spoken)
            start = end


async def speech_to_pace(request: Request) -> PacedSpeech | None:
    """None if we are to end the user's turn ourselves."""
    latest = request.fields["latest"]
    if not (latest and isinstance(latest[-1], Speech) and detects_turns(request.fields["session"])):
        return None
    speech = latest[-1]
    seconds = await asyncio.to_thread(lambda: end_of_speech(_clearest(speech.clip).samples(RATE), RATE))
    return PacedSpeech(speech.pcm, min(len(speech.pcm), 2 * max(1, round(seconds * RATE))))


def _clearest(clip: Audio) -> Audio:
    """--degrade moves nothing in time, but its babble or its echo would pass for more speech."""
    source = clip.source
    if isinstance(source, Degraded) and isinstance(source.original, Audio):
        return source.original if abs(source.original.seconds - clip.seconds) < 0.05 else clip
    return clip
