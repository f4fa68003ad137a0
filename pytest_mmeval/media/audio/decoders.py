"""Streams of decoded audio: through soundfile, or through PyAV for what soundfile cannot read."""

import collections
import io
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy
import soundfile

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.ffmpeg import open_container, played

from .containers import Contents, Part
from .formats import NEEDS_FFMPEG
from .sound import Frames, Samples

# FFmpeg's names for our formats, where they differ.
_DEMUXERS = {"m4a": "mp4", "webm": "matroska", "wma": "asf", "sphere": "nistsphere", "rf64": "wav"}
_READ_FRAMES = 1 << 16
# A lossy decoder needs the frames before the one that is wanted.
_RUN_UP_SECONDS = 1.0
_SPARE_SECONDS = 0.25
# No container puts this many bytes of its own between two packets, so a longer gap is damage.
_FRAMING_BYTES = 128
# Resampling from a lower rate than this would turn one piece into gigabytes.
_LOWEST_RATE = 100
# Less than this is a recorder's jitter, and too little to see against the picture.
_IN_STEP_SECONDS = 0.05


class _PartFile(io.RawIOBase):
    """Reads a part, with its prefix, as if it were a file of its own."""

    def __init__(self, file: BinaryIO, part: Part) -> None:
        self._file, self._part, self._at = file, part, 0
        self._size = len(part.prefix) + part.end - part.start

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._at, io.SEEK_END: self._size}
        self._at = max(0, origins[whence] + offset)
        return self._at

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), self._size - self._at)
        if wanted <= 0:
            return 0
        content = self._part.prefix[self._at : self._at + wanted]
        self._file.seek(self._part.start + max(0, self._at - len(self._part.prefix)))
        content += self._file.read(wanted - len(content))
        buffer[: len(content)] = content
        self._at += len(content)
        return len(content)


class _SoundFile(soundfile.SoundFile):  # type: ignore[misc]
    """Stops soundfile from seeking after each read. In an MP3 that silences the frames which depend on earlier ones."""

    def seekable(self) -> bool:
        return False


class Decoder:
    """Decodes an open file, part after part."""

    def __init__(self, file: BinaryIO, contents: Contents, format: str, name: str, *, as_played: bool = False) -> None:
        """`as_played` takes a video's default track, and keeps to the file's clock: a gap in it becomes silence."""
        self._file, self._parts, self._format, self._name = file, contents.parts, format, name
        self._as_played = as_played

    def seconds(self) -> float:
        return sum(map(self._seconds_of, self._parts))

    def frames(self, start: float = 0) -> Frames:
        """Pieces of the clip from this second on, each frames by channels, with their rate."""
        must_have_sound, has_sound = start == 0, False
        for part in self._parts:
            if start and part is not self._parts[-1]:
                seconds = self._seconds_of(part)
                if start >= seconds:
                    start -= seconds
                    continue
            for piece, rate in self._frames_of(part, start):
                if rate < _LOWEST_RATE:
                    raise SampleError(f"{self._name}: the audio is corrupt: it states a rate of {rate} Hz")
                has_sound = True
                yield piece, rate
            start = 0
        if must_have_sound and not has_sound:
            raise SampleError(f"{self._name}: the clip has no sound in it, or is corrupt")

    def _frames_of(self, part: Part, start: float) -> Frames:
        opened = self._open(part)
        return self._av_frames(part, start) if opened is None else self._soundfile_frames(opened, start)

    def _seconds_of(self, part: Part) -> float:
        if part.seconds:
            return part.seconds
        if (opened := self._open(part)) is None:
            return sum(len(piece) / rate for piece, rate in self._av_frames(part, 0))
        with opened:
            return float(opened.frames / opened.samplerate)

    def _open(self, part: Part) -> Any:
        """The part as soundfile opens it, or None if FFmpeg is to decode it."""
        if self._format in NEEDS_FFMPEG or part.needs_ffmpeg:
            return None
        try:
            return _SoundFile(self._as_file(part))
        except soundfile.LibsndfileError:
            return None

    def _as_file(self, part: Part) -> Any:
        is_all = not part.prefix and part.end - part.start == self._file.seek(0, io.SEEK_END)
        self._file.seek(0)
        # Given a path, libsndfile reads the file itself, which is faster than calling back into Python.
        return getattr(self._file, "name", self._file) if is_all else _PartFile(self._file, part)

    def _soundfile_frames(self, file: Any, start: float) -> Frames:
        with file:
            rate, first = file.samplerate, round(start * file.samplerate)
            if first >= file.frames:
                return
            try:
                # GSM and some ADPCM can only be read from their start.
                can_seek = first and soundfile.SoundFile.seekable(file)
                at = file.seek(max(0, first - round(_RUN_UP_SECONDS * rate))) if can_seek else 0
                for skipped in range(at, first, _READ_FRAMES):
                    file.read(min(_READ_FRAMES, first - skipped), dtype="float32")
                while len(piece := _read_piece(file)):
                    first += len(piece)
                    yield piece, rate
            except soundfile.LibsndfileError as error:
                raise SampleError(f"{self._name}: the audio is corrupt: {error.error_string}") from None
            # libsndfile may only guess an MP3's length, and the survey has already counted its frames.
            if self._format != "mp3":
                self._check_whole(first / rate, file.frames / rate)

    def _av_frames(self, part: Part, start: float) -> Frames:
        import av

        try:
            with open_container(_PartFile(self._file, part), _DEMUXERS.get(self._format, self._format)) as container:
                if tracks := container.streams.audio:
                    yield from self._stream_frames(container, played(tracks) if self._as_played else tracks[0], start)
        except (av.FFmpegError, ValueError) as error:
            raise SampleError(f"{self._name}: the audio is corrupt: {getattr(error, 'strerror', error)}") from None

    def _stream_frames(self, container: Any, stream: Any, start: float) -> Frames:
        import av

        # Some versions of PyAV crash the process if they are asked to decode such a stream.
        if stream.codec_context is None:
            raise SampleError(f"{self._name}: the audio is corrupt, or in a codec that FFmpeg does not know")
        origin = float((stream.start_time or 0) * stream.time_base)
        # Only these two have an index to seek by.
        jumps = self._format in ("m4a", "webm") and start > _RUN_UP_SECONDS
        if jumps:
            ticks = int((origin + start - _RUN_UP_SECONDS) / stream.time_base)
            # FFmpeg overlooks a start that is many seconds late, and then refuses to seek to before it.
            if self._as_played and (first := next(container.demux(stream)).pts) is not None:
                ticks = max(ticks, first)
            container.seek(ticks, stream=stream)
        reached = 0.0
        converters: dict[object, Any] = collections.defaultdict(lambda: av.AudioResampler(format="fltp"))
        for frame in self._whole_stream(container, stream, origin):
            rate = frame.sample_rate
            if self._as_played and frame.time is not None and abs(frame.time - origin - reached) > _IN_STEP_SECONDS:
                # What has been given out is not given again, if the clock has gone back.
                start, reached, jumps = max(start, reached), frame.time - origin, False
                yield from silence(reached - start, rate, len(frame.layout.channels))
            if jumps:
                reached, jumps = (frame.time or 0) - origin, False
            # A converter takes frames of one kind, and the channels may change on the way.
            for each in converters[frame.format.name, frame.layout.name, rate].resample(frame):
                piece = numpy.asarray(each.to_ndarray().T, dtype=numpy.float32)
                before_start = max(0, round((start - reached) * rate))
                wanted = piece[before_start:]
                if len(wanted):
                    yield wanted, rate
                reached += len(piece) / rate

    def _whole_stream(self, container: Any, stream: Any, origin: float) -> Iterator[Any]:
        """The stream's frames. FFmpeg passes over damage and stops at a cut without an error, so we watch its clock."""
        import av

        clock: float | None = None
        # The time at which the other streams end, and the byte after the last packet.
        others_end, read_to = 0.0, 0
        # Whether FFmpeg has skipped bytes since the last frame, and whether that frame had junk after it.
        passed_over, follows_junk = False, False
        for packet in container.demux():
            if packet.pos is not None:
                passed_over |= packet.pos > read_to + _FRAMING_BYTES
                read_to = packet.pos + packet.size
            if packet.stream.index != stream.index:
                others_end = max(others_end, float(((packet.pts or 0) + (packet.duration or 0)) * packet.time_base))
                continue
            for frame in packet.decode():
                time = frame.time
                if time is None:
                    time = clock or origin
                # A recording that was paused has a gap too, but no bytes in it.
                has_gap = passed_over and clock is not None and time - clock > _SPARE_SECONDS
                if (has_gap and self._format in ("webm", "wma")) or follows_junk:
                    raise SampleError(f"{self._name}: the audio is corrupt: sound is missing before {time:,.1f} s")
                clock, passed_over = time + frame.samples / frame.sample_rate, False
                # A FLAC frame with junk after it comes without a time.
                follows_junk = self._format == "flac" and frame.time is None
                yield frame
        # A video's sound may end before its picture, and only an M4A states the length of each.
        if self._format == "m4a" and stream.duration:
            self._check_whole((clock or origin) - origin, float(stream.duration * stream.time_base))
        elif self._format in ("m4a", "webm", "wma") and container.duration:
            self._check_whole(max(clock or 0, others_end), container.duration / av.time_base)

    def _check_whole(self, decoded: float, stated: float) -> None:
        if decoded < stated - _SPARE_SECONDS:
            raise SampleError(f"{self._name}: cut short: {decoded:,.1f} of {stated:,.1f} seconds are there")


def silence(seconds: float, rate: int, channels: int) -> Frames:
    """A second at a time, since it may last for hours."""
    length = round(seconds * rate)
    for done in range(0, length, rate):
        yield numpy.zeros((min(rate, length - done), channels), numpy.float32), rate


def _read_piece(file: Any) -> Samples:
    """libsndfile converts in small steps, each of which may call back into Python. NumPy gives the same values."""
    if file.subtype == "PCM_16":
        steps = file.read(_READ_FRAMES, dtype="int16", always_2d=True)
        return numpy.asarray(numpy.multiply(steps, 2**-15, dtype=numpy.float32))
    return numpy.asarray(file.read(_READ_FRAMES, dtype="float32", always_2d=True))
