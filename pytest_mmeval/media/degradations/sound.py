"""What degrades a clip. Each keeps its length, its rate and its channels."""

from __future__ import annotations

import functools
import io
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.audio.pcm import as_wav
from pytest_mmeval.media.sources import MAX_MEDIA_BYTES
from pytest_mmeval.media.transforms import transformed

from .degradation import Degradation, Levels

if TYPE_CHECKING:
    from pytest_mmeval.media.audio.sound import Samples

_LOUDEST = 0.999
_TELEPHONE_RATE, _TELEPHONE_BAND, _MU = 8000, (300, 3400), 255
_OPUS_RATE = 48_000
_PACKET_SECONDS = 0.02
# In a room with this reverberation time, the echoes together are as loud as the direct sound.
_BALANCED_SECONDS = 0.5
_DECIBELS = Levels("dB of signal over noise", 60, -20, "10")


class SoundDegradation(Degradation[Audio]):
    kind = "audio"

    def render(self, original: Audio) -> bytes:
        sound, rate = _decoded(original)
        return _unclipped_file(self.degraded(sound, rate, original), rate)

    @abstractmethod
    def degraded(self, sound: Samples, rate: int, original: Audio) -> Samples:
        """Both are frames by channels."""


class Noise(SoundDegradation):
    name = "noise"
    levels = _DECIBELS

    def degraded(self, sound: Samples, rate: int, original: Audio) -> Samples:
        dice, ready = self.dice(original), _white_noise()
        if len(sound) > len(ready) // 2:
            return _mixed(sound, dice.standard_normal(len(sound), dtype="float32"), self.level)
        start = dice.integers(len(ready) - len(sound))
        return _mixed(sound, ready[start : start + len(sound)], self.level)


@dataclass(frozen=True)
class Babble(SoundDegradation):
    name = "babble"
    levels = _DECIBELS
    mixes_in = 4

    # Each has a `path` and its `transforms`, so that a report can mix them in again.
    others: Sequence[Mapping[str, Any]]

    def degraded(self, sound: Samples, rate: int, original: Audio) -> Samples:
        import numpy

        dice, babble = self.dice(original), numpy.zeros(len(sound), "float32")
        for other in self.others:
            clip = transformed(Audio(other["path"]), other["transforms"])
            assert isinstance(clip, Audio)
            voice = next(clip.blocks(len(sound) / rate, rate), babble[:0])
            if loudness := _loudness(voice):
                # A shorter clip is repeated, from a random place so that the voices do not all start together.
                babble += numpy.resize(numpy.roll(voice, dice.integers(len(voice))), len(sound)) / loudness
        if not babble.any():
            raise SampleError(f"{original.name}: the other clips that were drawn for its babble are all silent")
        return _mixed(sound, babble, self.level)


class Telephone(SoundDegradation):
    name = "telephone"
    levels = None

    def degraded(self, sound: Samples, rate: int, original: Audio) -> Samples:
        import numpy
        from scipy import signal

        # The filter is symmetric, so it delays nothing.
        band = signal.firwin(161, _TELEPHONE_BAND, pass_zero=False, fs=_TELEPHONE_RATE)
        line = signal.fftconvolve(_resampled(sound, rate, _TELEPHONE_RATE), band[:, None], "same", axes=0)
        line /= max(1, abs(line).max())
        steps = numpy.round(127 * numpy.log1p(_MU * abs(line)) / math.log1p(_MU))
        heard = numpy.sign(line) * numpy.expm1(steps / 127 * math.log1p(_MU)) / _MU
        return _fitted(_resampled(heard, _TELEPHONE_RATE, rate), len(sound))


class Opus(SoundDegradation):
    name = "opus"
    levels = Levels("kbit/s a channel", 128, 6, "12")

    def degraded(self, sound: Samples, rate: int, original: Audio) -> Samples:
        import numpy

        channels = [Audio(self._coded(each)).samples(_OPUS_RATE) for each in _resampled(sound, rate, _OPUS_RATE).T]
        return _fitted(_resampled(numpy.stack(channels, axis=1), _OPUS_RATE, rate), len(sound))

    def _coded(self, channel: Samples) -> bytes:
        import av

        file = io.BytesIO()
        with av.open(file, "w", format="ogg") as container:
            stream = container.add_stream("libopus", _OPUS_RATE, layout="mono", bit_rate=round(1000 * self.level))
            frame = av.AudioFrame.from_ndarray(channel.astype("float32", order="C")[None], "flt", "mono")
            frame.sample_rate, frame.pts = _OPUS_RATE, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
        return file.getvalue()


class Reverb(SoundDegradation):
    name = "reverb"
    levels = Levels("seconds for the echo to fall by 60 dB", 0.05, 10, "0.6")

    def degraded(self, sound: Samples, rate: int, original: Audio) -> Samples:
        import numpy
        from scipy import signal

        seconds = numpy.arange(1, round(1.5 * self.level * rate)) / rate
        echoes = self.dice(original).standard_normal(len(seconds)) * 10 ** (-3 * seconds / self.level)
        echoes *= math.sqrt(self.level / _BALANCED_SECONDS / (echoes**2).sum())
        room = numpy.concatenate([[1], echoes])
        heard: Samples = signal.oaconvolve(sound, room[:, None], axes=0)[: len(sound)]
        return heard * (_loudness(sound) / (_loudness(heard) or 1))


class Dropout(SoundDegradation):
    name = "dropout"
    levels = Levels("% of packets lost", 1, 100, "10")

    def degraded(self, sound: Samples, rate: int, original: Audio) -> Samples:
        import numpy

        size, dice = round(_PACKET_SECONDS * rate), self.dice(original)
        packets = math.ceil(len(sound) / size)
        # Rounding at random keeps the share right over a set of short clips.
        lost = math.floor(packets * self.level / 100 + dice.random())
        is_kept = dice.permutation(packets) >= lost
        kept: Samples = sound * numpy.repeat(is_kept, size)[: len(sound), None]
        return kept


def _decoded(clip: Audio) -> tuple[Samples, int]:
    import numpy

    pieces, shapes, size = [], set(), 0
    for piece, rate in clip.frames():
        pieces.append(piece)
        shapes.add((rate, piece.shape[1]))
        if (size := size + piece.size) > MAX_MEDIA_BYTES // 2:
            raise SampleError(f"{clip.name}: too long to degrade whole. Cut it into shorter clips.")
    if not size:
        raise SampleError(f"{clip.name}: it holds no sound")
    rate = max(rate for rate, _ in shapes)
    # Files that were joined end to end may differ in their rates.
    return numpy.concatenate(pieces) if len(shapes) == 1 else clip.samples(rate)[:, None], rate


def _unclipped_file(sound: Samples, rate: int) -> bytes:
    # Turning it all down keeps every ratio, where clipping would add a distortion of its own.
    peak = float(max(sound.max(), -sound.min(), _LOUDEST))
    steps = sound * (2**15 * _LOUDEST / peak)
    return as_wav(steps.round(out=steps).astype("int16", order="C").data, rate, sound.shape[1])


@functools.cache
def _white_noise() -> Samples:
    """Each clip takes a random stretch of it, since drawing new noise takes longer than all the other work."""
    import numpy

    return numpy.random.default_rng(0).standard_normal(2**20, dtype="float32")


def _loudness(sound: Samples) -> float:
    return math.sqrt(float((sound**2).mean())) if sound.size else 0


def _mixed(sound: Samples, noise: Samples, decibels: float) -> Samples:
    """The noise is as alike in the channels as the sound is, so the ratio also holds once they are mixed down."""
    import numpy

    gain, channels = 10 ** (-decibels / 20), sound.shape[1]
    common = sound.mean(axis=1, keepdims=True) if channels > 1 else sound
    added: Samples = noise[:, None] * (gain * _loudness(common) / _loudness(noise))
    if channels > 1:
        apart = numpy.stack([numpy.roll(noise, len(noise) * n // channels) for n in range(channels)], axis=1)
        apart -= apart.mean(axis=1, keepdims=True)
        added = added + apart * (gain * _loudness(sound - common) / (_loudness(apart) or 1))
    added += sound
    return added


def _resampled(sound: Samples, rate: int, wanted: int) -> Samples:
    from scipy import signal

    resampled: Samples = signal.resample_poly(sound, wanted, rate, window=("kaiser", 8))
    return resampled


def _fitted(sound: Samples, length: int) -> Samples:
    import numpy

    return numpy.pad(sound[:length], ((0, max(0, length - len(sound))), (0, 0)))
