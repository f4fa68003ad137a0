"""Measures pitch, loudness and rate, for the baseline."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .claims import HIGH, LOW, MEDIUM, PITCH, PITCH_RANGE, PITCH_VARIATION, RATE, VOLUME, VOLUME_VARIATION

Series = NDArray[np.floating]

SAMPLE_RATE = 16_000
# The real dataset's quartiles over all speakers, in Hz, dB and syllables a second. Between them lies medium.
_QUARTILES = {
    PITCH: (179, 295),
    PITCH_VARIATION: (40.4, 86.1),
    PITCH_RANGE: (171, 403),
    VOLUME: (60.77, 65.59),
    VOLUME_VARIATION: (6.44, 9.80),
    RATE: (3.05, 4.53),
}
_FRAME, _HOP = 640, 160
_WINDOW = np.hanning(_FRAME)
_LAGS = np.arange(SAMPLE_RATE // 600, SAMPLE_RATE // 75)
_FRAMES_AT_ONCE = 1000
# As in Praat: the power of 0 dB, how periodic a voiced frame is, and how far under the peak silence begins.
_ZERO_DECIBELS, _VOICED, _SILENT_DECIBELS = 4e-10, 0.5, 25
_SYLLABLE_DIP_DECIBELS = 1.5
_PAUSE_FRAMES = 30


def levels(samples: Series) -> dict[str, str]:
    return {dimension: _level(value, *_QUARTILES[dimension]) for dimension, value in measure(samples).items()}


def _level(value: float, lower_quartile: float, upper_quartile: float) -> str:
    if value < lower_quartile:
        return LOW
    return MEDIUM if value < upper_quartile else HIGH


def measure(samples: Series) -> dict[str, float]:
    """A clip without a voice has no pitch and no rate."""
    frames = sliding_window_view(np.pad(samples, (0, max(0, _FRAME - len(samples)))), _FRAME)[::_HOP]
    analysed = [_analyse(frames[at : at + _FRAMES_AT_ONCE]) for at in range(0, len(frames), _FRAMES_AT_ONCE)]
    decibels, hertz = np.concatenate(analysed, axis=1)
    sounding = decibels > decibels.max() - _SILENT_DECIBELS
    voiced = sounding & (hertz > 0)
    found = {VOLUME: decibels.mean(), VOLUME_VARIATION: decibels.std()}
    if voiced.sum() >= 3:
        # The median of five frames removes a stray octave.
        melody = np.median(sliding_window_view(np.pad(hertz[voiced], 2, mode="reflect"), 5), axis=1)
        gaps = np.diff(np.flatnonzero(sounding))
        seconds = gaps[gaps < _PAUSE_FRAMES].sum() * _HOP / SAMPLE_RATE + _FRAME / SAMPLE_RATE
        rate = sum(voiced[peak] for peak in _peaks(decibels)) / seconds
        found |= {PITCH: melody.mean(), PITCH_VARIATION: melody.std(), PITCH_RANGE: np.ptp(melody), RATE: rate}
    return {dimension: float(found[dimension]) for dimension in _QUARTILES if dimension in found}


def _analyse(frames: Series) -> Series:
    """Each frame's intensity, and its pitch or 0."""
    windowed = (frames - frames.mean(axis=1, keepdims=True)) * _WINDOW
    correlation = _autocorrelation(windowed) / _autocorrelation(_WINDOW)
    power = np.maximum(correlation[:, 0], _ZERO_DECIBELS)
    periodicity = correlation / power[:, None]
    is_peak = (periodicity[:, _LAGS] > periodicity[:, _LAGS - 1]) & (periodicity[:, _LAGS] >= periodicity[:, _LAGS + 1])
    peaks = np.where(is_peak, periodicity[:, _LAGS], 0)
    # A multiple of the period fits as well as the period, so the shortest good lag wins.
    best = peaks.max(axis=1)
    lag = _LAGS[(peaks >= 0.85 * best[:, None]).argmax(axis=1)]
    return np.stack([10 * np.log10(power / _ZERO_DECIBELS), np.where(best > _VOICED, SAMPLE_RATE / lag, 0)])


def _autocorrelation(signal: Series) -> Series:
    return np.fft.irfft(np.abs(np.fft.rfft(signal, 1024)) ** 2)[..., : _LAGS[-1] + 2]


def _peaks(decibels: Series) -> list[int]:
    """The frames where intensity peaks between two dips, as it does once in a syllable."""
    peaks, top, dip = [], None, 0.0
    for frame, value in enumerate([*decibels, 0]):
        if top is None:
            dip = min(dip, value)
            top = frame if value > dip + _SYLLABLE_DIP_DECIBELS else None
        elif value > decibels[top]:
            top = frame
        elif value < decibels[top] - _SYLLABLE_DIP_DECIBELS:
            peaks.append(top)
            top, dip = None, value
    return peaks
