"""What is known of one video file. Its samples share that, since a set asks several questions about each video."""

import functools
import os
import threading
from pathlib import Path

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.sources import File, Source

from .reading import VideoFacts, frames_at, open_track, survey

# Both are part of a frame's identity in the journal.
LONGEST_SIDE, JPEG_QUALITY = 768, 90


class Recording:
    """Each thing is found once, by whichever thread needs it first."""

    def __init__(self, source: Source, format: str) -> None:
        self.source, self.format = source, format
        self._facts: VideoFacts | None = None
        self._digest: str | None = None
        self._latest: tuple[tuple[float, ...], list[bytes]] = (), []
        # One for each, so that a body which asks for the length does not wait for another's frames.
        self._surveying, self._digesting, self._decoding = threading.Lock(), threading.Lock(), threading.Lock()

    @property
    def facts(self) -> VideoFacts:
        with self._surveying:
            if self._facts is None:
                self._facts = survey(self.source, self.format)
            return self._facts

    @property
    def digest(self) -> str:
        with self._digesting:
            self._digest = self._digest or self.source.find_digest()
        if self._digest is None:
            raise SampleError(f"{self.source.name}: cannot be read")
        return self._digest

    def jpegs_at(self, times: tuple[float, ...]) -> list[bytes]:
        from .appearance import as_jpeg, as_seen

        with self._decoding:
            if self._latest[0] != times:
                with open_track(self.source, self.format) as track, open_track(self.source, self.format) as scout:
                    frames = frames_at(track, scout, times)
                    pictures = (as_seen(frame, track.pixel_aspect, LONGEST_SIDE) for frame in frames)
                    self._latest = times, [as_jpeg(picture, JPEG_QUALITY) for picture in pictures]
            return self._latest[1]


def recording_of(source: Source, format: str) -> Recording:
    if not isinstance(source, File):
        return Recording(source, format)
    try:
        status = os.stat(source.origin)
    except OSError as error:
        raise SampleError(f"{source.name}: cannot be read: {error.strerror}") from None
    version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    with _finding:
        return _shared(source.origin, format, version)


_finding = threading.Lock()


@functools.lru_cache(maxsize=16)
def _shared(path: Path, format: str, version: tuple[int, ...]) -> Recording:
    """`version` makes the cache miss once the file has changed."""
    return Recording(File(path, "video"), format)
