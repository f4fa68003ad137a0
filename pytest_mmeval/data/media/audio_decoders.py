"""Streams of decoded audio: through soundfile, or through PyAV for what soundfile cannot read."""

import importlib.util
import io
from collections.abc import Iterable, Iterator

import numpy
import soundfile
import soxr
from numpy.typing import NDArray

from pytest_mmeval.errors import SampleError

Samples = NDArray[numpy.float32]
Frames = Iterator[tuple[Samples, int]]

_NEEDS_AV = frozenset({"m4a", "aac", "webm"})
_READ_FRAMES = 1 << 16


def can_decode(format: str) -> bool:
    return format not in _NEEDS_AV or importlib.util.find_spec("av") is not None


def frames(source: str | io.BytesIO, format: str, name: str) -> Frames:
    """Pieces of the clip, each frames by channels, with their rate."""
    if not can_decode(format):
        raise SampleError(f"{name}: decoding {format} needs PyAV: pip install av")
    empty = True
    for piece in (_av_frames if format in _NEEDS_AV else _soundfile_frames)(source, name):
        empty = False
        yield piece
    if empty:
        raise SampleError(f"{name}: the clip has no sound in it, or is corrupt")


def stated_seconds(source: str | io.BytesIO) -> float | None:
    try:
        return float(soundfile.info(source).duration)
    except soundfile.LibsndfileError:
        return None


def _soundfile_frames(source: str | io.BytesIO, name: str) -> Frames:
    try:
        with soundfile.SoundFile(source) as file:
            while len(piece := file.read(_READ_FRAMES, dtype="float32", always_2d=True)):
                yield piece, file.samplerate
    except soundfile.LibsndfileError as error:
        raise SampleError(f"{name}: the audio is corrupt: {error.error_string}") from None


def _av_frames(source: str | io.BytesIO, name: str) -> Frames:
    import av

    try:
        with av.open(source, "r") as container:
            planar = av.AudioResampler(format="fltp")
            for frame in container.decode(audio=0) if container.streams.audio else ():
                for piece in planar.resample(frame):
                    yield numpy.asarray(piece.to_ndarray().T, dtype=numpy.float32), piece.sample_rate
    except av.FFmpegError as error:
        raise SampleError(f"{name}: the audio is corrupt: {error.strerror}") from None


def _resampled(pieces: Frames, rate: int) -> Iterator[Samples]:
    resampler = None
    for piece, source_rate in pieces:
        mono = piece.mean(axis=1, dtype=numpy.float32)
        if source_rate != rate:
            resampler = resampler or soxr.ResampleStream(source_rate, rate, 1)
            mono = resampler.resample_chunk(mono)
        yield mono
    if resampler:
        yield resampler.resample_chunk(numpy.zeros(0, numpy.float32), last=True)


def mono_blocks(pieces: Frames, length: int, rate: int) -> Iterator[Samples]:
    waiting: list[Samples] = []
    held = 0
    for mono in _resampled(pieces, rate):
        waiting.append(mono)
        held += len(mono)
        if held >= length:
            whole = numpy.concatenate(waiting)
            held %= length
            yield from (whole[start : start + length] for start in range(0, len(whole) - held, length))
            waiting = [whole[len(whole) - held :]]
    if held:
        yield numpy.concatenate(waiting)


def joined(blocks: Iterable[Samples], name: str, most: int) -> Samples:
    kept, total = [numpy.zeros(0, numpy.float32)], 0
    for block in blocks:
        kept.append(block)
        total += len(block)
        if total > most:
            raise SampleError(f"{name}: too long to decode whole (over {most:,} samples); use blocks()")
    return numpy.concatenate(kept)


def to_wav(pieces: Frames, name: str, most_bytes: int) -> bytes:
    """16-bit PCM, at the clip's own rate and with its own channels."""
    first, rate = next(pieces)
    wav = io.BytesIO()
    with soundfile.SoundFile(wav, "w", rate, first.shape[1], "PCM_16", format="WAV") as file:
        file.write(numpy.clip(first, -1, 1))
        for piece, _ in pieces:
            file.write(numpy.clip(piece, -1, 1))
            if wav.tell() > most_bytes:
                raise SampleError(f"{name}: over the limit of {most_bytes >> 20} MiB a request, once decoded")
    return wav.getvalue()
