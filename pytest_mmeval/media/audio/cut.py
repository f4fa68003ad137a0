"""A clip that is cut from a longer file."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pytest_mmeval.errors import SampleError

from .clip import Audio, StreamedEdit

if TYPE_CHECKING:
    from .sound import Frames

# A cut may end this far past its file, as in Kaldi: times are rounded, and lossy formats blur a file's end.
_OVERSHOOT_SECONDS = 0.5
_ROUNDING_SECONDS = 0.01


@dataclass(frozen=True)
class Cut(StreamedEdit):
    """In seconds from the start of the file. Without an end, it runs to the file's."""

    name = "cut"

    start: float
    end: float | None

    def __str__(self) -> str:
        end = "" if self.end is None else f"{self.end:.10g}"
        return f"{self.start:.10g}-{end} s"

    def changes(self, original: Audio) -> bool:
        """Manifests give times for whole files too, and those go out untouched."""
        if self.start > 0:
            return True
        if self.end is None:
            return False
        overshoot = self.end - original.seconds
        return overshoot < -_ROUNDING_SECONDS or overshoot > _OVERSHOOT_SECONDS

    def seconds(self, original: Audio) -> float:
        whole = original.seconds
        end = whole if self.end is None else self.end
        if self.start >= whole or end > whole + _OVERSHOOT_SECONDS:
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
        ends_early = self.end is not None and reached < self.end - _OVERSHOOT_SECONDS
        if reached == first or ends_early:
            raise self._outside(original)

    def _outside(self, original: Audio) -> SampleError:
        return SampleError(
            f"{original.name} ({self}): the cut is outside the file, which lasts {original.seconds:,.2f} s"
        )
