"""A clip that is only some of its file's channels, such as one side of a call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pytest_mmeval.errors import SampleError
from pytest_mmeval.text import count

from .clip import Audio, StreamedEdit

if TYPE_CHECKING:
    from .sound import Frames


@dataclass(frozen=True)
class Channels(StreamedEdit):
    """Keeps these channels, counted from 0, or mixes all of them into one."""

    name = "channels"

    kept: Sequence[int] | Literal["average"]

    def __str__(self) -> str:
        return f"channel {self.label}"

    @property
    def label(self) -> str:
        """As it stands in the id of a sample."""
        return "average" if self.kept == "average" else "+".join(map(str, self.kept))

    def changes(self, original: Audio) -> bool:
        """Manifests name the channel of a mono file too, and that goes out untouched."""
        if self.kept != "average" and list(self.kept) != [0]:
            return True
        piece, _ = next(original.frames())
        return bool(piece.shape[1] > 1)

    def seconds(self, original: Audio) -> float:
        return original.seconds

    def frames(self, original: Audio, start: float) -> Frames:
        for piece, rate in original.frames(start):
            if self.kept == "average":
                yield piece.mean(axis=1, keepdims=True), rate
            elif max(self.kept) < piece.shape[1]:
                yield piece[:, list(self.kept)], rate
            else:
                present = count(piece.shape[1], "channel")
                raise SampleError(
                    f"{original.name}: it has {present}, and no channel {max(self.kept)} (the first is 0)"
                )
