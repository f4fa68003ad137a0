"""Finds where the speech in a clip ends, by its loudness. The same clip then has the same end for every server."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest_mmeval.media.audio.sound import Samples

_FRAME_SECONDS = 0.01
# A sound of fewer frames is a click.
_SHORTEST_SOUND = 4
# Speech is within 35 dB of its loudest sound.
_QUIETEST_SPEECH = 10 ** (-35 / 20)
# So many frames of a level that stays within this ratio are the room's noise, since speech is never that steady.
_NOISE_FRAMES, _STEADY = 30, 2
# Speech stands out from that noise by this ratio, which is 3 dB.
_ABOVE_NOISE = 1.4


def end_of_speech(samples: "Samples", rate: int) -> float:
    """In seconds. A clip in which nothing stands out is taken to be speech throughout."""
    import numpy

    size = round(rate * _FRAME_SECONDS)
    frames = len(samples) // size
    if frames < _SHORTEST_SOUND:
        return len(samples) / rate
    levels = samples[: frames * size].reshape(frames, size).std(axis=1)
    # The level that is kept up from each frame on, for as long as the shortest sound.
    sustained = numpy.lib.stride_tricks.sliding_window_view(levels, _SHORTEST_SOUND).min(axis=1)

    def end_above(level: float) -> int | None:
        louder = numpy.flatnonzero(sustained > level)
        return int(louder[-1]) + _SHORTEST_SOUND if len(louder) else None

    end = end_above(float(sustained.max()) * _QUIETEST_SPEECH) or frames
    if end > _NOISE_FRAMES:
        low, high = numpy.percentile(levels[end - _NOISE_FRAMES : end], [10, 90])
        if high <= _STEADY * low:
            end = end_above(float(high) * _ABOVE_NOISE) or end
    return len(samples) / rate if end == frames else end * size / rate
