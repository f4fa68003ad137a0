"""A streaming detector that cuts at silences and at the start of jingles. It can name only speech and music."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from pytest_mmeval import Audio, Sample, SampleError, Segment

from .windows import RATE

if TYPE_CHECKING:
    from numpy.typing import NDArray

_FRAME = 1600
_FRAMES_A_SECOND = RATE // _FRAME
# In frames: the silence that ends a segment, the music that is a jingle, and the sound that confirms a segment.
_PAUSE, _JINGLE, _CONFIRMED = 9, 15, 50
# Silence is this many decibels under the recent peak, which fades by so many a frame, or else under the floor.
_QUIET, _FADE, _FLOOR = 35, 0.01, -60
# Notes hold their spectrum from one frame to the next, and speech seldom does.
_STEADY, _MUSICAL_SHARE = 0.7, 0.8


def detect(sample: Sample, audio: Audio | None) -> list[dict[str, Any]]:
    if audio is None:
        raise SampleError(f"{sample.id}: the baseline needs audio, in a file that is named like the truth file")
    return [dataclasses.asdict(each) for each in segments_in(audio.blocks(sample.settings["window"], RATE))]


def segments_in(windows: Iterable[NDArray[Any]]) -> list[Segment]:
    """Each segment's `detected_at` is the end of the window in which it had lasted five seconds."""
    segments: list[Segment] = []
    recent: deque[bool] = deque(maxlen=_JINGLE)
    start, last_sound, spoke, confirmed = None, 0, False, False
    for now, (loud, steady, window_end) in enumerate(_frames(windows), 1):
        recent.append(loud and steady)
        musical = sum(recent) >= _MUSICAL_SHARE * _JINGLE
        if not loud:
            start = None if now - last_sound >= _PAUSE else start
            continue
        last_sound = now
        if start is None:
            start, spoke, confirmed = now - 1, False, False
        elif musical and spoke:
            # The first frame of a jingle is unlike the one before it.
            start, spoke, confirmed = now - len(recent) + recent.index(True) - 1, False, False
            if segments and segments[-1].end > start / _FRAMES_A_SECOND:
                segments[-1] = dataclasses.replace(segments[-1], end=start / _FRAMES_A_SECOND)
        spoke = spoke or (now - start > _JINGLE and sum(recent) < _JINGLE / 3)
        if confirmed:
            segments[-1] = dataclasses.replace(segments[-1], end=now / _FRAMES_A_SECOND)
        elif now - start >= _CONFIRMED:
            label = "speech" if spoke else "music"
            segments.append(Segment(start / _FRAMES_A_SECOND, now / _FRAMES_A_SECOND, label, window_end))
            confirmed = True
    return segments


def _frames(windows: Iterable[NDArray[Any]]) -> Iterator[tuple[bool, bool, float]]:
    """For each tenth of a second: whether it is loud, whether it is steady, and when its window ends."""
    import numpy

    taper = numpy.hanning(_FRAME)
    rest, previous = numpy.zeros(0), numpy.zeros(_FRAME // 2 + 1)
    heard, peak = 0, float(_FLOOR)
    for window in windows:
        heard += len(window)
        sound = numpy.concatenate([rest, window])
        whole = len(sound) - len(sound) % _FRAME
        frames, rest = sound[:whole].reshape(-1, _FRAME), sound[whole:]
        levels = 10 * numpy.log10((frames**2).mean(axis=1) + 1e-12)
        spectra = abs(numpy.fft.rfft(frames * taper))
        spectra -= spectra.mean(axis=1, keepdims=True)
        spectra /= numpy.linalg.norm(spectra, axis=1, keepdims=True) + 1e-12
        for level, spectrum in zip(levels.tolist(), spectra, strict=True):
            peak = max(level, peak - _FADE)
            yield level > max(_FLOOR, peak - _QUIET), bool(spectrum @ previous > _STEADY), heard / RATE
            previous = spectrum
