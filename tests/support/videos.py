"""Small real videos, each frame of which shows its own number."""

import io
import struct
from fractions import Fraction

from .media import tone

CODECS = {"mp4": "libx264", "mov": "libx264", "matroska": "libx264", "webm": "libvpx"}
_BITS = 8


def film(container="mp4", times=None, *, first=0, size=(64, 32), sound=None, aspect=None, codec=None, **options):
    """`times` are those of the frames, by default ten a second for four seconds. They are numbered from `first`.

    `sound` is the time at which a tone begins and its length. `options` are the container's.
    """
    import av
    import numpy

    out = io.BytesIO()
    with av.open(out, "w", format=container, options=options) as file:
        settings = {"g": "8", "crf": "10", **(codec or {})}
        pictures = file.add_stream(CODECS[container], 10, settings, width=size[0], height=size[1])
        pictures.codec_context.time_base, pictures.codec_context.thread_count = Fraction(1, 1000), 1
        if aspect:
            pictures.codec_context.sample_aspect_ratio = aspect
        track = sound and file.add_stream("libopus" if container == "webm" else "aac", 16_000, layout="mono")
        for number, time in enumerate(times or [each / 10 for each in range(40)], first):
            bars = numpy.array([255 * (number >> bit & 1) for bit in range(_BITS)], "uint8").repeat(size[0] // _BITS)
            pixels = numpy.zeros((size[1], size[0], 3), "uint8")
            pixels[: size[1] // 2] = bars[None, :, None]
            frame = av.VideoFrame.from_ndarray(pixels)
            frame.pts, frame.time_base = round(time * 1000), Fraction(1, 1000)
            file.mux(pictures.encode(frame))
        file.mux(pictures.encode())
        if track:
            frame = av.AudioFrame.from_ndarray(tone(sound[1])[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts, frame.time_base = 16_000, round(sound[0] * 16_000), Fraction(1, 16_000)
            file.mux(track.encode(frame))
            file.mux(track.encode())
    return out.getvalue()


def number_in(content):
    """The number that a frame shows, from its file."""
    import PIL.Image

    picture = PIL.Image.open(io.BytesIO(content)).convert("L")
    shades = [
        picture.getpixel(((2 * bit + 1) * picture.width // (2 * _BITS), picture.height // 4)) for bit in range(_BITS)
    ]
    return sum(1 << bit for bit, shade in enumerate(shades) if shade > 60)


def with_matrix(mp4, a, b, c, d):
    """With a display matrix, as a phone writes one into the track's header."""
    at = mp4.index(b"tkhd") + 44
    matrix = struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)
    return mp4[:at] + matrix + mp4[at + len(matrix) :]
