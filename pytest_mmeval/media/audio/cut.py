"""A clip that is cut from a longer file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.stretches import OVERSHOOT_SECONDS, ROUNDING_SECONDS, stretch_in_words

from .clip import Audio, StreamedEdit

if TYPE_CHECKING:
    from .sound import Frames


@dataclass(frozen=True)
class Cut(StreamedEdit):
    """In seconds from the start of the file. Without an end, it runs to the file's."""

    name = "cut"

    start: float
    end: float | None

    def __str__(self) -> str:
        return stretch_in_words(self.start, self.end)

    def changes(self, original: Audio) -> bool:
        """Manifests give times for whole files too, and those go out untouched."""
        if self.start > 0:
            return True
        if self.end is None:
            return False
        overshoot = self.end - original.seconds
        return overshoot < -ROUNDING_SECONDS or overshoot > OVERSHOOT_SECONDS

    def seconds(self, original: Audio) -> float:
        whole = original.seconds
        end = whole if self.end is None else self.end
        if self.start >= whole or end > whole + OVERSHOOT_SECONDS:
            raise self._outside(original)
        return round(min(end, whole) - self.start, 6)

    def frames(self, original: Audio, start: float) -> Frames:
        from . import sound

        first = self.start + start
        pieces = original.frames(first)
        if self.end is not None:
            pieces = sound.first_seconds(pieces, self.end - first)
        reached = first
        for piece, rate in pieces:
            reached += len(piece) / rate
            if len(piece):
                yield piece, rate
        ends_early = self.end is not None and reached < self.end - OVERSHOOT_SECONDS
        if reached == first or ends_early:
            raise self._outside(original)

    def _outside(self, original: Audio) -> SampleError:
        return SampleError(
            f"{original.name} ({self}): the cut is outside the file, which lasts {original.seconds:,.2f} s"
        )
