"""Clips. NumPy and the decoders load only when samples are wanted, so a WAV passes without them."""

from __future__ import annotations

import copy
import functools
import io
import os
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Self

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.formats import Format
from pytest_mmeval.media.sources import MAX_MEDIA_BYTES, File, Source
from pytest_mmeval.media.transforms import Edit, Edited

from .containers import Contents, Damaged, survey
from .formats import FORMATS, NEEDS_FFMPEG, WIRE_FORMS, recognise
from .pcm import as_wav

if TYPE_CHECKING:
    from .sound import Frames, Samples

# The encodings within a WAV that browsers play.
_PLAYABLE_WAV = ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT")


class ClipFacts(NamedTuple):
    seconds: float
    rate: int


class Audio(Media):
    """A clip: a path or encoded bytes, and the dataset's own transcript if it has one."""

    kind = "audio"
    plural = "clips"
    noun = "clip"
    named_to_judge = "audio"
    formats = FORMATS
    wire_forms = WIRE_FORMS
    element = "audio"

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes | Source | None,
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

    @classmethod
    def recognise(cls, file: BinaryIO) -> str | None:
        return recognise(file)

    def with_source(self, source: Source) -> Self:
        clip = super().with_source(source)
        clip.transcript, clip._transcript_is_answer = self.transcript, self._transcript_is_answer
        return clip

    def without_transcript(self) -> Self:
        clip = copy.copy(self)
        clip.transcript = None
        return clip

    def for_model(self) -> Self:
        clip = super().for_model()
        return clip.without_transcript() if self._transcript_is_answer else clip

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
        source = self.source
        if isinstance(source, Edited) and isinstance(source.original, Audio):
            if not source.edit.changes(source.original):
                return source.original.seconds
            if isinstance(source.edit, StreamedEdit):
                return source.edit.seconds(source.original)
        contents = self._contents
        if all(part.seconds for part in contents.parts):
            return sum(part.seconds or 0 for part in contents.parts)
        from .decoders import Decoder

        with self.source.opened() as file:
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
        self._used = True
        source = self.source
        if isinstance(source, Edited) and isinstance(source.original, Audio):
            if not source.edit.changes(source.original):
                return source.original.frames(start)
            if isinstance(source.edit, StreamedEdit):
                return source.edit.frames(source.original, start)
        return self._decode(self._contents, start)

    def frames_as_played(self, start: float) -> Frames:
        """As `frames`, for a video's file: of its default track, and with silence where that has gaps."""
        return self._decode(self._contents, start, as_played=True)

    def _decode(self, contents: Contents, start: float, *, as_played: bool = False) -> Frames:
        from .decoders import Decoder

        with self.source.opened() as file:
            yield from Decoder(file, contents, self.format, self.name, as_played=as_played).frames(start)

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        data, format = self.data, self.format
        part, *others = self._contents.parts
        if others or part.needs_ffmpeg or (accepted is not None and format not in accepted):
            return "wav", self._as_plain_wav()
        if not self._is_uncompressed_wav():
            self._check_by_decoding()
        return format, part.prefix + data[part.start : part.end]

    def _as_plain_wav(self) -> bytes:
        from . import sound

        return sound.to_wav(self.frames(), self.name)

    def _check_by_decoding(self) -> None:
        if self._is_checked:
            return
        for _ in self.frames():
            pass
        self._is_checked = True

    def is_ready(self, accepted: Collection[str] | None) -> bool:
        if not self.data.startswith(b"RIFF") or not self._is_uncompressed_wav():
            return False
        return (not accepted or "wav" in accepted) and len(self._contents.parts) == 1

    def _is_uncompressed_wav(self) -> bool:
        """Its framing then shows any damage that decoding would."""
        return self.format == "wav" and self._contents.parts[0].seconds is not None

    @classmethod
    def shrunk(cls, format: str, content: bytes, accepted: Collection[str]) -> tuple[str, bytes]:
        from . import sound

        if format == "wav" and "flac" in accepted:
            flac = sound.exact_flac(content)
            if flac and len(flac) < len(content):
                return "flac", flac
        return format, content

    def _misleads(self) -> bool:
        # We do not read the framing of these formats, so only decoding shows that a file is cut short.
        if self.format in NEEDS_FFMPEG:
            self._check_by_decoding()
        return self._contents.misleads

    def _is_quickly_examined(self) -> bool:
        return self.data.startswith(b"RIFF")

    def inspect(self) -> ClipFacts:
        seconds, rate = 0.0, 0
        for piece, rate in self.frames():
            seconds += len(piece) / rate
        return ClipFacts(seconds, rate)

    @classmethod
    def summarise(cls, facts: Sequence[ClipFacts], counted: str, formats: str) -> str:
        seconds = [clip.seconds for clip in facts]
        rates = ", ".join(f"{rate / 1000:g}" for rate in sorted({clip.rate for clip in facts}))
        return (
            f"{counted}, {sum(seconds) / 3600:,.2f} hours ({sum(seconds):,.0f} s): {formats}; "
            f"{min(seconds):,.1f} to {max(seconds):,.1f} s each; {rates} kHz"
        )

    def for_browsers(self) -> tuple[Format, bytes | None]:
        import soundfile

        format, converted = super().for_browsers()
        if converted is None and self.format == "wav":
            with self.source.opened() as file:
                is_playable = soundfile.info(file).subtype in _PLAYABLE_WAV
            if not is_playable:
                return format, self._as_plain_wav()
        return format, converted

    def _opens_as_stored(self) -> bool:
        """The first bytes are not enough to go by: a text in UTF-16 starts as an MP3 does."""
        import soundfile

        if self.format in NEEDS_FFMPEG:
            return next(self.frames(), None) is not None
        try:
            with self.source.opened() as file:
                return bool(soundfile.info(file).frames)
        except soundfile.LibsndfileError:
            return False

    @property
    def _contents(self) -> Contents:
        if self._surveyed is None:
            self._surveyed = self._survey()
        return self._surveyed

    def _survey(self) -> Contents:
        format = self.format
        try:
            with self.source.opened() as file:
                if self.source.is_read or not isinstance(self.source, File):
                    return survey(file, format)
                status = os.fstat(file.fileno())
                version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
                return _survey_once(self.source.origin, format, version)
        except Damaged as damage:
            raise SampleError(f"{self.name}: {damage}") from None


class StreamedEdit(Edit[Audio]):
    """An edit that works piece by piece, so that hours of sound are never held in memory."""

    kind = "audio"

    @abstractmethod
    def frames(self, original: Audio, start: float) -> Frames:
        """As `Audio.frames`, of the edited clip."""

    @abstractmethod
    def seconds(self, original: Audio) -> float:
        """The length of the edited clip."""

    def render(self, original: Audio) -> bytes:
        from . import sound

        return sound.to_wav(self.frames(original, 0), f"{original.name} ({self})")


@functools.lru_cache(maxsize=256)
def _survey_once(path: Path, format: str, version: tuple[int, ...]) -> Contents:
    """Hundreds of clips may be cut from one long file. `version` makes the cache miss once the file has changed."""
    with path.open("rb") as file:
        return survey(file, format)


def silence() -> Audio:
    """A clip of one silent second."""
    return Audio(as_wav(bytes(32_000), 16_000))
