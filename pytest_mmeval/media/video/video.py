"""Videos. A file may be far too large to hold, so only those who want it as bytes make us read it whole."""

from __future__ import annotations

import asyncio
import copy
import functools
import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.image import Image
from pytest_mmeval.media.sources import MAX_MEDIA_BYTES
from pytest_mmeval.media.stretches import ROUNDING_SECONDS, stretch_in_words
from pytest_mmeval.media.transforms import Edit, Edited, edit_from

from .formats import FORMATS, WIRE_FORMS
from .frames import Frame, FrameOfVideo, Sampling
from .reading import VideoFacts
from .recording import Recording, recording_of
from .soundtrack import SoundOfVideo, Soundtrack, within

if TYPE_CHECKING:
    import PIL.Image

DEFAULT_FRAMES, MAX_FRAMES = 16, 2048


class Video(Media):
    """A video: a path or encoded bytes. Its `digest` is that of the stored file, also where it is a cut of that."""

    kind = "video"
    plural = "videos"
    noun = "video"
    named_to_judge = "frames of the video"
    formats = FORMATS
    wire_forms = WIRE_FORMS
    element = "video"
    most_shown_bytes = 16 << 20

    @property
    def seconds(self) -> float:
        """The time for which it plays."""
        start, end = self._span
        return round(end - start, 6)

    @property
    def has_sound(self) -> bool:
        return self._recording.facts.sound_starts is not None

    @functools.cached_property
    def audio(self) -> Audio:
        """Its sound, which is as long as the video. It is decoded only when it is used."""
        self._used = True
        file = Audio(self._stored.source)
        # With a copy, or the two would keep each other, and the decoded sound, until the garbage collector comes by.
        clip = Audio(SoundOfVideo(copy.copy(self), file, Soundtrack(self._cut.start, self._cut.end)))
        clip.column = self.column
        return clip

    def frames(self, n: int = DEFAULT_FRAMES) -> list[Frame]:
        """The picture in the middle of each of `n` equal stretches of time. They are decoded when one is first used."""
        if not isinstance(n, int) or not 1 <= n <= MAX_FRAMES:
            raise ValueError(f"video.frames takes a whole number from 1 to {MAX_FRAMES:,}, not {n!r}")
        source = self.source
        if isinstance(source, Edited) and isinstance(source.edit, EachFrame):
            assert isinstance(source.original, Video)
            # The frames get a source of the same class, which says whether a report can make them again.
            return [each.with_source(type(source)(each, source.edit.of_picture)) for each in source.original.frames(n)]
        start, end = self._span
        times = [(index + 0.5) * (end - start) / n for index in range(n)]
        sampling = Sampling(self._recording, tuple(round(start + time, 6) for time in times))
        frames = [Frame(FrameOfVideo(self, sampling, index)) for index in range(n)]
        for frame, time in zip(frames, times, strict=True):
            frame.seconds, frame.column = round(time, 6), self.column
        return frames

    @property
    def digest(self) -> str:
        if self._digest is None:
            self._digest = self._recording.digest
        return self._digest

    @property
    def identity(self) -> str:
        if self._identity is None:
            recipe: list[Any] = [self.digest, *self._span]
            # The user's own function may have changed under the same name.
            if self._picture_edits:
                recipe += [self.source.transforms(), [frame.digest for frame in self.frames()]]
            self._identity = digest(recipe)
        return self._identity

    @property
    def byte_count(self) -> int:
        return round(self._stored.source.size * self.seconds / self._recording.facts.seconds)

    def reference(self) -> dict[str, Any]:
        reference = {**super().reference(), "digest": self._digest}
        if "transforms" in reference:
            reference["origin"] = {"kind": self.kind, "digest": self._digest}
        return reference

    @property
    def lacks_digest(self) -> bool:
        return (self._used or self.source.is_read) and self.given and self._digest is None

    def find_digest(self) -> None:
        try:
            self._digest = self.digest
        except SampleError:
            self._digest = self._stored.source.find_digest()

    def differs_from(self, original: Media) -> bool:
        assert isinstance(original, Video)
        pairs = zip(self.frames(), original.frames(), strict=True)
        return bool(self.identity) and any(ours.digest != theirs.digest for ours, theirs in pairs)

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        """Without its sound, which goes only where `audio` is passed."""
        from . import writing

        if self._picture_edits or self._cut.changes(self._stored):
            return "mp4", self._as_mp4(None)
        if self.byte_count > MAX_MEDIA_BYTES:
            raise SampleError(
                f"{self.name}: over the limit of {MAX_MEDIA_BYTES >> 20} MiB for a video that is sent as a file. "
                "Send frames, with --frames=N."
            )
        recording = self._recording
        return recording.format, writing.without_sound(recording) if self.has_sound else self._stored.data

    async def check(self) -> None:
        await asyncio.to_thread(lambda: self.seconds)

    def _is_quickly_examined(self) -> bool:
        return False

    def inspect(self) -> VideoFacts:
        """To decode all of a set's videos would take days, so this decodes the frames that a run sends by default."""
        self.frames()[0].encoded()
        return self._recording.facts._replace(seconds=self.seconds)

    @classmethod
    def summarise(cls, facts: Sequence[VideoFacts], counted: str, formats: str) -> str:
        seconds = [video.seconds for video in facts]
        largest = max(facts, key=lambda video: video.width * video.height)
        with_sound = sum(video.sound_starts is not None for video in facts)
        return (
            f"{counted}, {sum(seconds) / 3600:,.2f} hours ({sum(seconds):,.0f} s): {formats}; "
            f"{min(seconds):,.1f} to {max(seconds):,.1f} s each; "
            f"the largest is {largest.width:,} by {largest.height:,}; {with_sound:,} with sound"
        )

    @property
    def _stored(self) -> Video:
        """The video before any edit."""
        original = self.source.original if isinstance(self.source, Edited) else None
        return original._stored if isinstance(original, Video) else self

    @property
    def _edits(self) -> list[Edit[Any]]:
        source = self.source
        if isinstance(source, Edited) and isinstance(source.original, Video):
            return [*source.original._edits, source.edit]
        return []

    @property
    def _cut(self) -> VideoCut:
        """Only a row's times cut a video, so there is one cut at most."""
        return next((edit for edit in self._edits if isinstance(edit, VideoCut)), VideoCut(0.0, None))

    @property
    def _picture_edits(self) -> list[Edit[Any]]:
        return [edit.of_picture for edit in self._edits if isinstance(edit, EachFrame)]

    @property
    def _span(self) -> tuple[float, float]:
        return within(self._recording.facts, self._cut.start, self._cut.end, self.name)

    @functools.cached_property
    def _recording(self) -> Recording:
        self._used = True
        stored = self._stored
        return recording_of(self.source, self.format) if stored is self else stored._recording

    def _as_mp4(self, sound: Audio | None) -> bytes:
        from . import writing

        return writing.as_mp4(self._recording, self._span, self._edited_picture, sound)

    def _edited_picture(self, picture: PIL.Image.Image) -> PIL.Image.Image:
        for edit in self._picture_edits:
            file = io.BytesIO()
            picture.save(file, "BMP")
            picture = Image(edit.render(Image(file.getvalue()))).open().convert("RGB")
        return picture


class _VideoEdit(Edit[Video]):
    kind = "video"
    suffix = ".mp4"

    def render(self, original: Video) -> bytes:
        edited = original.with_source(Edited(original, self))
        return edited._as_mp4(edited.audio if edited.has_sound else None)


@dataclass(frozen=True)
class VideoCut(_VideoEdit):
    """In seconds from the video's start. Without an end, it runs to the file's."""

    name = "cut"

    start: float
    end: float | None

    def __str__(self) -> str:
        return stretch_in_words(self.start, self.end)

    def changes(self, original: Video) -> bool:
        start, end = within(original._recording.facts, self.start, self.end, f"{original.name} ({self})")
        return start > 0 or end < original.seconds - ROUNDING_SECONDS


@dataclass(frozen=True)
class EachFrame(_VideoEdit):
    """Applies an edit of pictures, or the one that a record describes, to each frame."""

    name = "each_frame"

    edit: Edit[Any] | Mapping[str, Any]

    def __str__(self) -> str:
        return str(self.of_picture)

    @property
    def of_picture(self) -> Edit[Any]:
        return self.edit if isinstance(self.edit, Edit) else edit_from("image", self.edit)

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "edit": self.of_picture.describe()}


@dataclass(frozen=True)
class OneFrame(Edit[Video]):
    """How a record points at one of `Video.frames`."""

    kind = "video"
    name = "frame"

    index: int
    count: int

    def apply(self, media: Media) -> Media:
        return self._of(media) if isinstance(media, Video) else media

    def render(self, original: Video) -> bytes:
        return self._of(original).data

    def _of(self, video: Video) -> Frame:
        if self.count not in range(1, MAX_FRAMES + 1) or self.index not in range(self.count):
            raise SampleError(f"{video.name} has no frame {self.index!r} of {self.count!r}")
        return video.frames(self.count)[self.index]
