"""The frames of a video, as pictures that are decoded only when their bytes are wanted."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any, Self

from pytest_mmeval.media import cache
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.image import Image
from pytest_mmeval.media.sources import Source

from .recording import JPEG_QUALITY, LONGEST_SIDE, Recording

# Roughly, in a JPEG of our quality.
_PIXELS_A_BYTE = 6


class Frame(Image):
    """The picture that a video shows so many `seconds` after its start."""

    seconds = 0.0

    def with_source(self, source: Source) -> Self:
        frame = super().with_source(source)
        frame.seconds = self.seconds
        return frame

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        # We made this JPEG ourselves, so it needs no check.
        if isinstance(self.source, FrameOfVideo) and (accepted is None or "jpeg" in accepted):
            return "jpeg", self.data
        return super().encoded(accepted)


class Sampling:
    """Frames that are wanted together, and so are decoded in one pass. `times` count from the file's start."""

    def __init__(self, recording: Recording, times: tuple[float, ...]) -> None:
        self.recording, self.times = recording, times
        self._jpegs: list[bytes] = []

    def jpeg(self, index: int) -> bytes:
        if not self._jpegs:
            self._jpegs = self.recording.jpegs_at(self.times)
        return self._jpegs[index]


class FrameOfVideo(Source):
    def __init__(self, video: Media, sampling: Sampling, index: int) -> None:
        self._video, self._sampling, self._index = video, sampling, index
        self.name = f"{video.name} (frame {index + 1} of {len(sampling.times)})"
        self.origin, self.taken_from = video.source.origin, video

    @property
    def is_slow(self) -> bool:
        return not self.is_read

    @property
    def size(self) -> int:
        facts = self._sampling.recording.facts
        return min(facts.width * facts.height, LONGEST_SIDE**2) // _PIXELS_A_BYTE

    def file(self) -> Path:
        return cache.keep(self.content)

    def transforms(self) -> list[dict[str, Any]]:
        own = {"name": "frame", "index": self._index, "count": len(self._sampling.times)}
        return [*self._video.source.transforms(), own]

    def recipe(self) -> list[Any]:
        return ["frame", self._video.digest, self._sampling.times[self._index], LONGEST_SIDE, JPEG_QUALITY]

    def _read(self) -> bytes:
        return self._sampling.jpeg(self._index)
