"""An edit that makes media worse by a level. It moves nothing in time or space, so the labels still hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

from pytest_mmeval.hashing import digest
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.transforms import Edit, register_edit

if TYPE_CHECKING:
    import numpy

_M = TypeVar("_M", bound=Media)


class Levels(NamedTuple):
    # What a level is, for messages and for the axis of a curve.
    unit: str
    mildest: float
    harshest: float
    example: str


@dataclass(frozen=True)
class Degradation(Edit[_M]):
    # None if it takes no level.
    levels: ClassVar[Levels | None]
    # How many other pieces of the set it mixes in. It then has a field `others` for them.
    mixes_in: ClassVar[int] = 0

    level: float
    seed: int

    def __str__(self) -> str:
        return f"{self.name}:{self.level:g}" if self.levels else self.name

    def dice(self, original: Media) -> numpy.random.Generator:
        """The same at every level, so that a curve shows the level alone."""
        return dice_for(original, self.name, self.seed)


def dice_for(original: Media, name: str, seed: int) -> numpy.random.Generator:
    import numpy

    return numpy.random.default_rng(int(digest([original.digest, name, seed]), 16))


DEGRADATIONS: dict[str, type[Degradation[Any]]] = {}


def register_degradations(*kinds: type[Degradation[Any]]) -> None:
    for kind in kinds:
        DEGRADATIONS[kind.name] = kind
        register_edit(kind)
