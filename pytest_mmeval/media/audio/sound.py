"""Streams of decoded sound: resampled, cut into blocks, or written as a file."""

import io
import itertools
import operator
from collections.abc import Iterable, Iterator

import numpy
import soundfile
import soxr
from numpy.typing import NDArray

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.sources import MAX_MEDIA_BYTES

Samples = NDArray[numpy.float32]
# Pieces of sound, each frames by channels, with their rate. Files that were joined may differ in both.
Frames = Iterator[tuple[Samples, int]]


def _converted(pieces: Frames, rate: int, channels: int) -> Iterator[Samples]:
    for source_rate, alike in itertools.groupby(pieces, key=operator.itemgetter(1)):
        resampler = soxr.ResampleStream(source_rate, rate, channels) if source_rate != rate else None
        for piece, _ in alike:
            if piece.shape[1] != channels:
                piece = piece.mean(axis=1, dtype=numpy.float32, keepdims=True).repeat(channels, axis=1)
            yield resampler.resample_chunk(numpy.ascontiguousarray(piece)) if resampler else piece
        if resampler:
            yield resampler.resample_chunk(numpy.zeros((0, channels), numpy.float32), last=True)


def first_seconds(pieces: Frames, seconds: float) -> Frames:
    """The start of a stream. What follows it is never decoded."""
    for piece, rate in pieces:
        wanted = round(seconds * rate)
        yield piece[:wanted], rate
        if len(piece) >= wanted:
            return
        seconds -= len(piece) / rate


def mono_blocks(pieces: Frames, length: int, rate: int) -> Iterator[Samples]:
    waiting: list[Samples] = []
    held = 0
    for mono in _converted(pieces, rate, 1):
        waiting.append(mono[:, 0])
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


def to_wav(pieces: Frames, name: str) -> bytes:
    """16-bit PCM, at the rate and with the channels that the clip starts with."""
    first, rate = next(pieces)
    wav = io.BytesIO()
    with soundfile.SoundFile(wav, "w", rate, first.shape[1], "PCM_16", format="WAV") as file:
        for piece in _converted(itertools.chain([(first, rate)], pieces), rate, first.shape[1]):
            file.write(numpy.clip(piece, -1, 1))
            if wav.tell() > MAX_MEDIA_BYTES:
                raise SampleError(f"{name}: over the limit of {MAX_MEDIA_BYTES >> 20} MiB a request, once decoded")
    return wav.getvalue()


def exact_flac(wav: bytes) -> bytes | None:
    """The very same samples as FLAC, with equal channels as one. None if FLAC cannot hold them, as with most floats."""
    try:
        with soundfile.SoundFile(io.BytesIO(wav)) as file:
            precision = "float64" if file.subtype in ("DOUBLE", "PCM_32") else "float32"
            samples, rate = file.read(dtype=precision, always_2d=True), file.samplerate
        if (samples == samples[:, :1]).all():
            samples = samples[:, :1]
        for bits in (16, 24):
            steps = samples * 2 ** (bits - 1)
            if (steps == numpy.rint(steps)).all() and samples.min() >= -1 and samples.max() < 1:
                flac = io.BytesIO()
                soundfile.write(flac, steps.astype("int32") << (32 - bits), rate, f"PCM_{bits}", format="FLAC")
                return flac.getvalue()
    except soundfile.LibsndfileError:
        # FLAC has limits of its own, such as eight channels.
        return None
    return None
