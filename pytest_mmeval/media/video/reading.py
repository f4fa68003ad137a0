"""Reads a video's track of pictures through PyAV, by seeking. Times count from where a player starts."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio.containers import Damaged
from pytest_mmeval.media.ffmpeg import open_container, played
from pytest_mmeval.media.image.limits import MAX_PIXELS
from pytest_mmeval.media.sources import Source

from .containers import check_whole
from .formats import DEMUXERS

# Later than the end of any video.
_FAR_SECONDS = 10**7
# How long the only frame of a video lasts, if nothing says.
_LONE_FRAME_SECONDS = 0.04
# Matroska rounds each time to a millisecond.
_ROUNDING_SECONDS = 0.0006
# Encoders pad sound at both ends. Only sound that lasts longer than this beyond the picture lengthens the video.
_PADDING_SECONDS = 0.5


class VideoFacts(NamedTuple):
    seconds: float
    # As stored, so before it is turned upright.
    width: int
    height: int
    # How many seconds after the start its sound begins. None if it has no sound.
    sound_starts: float | None


class Track:
    """The pictures of an open file."""

    def __init__(self, container: Any, name: str) -> None:
        import av

        self.container, self._name = container, name
        # The cover of an album is a stream of pictures too.
        streams = [
            each for each in container.streams.video if not each.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams:
            raise SampleError(f"{name}: it has no moving picture. If it is sound, name its column with audio=.")
        self.stream = played(streams)
        self._sound: Any = played(container.streams.audio) if container.streams.audio else None
        codec = self.stream.codec_context
        # Some versions of PyAV crash the process if they are asked to decode such a stream.
        if codec is None:
            raise SampleError(f"{name}: the video is corrupt, or in a codec that FFmpeg does not know")
        if codec.width * codec.height > MAX_PIXELS:
            raise SampleError(f"{name}: its frames are over the limit of {MAX_PIXELS:,} pixels")
        self._tick, self._first = float(self.stream.time_base), self.stream.start_time
        if self._first is None:
            self._first = next((packet.pts for packet in self.packets()), 0)
        if self._sound and self._sound.start_time is not None and self._sound_starts < -_PADDING_SECONDS:
            self._first += round(self._sound_starts / self._tick)

    @property
    def _sound_starts(self) -> float:
        return self._time_of_sound(self._sound.start_time or 0)

    def _time_of_sound(self, ticks: int) -> float:
        return float(ticks * self._sound.time_base - self._first * self._tick)

    @property
    def pixel_aspect(self) -> float:
        return float(self.stream.sample_aspect_ratio or 1)

    def time_of(self, frame_or_packet: Any) -> float:
        return float((frame_or_packet.pts - self._first) * self._tick)

    def packets(self) -> Iterator[Any]:
        return (packet for packet in self.container.demux(self.stream) if packet.pts is not None)

    def facts(self) -> VideoFacts:
        seconds, sound_starts = self._picture_ends(), None
        if self._sound:
            sound_starts, sound_ends = round(self._sound_starts, 6), self._sound_ends()
            # A screen recorder stores no frames while nothing moves, and the last one stays up as the voice goes on.
            if sound_ends > seconds + _PADDING_SECONDS:
                seconds = sound_ends
        codec = self.stream.codec_context
        return VideoFacts(round(seconds, 6), codec.width, codec.height, sound_starts)

    def _sound_ends(self) -> float:
        """It is 0 if the sound ends before the last key frame."""
        self._seek(_FAR_SECONDS)
        packets = (each for each in self.container.demux(self._sound) if each.pts is not None and not each.is_discard)
        return max((self._time_of_sound(each.pts + (each.duration or 0)) for each in packets), default=0)

    def _picture_ends(self) -> float:
        """By the last packets, since a header may state no length, or that of another track."""
        self._seek(_FAR_SECONDS)
        shown, last = [], None
        for last in self.packets():
            # An editor may trim an MP4 by marking frames as not to be shown.
            if not last.is_discard:
                shown.append((self.time_of(last), (last.duration or 0) * self._tick))
        # A download that broke off may have left zeros in the place of the rest.
        if last is None or last.is_corrupt or (last.size and not any(bytes(last))):
            raise SampleError(f"{self._name}: cut short: its last frames are missing")
        if not shown:
            return float((self.stream.duration or 0) * self._tick) or _LONE_FRAME_SECONDS
        *earlier, (appears, lasts) = sorted(shown)
        # An MP4 lists its durations in the order in which frames are stored, and not with the frames that they are of.
        if "mp4" in self.container.format.name:
            lasts = shown[-1][1]
        return float(appears + (lasts or (appears - earlier[-1][0] if earlier else _LONE_FRAME_SECONDS)))

    def _seek(self, seconds: float) -> None:
        """To the key frame before that time."""
        self.container.seek(self._first + int(seconds / self._tick), stream=self.stream)

    def key_frame_before(self, seconds: float) -> float:
        self._seek(seconds)
        return next(map(self.time_of, self.packets()), 0.0)

    def frames_from(self, seconds: float) -> Iterator[Any]:
        """Begins with the frame that is on the screen at that time, or with an earlier one."""
        back = 0.0
        while True:
            self._seek(max(0.0, seconds - back))
            frames = self._decoded()
            first = next(frames, None)
            # A seek may land late, as where frames are stored out of their order.
            if first is not None and (back >= seconds or not self.is_after(first, seconds)):
                return itertools.chain([first], frames)
            if back >= seconds:
                raise SampleError(f"{self._name}: the video is corrupt: no frame can be decoded")
            back = 2 * back + 1

    def is_after(self, frame: Any, seconds: float) -> bool:
        return self.time_of(frame) > seconds + _ROUNDING_SECONDS

    def _decoded(self) -> Iterator[Any]:
        for frame in self.container.decode(self.stream):
            if frame.pts is None or frame.is_corrupt:
                place = "" if frame.pts is None else f" at {self.time_of(frame):,.1f} s"
                raise SampleError(f"{self._name}: the video is corrupt{place}")
            yield frame


@contextlib.contextmanager
def open_track(source: Source, format: str) -> Iterator[Track]:
    """What fails while it is read becomes a SampleError."""
    import av

    with source.opened() as file:
        file.seek(0)
        try:
            with open_container(file, DEMUXERS[format]) as container:
                yield Track(container, source.name)
        except (av.FFmpegError, ValueError) as error:
            raise SampleError(f"{source.name}: the video is corrupt: {getattr(error, 'strerror', error)}") from None


def survey(source: Source, format: str) -> VideoFacts:
    """Raises SampleError unless the file is whole. No frame is decoded."""
    try:
        with source.opened() as file:
            check_whole(file, DEMUXERS[format])
    except Damaged as damage:
        raise SampleError(f"{source.name}: {damage}") from None
    with open_track(source, format) as track:
        return track.facts()


def frames_at(track: Track, scout: Track, times: Sequence[float]) -> Iterator[Any]:
    """The frame that is on the screen at each of these rising times.

    The `scout` is the same file again. It tells whether a seek would skip anything, and the track keeps its place.
    """
    frames: Iterator[Any] = iter(())
    shown = coming = None
    for seconds in times:
        if shown is None or (coming is not None and scout.key_frame_before(seconds) > track.time_of(coming)):
            frames = track.frames_from(seconds)
            shown, coming = next(frames), next(frames, None)
        while coming is not None and not track.is_after(coming, seconds):
            shown, coming = coming, next(frames, None)
        yield shown
