"""Finds a model that hears only the start of a long clip, by where in each reference its deletions lie."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from pytest_mmeval.text import count

from .measures import Alignment

_FEWEST_CLIPS = 3
_FEWEST_LOST = 5
# People speak at an uneven pace, so a place in the reference gives the time only within this factor.
_LEEWAY = 1.3
_MOST = 0.7


class Clip(NamedTuple):
    seconds: float
    heard_until: float | None


def heard_until(seconds: float, alignment: Alignment, *, has_spaces: bool) -> float | None:
    """About when the transcript ends, if much of the reference comes after that."""
    is_deleted: list[bool] = []
    for piece in alignment:
        if isinstance(piece, str):
            is_deleted += [False] * len(piece.split() if has_spaces else piece)
        elif piece[0]:
            is_deleted.append(not piece[1])
    lost = sum(is_deleted)
    kept = len(is_deleted) - lost
    # The last words that were heard may be aligned with later ones, so the deletions need not be all at the end.
    is_cut = kept and lost >= _FEWEST_LOST and sum(is_deleted[kept:]) >= _MOST * lost
    return seconds * kept / len(is_deleted) if is_cut else None


def note_on_late_deletions(clips: Sequence[Clip]) -> str | None:
    ends = [clip.heard_until for clip in clips if clip.heard_until]
    if len(ends) < _FEWEST_CLIPS:
        return None
    limit = statistics.median(ends)

    def ends_there(clip: Clip) -> bool:
        return clip.heard_until is not None and limit / _LEEWAY <= clip.heard_until <= limit * _LEEWAY

    # A clip that is only a little longer may have no words after the limit, so it cannot speak against one.
    telling = [clip for clip in clips if ends_there(clip) or clip.seconds > limit * _LEEWAY]
    cut = sum(map(ends_there, telling))
    if cut < max(_FEWEST_CLIPS, _MOST * len(telling)):
        return None
    return (
        f"Deletions gather after about {limit:.0f} s, in {cut:,} of {count(len(telling), 'longer clip')}. "
        "The model or its server may hear only that much of a clip: if so, raise its limit or cut the clips shorter."
    )
