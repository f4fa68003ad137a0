"""The audio that a model returns, from whichever backend."""

import itertools
import math
import struct
from collections.abc import Sequence

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio

# About three steps of 16-bit audio, so that dither alone is still silence.
_QUIETEST = 1e-4
# A WAV's writer puts a size from here up, or zero, when it does not know the length yet.
_UNKNOWN_SIZE = 0x7FFF0000


def checked_speech(audio: Audio) -> Audio:
    """The clip without its transcript, which must never stand in for what can be heard.

    Raises SampleError unless it decodes to the end and has some length. It may take a while, so use a thread.
    """
    _, content = audio.encoded()
    # A dataset's clip stays a reference. Any other file may be gone by the next call, so its bytes are kept.
    clip = Audio(content) if audio.column is None else audio.without_transcript()
    if any(math.isnan(piece.sum()) for piece, _ in clip.frames()):
        raise SampleError("some of its samples are not numbers")
    return clip


def is_empty_wav(content: bytes) -> bool:
    """Whether it is a whole WAV that holds no sample. One that promises samples and lacks them was cut short."""
    if content[:4] != b"RIFF" or content[8:12] != b"WAVE":
        return False
    position = 12
    while position + 8 <= len(content):
        name, size = struct.unpack_from("<4sI", content, position)
        position += 8
        if name == b"data":
            only_tags_follow = content[position : position + 4] in (b"", b"LIST")
            return only_tags_follow and (size == 0 or size >= _UNKNOWN_SIZE)
        position += size + size % 2
    return False


def is_silent(audio: Audio) -> bool:
    return not any(len(piece) and abs(piece).max() > _QUIETEST for piece, _ in audio.frames())


def joined(clips: Sequence[Audio]) -> Audio:
    from pytest_mmeval.media.audio import sound

    if len(clips) == 1:
        return clips[0]
    frames = itertools.chain.from_iterable(clip.frames() for clip in clips)
    return Audio(sound.to_wav(frames, "the streamed audio"))
