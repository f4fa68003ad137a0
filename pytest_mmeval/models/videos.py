"""How a video reaches a model: as frames, each after its time, or whole."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.video import Video

from .calls.sample import sample_calls
from .parts import Part

# The value of --frames.
Frames = int | Literal["native"]


async def with_frames(parts: Sequence[Part], count: int) -> list[Part]:
    """Each video's place is taken by its frames. The words before each are part of what the journal knows it by."""
    videos = [part for part in parts if isinstance(part, Video)]
    shown: list[Part] = []
    number = 0
    for part in parts:
        if not isinstance(part, Video):
            shown.append(part)
            continue
        number += 1
        frames = await asyncio.to_thread(part.frames, count)
        lead = "At" if len(videos) == 1 else f"Video {number} at"
        # The first frame lies half a step from the start.
        decimals = _decimals_for(2 * frames[0].seconds)
        for frame in frames:
            shown += [f"{lead} {frame.seconds:.{decimals}f} s:", frame]
    return shown


def _decimals_for(step: float) -> int:
    """Enough to tell neighbouring frames apart."""
    return next((decimals for decimals in (1, 2) if step >= 2 * 10**-decimals), 3)


async def tally_videos(parts: Sequence[Part], frames: int | None, *, keeps_sound: bool) -> None:
    """For the summary: how the model got the videos among these parts. Without `frames`, it got them whole.

    A function that is handed a `Video` `keeps_sound`, since it can take that out by itself.
    """
    calls = sample_calls()
    for video in (part for part in parts if isinstance(part, Video)):
        await video.check()
        calls.tallies.update({"framed_videos": 1, "frames": frames} if frames else {"whole_videos": 1})
        if video.has_sound and not keeps_sound:
            calls.media.with_sound.add(video.source.origin)
    tally_sound(parts)


def tally_sound(parts: Sequence[Part]) -> None:
    """A clip that the body made may well be a video's sound, so the summary then makes no claim."""
    calls = sample_calls()
    heard = calls.media.heard
    heard.update(part.source.origin for part in parts if isinstance(part, Audio) and part.given)
    calls.tallies.pop("unheard_videos", None)
    if None not in heard and (unheard := calls.media.with_sound - heard):
        calls.tallies["unheard_videos"] = len(unheard)
