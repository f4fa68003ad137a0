"""Writes a video as a new file, for whoever needs one of a cut, of degraded frames, or without sound."""

import io
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import av
import PIL.Image

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.sources import MAX_MEDIA_BYTES

from .appearance import as_seen
from .formats import MUXERS
from .reading import Track, open_track
from .recording import Recording

_TICKS_A_SECOND = 90_000
_SOUND_RATE = 48_000
# Close to lossless. Without reordered frames, each lasts until the next begins.
_H264 = {"crf": "14", "preset": "veryfast", "bf": "0"}


def without_sound(recording: Recording) -> bytes:
    """The same frames in the same format. Nothing is decoded."""
    file = io.BytesIO()
    with open_track(recording.source, recording.format) as track, av.open(file, "w", MUXERS[recording.format]) as out:
        stream = out.add_stream_from_template(track.stream, opaque=True)
        # The template has the codec's shape of a pixel, which the container's may override.
        if aspect := track.stream.sample_aspect_ratio:
            stream.codec_context.sample_aspect_ratio = aspect
        # An MP4 would hide a last frame that has no duration.
        usual_duration = round(1 / (track.stream.average_rate or 25) / track.stream.time_base)
        for packet in track.packets():
            packet.stream, packet.duration = stream, packet.duration or usual_duration
            out.mux(packet)
            _check_size(file, recording.source.name)
    return file.getvalue()


def as_mp4(
    recording: Recording,
    span: tuple[float, float],
    change: Callable[[PIL.Image.Image], PIL.Image.Image],
    sound: Audio | None,
) -> bytes:
    """That stretch in H.264, upright and with each frame changed."""
    file = io.BytesIO()
    with open_track(recording.source, recording.format) as track, av.open(file, "w", "mp4") as out:
        stream = out.add_stream("libx264", track.stream.average_rate or 25, _H264)
        stream.codec_context.time_base = Fraction(1, _TICKS_A_SECOND)
        sound_stream = out.add_stream("aac", _SOUND_RATE, layout="mono") if sound else None
        durations: dict[int, int] = {}

        def write(frame: Any) -> None:
            for packet in stream.encode(frame):
                packet.duration = durations.pop(packet.pts)
                out.mux(packet)
            _check_size(file, recording.source.name)

        for decoded, start, end in _shown_within(track, *span):
            picture = change(as_seen(decoded, track.pixel_aspect))
            if start == 0:
                # H.264 takes only even sides.
                codec = stream.codec_context
                codec.width, codec.height = (side + side % 2 for side in picture.size)
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base, durations[start] = start, Fraction(1, _TICKS_A_SECOND), end - start
            write(frame)
        write(None)
        if sound:
            _write_sound(out, sound_stream, sound)
    return file.getvalue()


def _shown_within(track: Track, start: float, end: float) -> Iterator[tuple[Any, int, int]]:
    """Each frame with the ticks at which it appears and goes, counted from `start`."""
    frames = track.frames_from(start)
    shown, since, last = next(frames), 0, max(1, round((end - start) * _TICKS_A_SECOND))
    for frame in frames:
        appears = round((track.time_of(frame) - start) * _TICKS_A_SECOND)
        if appears >= last:
            break
        if track.is_after(frame, start) and appears > since:
            yield shown, since, appears
            since = appears
        shown = frame
    yield shown, since, last


def _write_sound(out: Any, stream: Any, sound: Audio) -> None:
    for second, block in enumerate(sound.blocks(1, _SOUND_RATE)):
        frame = av.AudioFrame.from_ndarray(block[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = _SOUND_RATE, second * _SOUND_RATE
        out.mux(stream.encode(frame))
    out.mux(stream.encode())


def _check_size(file: io.BytesIO, name: str) -> None:
    if file.tell() > MAX_MEDIA_BYTES:
        raise SampleError(f"{name}: over the limit of {MAX_MEDIA_BYTES >> 20} MiB for a video that is sent as a file")
