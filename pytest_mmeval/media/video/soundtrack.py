"""A video's sound as a clip, in step with its frames."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio.clip import Audio, StreamedEdit
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.formats import by_signature
from pytest_mmeval.media.stretches import OVERSHOOT_SECONDS, stretch_in_words
from pytest_mmeval.media.transforms import Edited

from .formats import FORMATS
from .reading import VideoFacts
from .recording import recording_of

if TYPE_CHECKING:
    from pytest_mmeval.media.audio.sound import Frames

# As a WAV of speech.
_BYTES_A_SECOND = 32_000


def within(facts: VideoFacts, start: float, end: float | None, name: str) -> tuple[float, float]:
    """The start and the end of a cut. Raises SampleError if the video does not have that stretch."""
    if start >= facts.seconds or (end or 0) > facts.seconds + OVERSHOOT_SECONDS:
        raise SampleError(f"{name}: the cut is outside the file, which lasts {facts.seconds:,.2f} s")
    return start, facts.seconds if end is None else min(end, facts.seconds)


@dataclass(frozen=True)
class Soundtrack(StreamedEdit):
    """The sound between two times of the video. Where it starts later, pauses or ends earlier, there is silence."""

    name = "soundtrack"

    start: float
    end: float | None

    def __str__(self) -> str:
        if not self.start and self.end is None:
            return "its sound"
        return f"its sound, {stretch_in_words(self.start, self.end)}"

    def seconds(self, original: Audio) -> float:
        start, end = self.on_clock_of_sound(original)
        return round(end - start, 6)

    def frames(self, original: Audio, start: float) -> Frames:
        from pytest_mmeval.media.audio import sound

        first, end = self.on_clock_of_sound(original)
        first += start
        if first < end:
            yield from sound.first_seconds(_between_silences(original, first), end - first)

    def on_clock_of_sound(self, original: Audio) -> tuple[float, float]:
        with original.source.opened() as file:
            format = by_signature(FORMATS, file)
        if format is None:
            raise SampleError(f"{original.name}: not video in a known format")
        facts = recording_of(original.source, format).facts
        if facts.sound_starts is None:
            raise SampleError(f"{original.name}: the video has no sound. Its `has_sound` tells that beforehand.")
        start, end = within(facts, self.start, self.end, f"{original.name} ({self})")
        return start - facts.sound_starts, end - facts.sound_starts


def _between_silences(clip: Audio, start: float) -> Frames:
    """It never ends. Before the clip's start, which is at 0, and after its end, it is silent."""
    from pytest_mmeval.media.audio.decoders import silence

    piece, rate = next(clip.frames_as_played(0))
    channels = piece.shape[1]
    yield from silence(-start, rate, channels)
    yield from clip.frames_as_played(max(0, start))
    while True:
        yield from silence(1, rate, channels)


class SoundOfVideo(Edited):
    edit: Soundtrack
    original: Audio

    def __init__(self, video: Media, file: Audio, edit: Soundtrack) -> None:
        super().__init__(file, edit)
        self.taken_from = self._video = video

    @property
    def size(self) -> int:
        start, end = self._stretch
        return round((end - start) * _BYTES_A_SECOND)

    def recipe(self) -> list[Any]:
        return ["soundtrack", self._video.digest, *self._stretch]

    @functools.cached_property
    def _stretch(self) -> tuple[float, float]:
        return self.edit.on_clock_of_sound(self.original)
