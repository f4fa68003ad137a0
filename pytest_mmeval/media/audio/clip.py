"""Clips. NumPy and the decoders load only when samples are wanted, so a WAV passes without them."""

from __future__ import annotations

import collections
import copy
import functools
import io
import os
import wave
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.base import MAX_MEDIA_BYTES, Media
from pytest_mmeval.media.formats import AUDIO_FORMATS, NEEDS_AV

from .containers import Contents, Damaged, survey

if TYPE_CHECKING:
    from .sound import Frames, Samples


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
        self._surveyed: Contents | None = None
        self._seconds: float | None = None
        self._is_checked = False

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

        if numpy.isnan(samples).any():
            raise SampleError("Audio.from_samples was given samples that are not numbers (NaN)")
        wav = io.BytesIO()
        soundfile.write(wav, numpy.clip(samples, -1, 1), rate, format="WAV", subtype="PCM_16")
        return cls(wav.getvalue())

    @property
    def seconds(self) -> float:
        """The length of the sound. The clip is decoded only if its container cannot tell."""
        if self._seconds is None:
            self._seconds = self._measure()
        return self._seconds

    def _measure(self) -> float:
        contents = self._contents
        if all(part.seconds for part in contents.parts):
            return sum(part.seconds or 0 for part in contents.parts)
        from .decoders import Decoder

        with self._opened() as file:
            return round(Decoder(file, contents, self.format, self.name).seconds(), 6)

    def samples(self, rate: int = 16_000) -> Samples:
        """The whole clip as mono float32 at this rate."""
        from . import sound

        return sound.joined(self.blocks(60, rate), self.name, MAX_MEDIA_BYTES // 2)

    def blocks(self, seconds: float, rate: int = 16_000) -> Iterator[Samples]:
        """The clip as mono float32 blocks of this length (the last may be shorter), decoded as they are used."""
        from . import sound

        return sound.mono_blocks(self.frames(), max(1, round(seconds * rate)), rate)

    def frames(self, start: float = 0) -> Frames:
        """The sound from this second on, in pieces of frames by channels, each with its rate."""
        from .decoders import Decoder

        self._used = True
        contents, format = self._contents, self.format

        def decode() -> Frames:
            with self._opened() as file:
                yield from Decoder(file, contents, format, self.name).frames(start)

        return decode()

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        data, format = self.data, self.format
        part, *others = self._contents.parts
        if others or part.needs_ffmpeg or (accepted is not None and format not in accepted):
            from . import sound

            return "wav", sound.to_wav(self.frames(), self.name, MAX_MEDIA_BYTES)
        if format != "wav":
            self._check_by_decoding()
        return format, part.prefix + data[part.start : part.end]

    def _check_by_decoding(self) -> None:
        from .decoders import can_decode

        if not self._is_checked and can_decode(self.format):
            collections.deque(self.frames(), maxlen=0)
            self._is_checked = True

    def is_ready(self, accepted: Collection[str] | None) -> bool:
        is_wav = self.data.startswith(b"RIFF") and self.format == "wav"
        return is_wav and (not accepted or "wav" in accepted) and len(self._contents.parts) == 1

    def _misleads(self) -> bool:
        # Their framing is FFmpeg's to read, so only decoding shows that one is cut short.
        if self.format in NEEDS_AV:
            self._check_by_decoding()
        return self._contents.misleads

    def _is_quickly_examined(self) -> bool:
        return self.data.startswith(b"RIFF")

    @property
    def _contents(self) -> Contents:
        if self._surveyed is None:
            self._surveyed = self._survey()
        return self._surveyed

    def _survey(self) -> Contents:
        format = self.format
        try:
            with self._opened() as file:
                if self._data is not None or self._path is None:
                    return survey(file, format)
                status = os.fstat(file.fileno())
                return _survey_once(self._path, format, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except Damaged as damage:
            raise SampleError(f"{self.name}: {damage}") from None


@functools.lru_cache(maxsize=256)
def _survey_once(path: Path, format: str, *_version: int) -> Contents:
    """Hundreds of clips may be cut from one long file."""
    with path.open("rb") as file:
        return survey(file, format)


def silence() -> Audio:
    """One second of it."""
    wav = io.BytesIO()
    with wave.open(wav, "wb") as writer:
        writer.setparams((1, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(bytes(32_000))
    return Audio(wav.getvalue())
