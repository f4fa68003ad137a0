"""A clip as a model's processor needs it, and whether that processor takes all of it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.models.messages import Question

# Convolutions fail on a clip that is shorter than their kernels.
_SHORTEST_SECONDS = 0.1
# No model's window is shorter than this.
_SHORTEST_WINDOW = 5
_TAIL_SECONDS = 0.1


def only_clip(question: Question) -> Audio:
    """That of a request to a recogniser."""
    (clip,) = question.media
    assert isinstance(clip, Audio)
    return clip


def rate_of(processor: Any) -> int:
    for part in ("feature_extractor", "audio_processor"):
        processor = getattr(processor, part, processor)
    return int(getattr(processor, "sampling_rate", 16_000))


def sound_of(clip: Audio, rate: int) -> Any:
    """Mono at this rate, with silence after a clip that is too short."""
    sound = clip.samples(rate)
    lacking = round(_SHORTEST_SECONDS * rate) - len(sound)
    return numpy.pad(sound, (0, lacking)) if lacking > 0 else sound


def check_heard_whole(
    clip: Audio, sound: Any, rate: int, process: Callable[[Any], Mapping[str, Any]], name: str
) -> None:
    """Many processors drop what lies beyond their window, without a word. Another ending then changes nothing."""
    if len(sound) <= _SHORTEST_WINDOW * rate:
        return
    import torch

    tail = round(_TAIL_SECONDS * rate)
    changed = sound.copy()
    changed[-tail:] = numpy.random.default_rng(0).uniform(-0.5, 0.5, tail)
    ours, theirs = process(sound), process(changed)
    if all(torch.equal(value, theirs[key]) for key, value in ours.items() if isinstance(value, torch.Tensor)):
        raise SampleError(
            f"{clip.name}: {len(sound) / rate:.1f} s is longer than {name} can hear. It would miss the end."
        )


def shapes_of(inputs: Mapping[str, Any], *, without: tuple[str, ...] = ()) -> tuple[Any, ...]:
    """Requests whose tensors have the same shapes need no padding in a batch."""
    return tuple((key, tuple(getattr(value, "shape", ()))) for key, value in inputs.items() if key not in without)
