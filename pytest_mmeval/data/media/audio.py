"""Clips. NumPy and the decoders load only when samples are wanted, so a WAV passes without them."""

from __future__ import annotations

import copy
import functools
import io
import os
import struct
import wave
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any, Self

from pytest_mmeval.errors import SampleError

from .base import MAX_MEDIA_BYTES, Media
from .formats import AUDIO_FORMATS

if TYPE_CHECKING:
    from .audio_decoders import Samples

# Writers that stream put a huge size where they do not know the real one.
_UNKNOWN_SIZE = 0x7FFF0000


class Audio(Media):
    """A clip: a path or encoded bytes, and the dataset's own transcript if it has one."""

    kind = "audio"
    formats = AUDIO_FORMATS

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes | None,
        transcript: str | None = None,
        *,
        problem: str = "",
    ) -> None:
        super().__init__(source, problem=problem)
        self.transcript = transcript
        # Set where the transcript is what the benchmark expects as the answer.
        self._transcript_is_answer = False

    def for_model(self) -> Self:
        clip = super().for_model()
        if self._transcript_is_answer:
            clip = copy.copy(clip)
            clip.transcript = None
        return clip

    @classmethod
    def from_samples(cls, samples: Any, rate: int) -> Audio:
        """A 16-bit WAV of these samples, which run from -1 to 1."""
        import numpy
        import soundfile

        wav = io.BytesIO()
        soundfile.write(wav, numpy.clip(samples, -1, 1), rate, format="WAV", subtype="PCM_16")
        return cls(wav.getvalue())

    @functools.cached_property
    def seconds(self) -> float:
        """The length of the sound. A compressed clip is decoded to find it, since its header may be wrong."""

        from . import audio_decoders

        if self.format in ("wav", "rf64", "aiff") and (stated := audio_decoders.stated_seconds(self._source())):
            return stated
        return round(sum(len(piece) / rate for piece, rate in self._frames()), 6)

    def samples(self, rate: int = 16_000) -> Samples:
        """The whole clip as mono float32 at this rate."""

        from . import audio_decoders

        return audio_decoders.joined(self.blocks(60, rate), self.name, MAX_MEDIA_BYTES // 2)

    def blocks(self, seconds: float, rate: int = 16_000) -> Iterator[Samples]:
        """The clip as mono float32 blocks of this length (the last may be shorter), decoded as they are used."""

        from . import audio_decoders

        return audio_decoders.mono_blocks(self._frames(), max(1, round(seconds * rate)), rate)

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        data = self.data
        if self.is_ready(accepted):
            self._check_wav(data)
            return "wav", data

        from . import audio_decoders

        if accepted is None or self.format in accepted:
            if audio_decoders.can_decode(self.format):
                for _ in self._frames():
                    pass
            return self.format, data
        return "wav", audio_decoders.to_wav(self._frames(), self.name, MAX_MEDIA_BYTES)

    def is_ready(self, accepted: Collection[str] | None) -> bool:
        return self.data.startswith(b"RIFF") and self.format == "wav" and (not accepted or "wav" in accepted)

    def _frames(self) -> Iterator[tuple[Samples, int]]:

        found = self.format
        from . import audio_decoders

        return audio_decoders.frames(self._source(), found, self.name)

    def _source(self) -> str | io.BytesIO:
        return str(self.path) if self._data is None else io.BytesIO(self._data)

    def _check_wav(self, data: bytes) -> None:
        at, described = 12, False
        while at + 8 <= len(data):
            chunk, size = struct.unpack_from("<4sI", data, at)
            at += 8
            if chunk == b"fmt " and size >= 16 and at + 16 <= len(data):
                described = all(struct.unpack_from("<HHI", data, at))
            if chunk == b"data" and described:
                if len(data) == at:
                    raise SampleError(f"{self.name}: the clip has no sound in it")
                if len(data) - at + 1 < size < _UNKNOWN_SIZE:
                    raise SampleError(f"{self.name}: cut short: {len(data) - at:,} of {size:,} bytes are there")
                return
            at += size + size % 2
        raise SampleError(f"{self.name}: the WAV header is corrupt")


def silence() -> Audio:
    """One second of it."""
    wav = io.BytesIO()
    with wave.open(wav, "wb") as writer:
        writer.setparams((1, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(bytes(32_000))
    return Audio(wav.getvalue())
