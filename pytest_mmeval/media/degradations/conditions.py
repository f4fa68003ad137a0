"""A condition of `--degrade`, such as `noise:10`: how it is written, and what it makes of a piece of media."""

import math
import pkgutil
import re
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.formats import SUFFIXES
from pytest_mmeval.media.transforms import Edit, Edited
from pytest_mmeval.media.video.video import EachFrame, Video
from pytest_mmeval.text import known

from .degradation import DEGRADATIONS, Degradation, dice_for
from .pictures import as_file

CLEAN = "clean"
_OWN = "py:"


class Condition(NamedTuple):
    # One of DEGRADATIONS, or `py:MODULE:NAME`.
    kind: str
    level: float | None = None

    @classmethod
    def named(cls, name: str) -> "Condition":
        """The reverse of `name`."""
        kind, _, level = name.partition(":")
        return cls(name) if name.startswith(_OWN) or not level else cls(kind, float(level))

    @property
    def name(self) -> str:
        return self.kind if self.level is None else f"{self.kind}:{self.level:g}"

    @property
    def function(self) -> str | None:
        """`MODULE:NAME`, if it is the user's own."""
        return self.kind.removeprefix(_OWN) if self.kind.startswith(_OWN) else None

    @property
    def degradation(self) -> type[Degradation[Any]] | None:
        return DEGRADATIONS.get(self.kind)

    def touches(self, media_kind: str) -> bool:
        """Whether it changes media of this kind. A condition for pictures changes a video's frames."""
        changed_as = "image" if media_kind == Video.kind else media_kind
        return self.degradation is None or self.degradation.kind == changed_as

    def touched_among(self, declared: Collection[str]) -> list[str]:
        """The kinds that it changes, of those that a body can send with these columns. A video brings its sound."""
        sendable = [*declared, Audio.kind] if Video.kind in declared else declared
        return [kind for kind in dict.fromkeys(sendable) if self.touches(kind)]

    def apply(self, media: Media, seed: int, others: Sequence[Media] = ()) -> Media:
        """Nothing is read yet. `others` are those that the kind mixes in."""
        fields: dict[str, Any] = {"level": self.level or 0, "seed": seed}
        if others:
            fields["others"] = [
                {"path": str(each.source.origin), "transforms": each.source.transforms()} for each in others
            ]
        edit: Edit[Any] = self.degradation(**fields) if self.degradation else _UsersOwn(self.function or "", seed)
        degraded = media.with_source(Degraded(media, EachFrame(edit) if isinstance(media, Video) else edit))
        # The row's transcript would give away what the condition hides.
        return degraded.without_transcript() if isinstance(degraded, Audio) else degraded


def parse_conditions(texts: Iterable[str]) -> list[Condition]:
    """Each once, in the order given."""
    return list(dict.fromkeys(condition for text in texts for condition in _parse(text.strip())))


def _parse(text: str) -> list[Condition]:
    if text.startswith(_OWN):
        if not re.fullmatch(r"py:[\w.]+:[\w.]+", text):
            raise SetupError(f"--degrade={text}: expected py:MODULE:NAME")
        return [Condition(text)]
    kind, has_levels, written = (each.strip() for each in text.partition(":"))
    if kind not in DEGRADATIONS:
        raise SetupError(
            f"--degrade={text}: there is no kind {kind!r}. {known(kind, [*DEGRADATIONS, 'py:MODULE:NAME'])}"
        )
    levels = DEGRADATIONS[kind].levels
    if levels is None:
        if has_levels:
            raise SetupError(f"--degrade={text}: {kind} takes no level")
        return [Condition(kind)]
    low, high = sorted((levels.mildest, levels.harshest))
    numbers = [_number(each) for each in written.split(",")]
    if not all(low <= number <= high for number in numbers):
        raise SetupError(
            f"--degrade={text}: expected levels from {low:g} to {high:g} ({levels.unit}), "
            f"as in {kind}:{levels.example}. Give each kind a --degrade of its own."
        )
    return [Condition(kind, number) for number in numbers]


def _number(text: str) -> float:
    try:
        # As its name will have it, and never -0.
        return float(f"{float(text):g}") + 0
    except ValueError:
        return math.nan


class Degraded(Edited):
    """Lives only as long as its sample, so a file of it is a temporary one, and is not cached."""

    _file: Path | None = None

    @property
    def can_be_remade(self) -> bool:
        """By a report, which never runs the user's code."""
        return not isinstance(self.edit.of_picture if isinstance(self.edit, EachFrame) else self.edit, _UsersOwn)

    def file(self) -> Path:
        if self._file is None:
            suffix = SUFFIXES[type(self.original)(self.content).format]
            with tempfile.NamedTemporaryFile(prefix="mmeval-", suffix=suffix, delete=False) as file:
                file.write(self.content)
            self._file = Path(file.name)
            self._remove = weakref.finalize(self, self._file.unlink, missing_ok=True)
        return self._file


@dataclass(frozen=True)
class _UsersOwn(Edit[Media]):
    name = "py"

    function: str
    seed: int

    def __str__(self) -> str:
        return _OWN + self.function

    def render(self, original: Media) -> bytes:
        import PIL.Image

        degrade: Callable[..., Any] = pkgutil.resolve_name(self.function)
        try:
            made = degrade(original, dice_for(original, self.function, self.seed))
        except Exception as error:
            raise SampleError(f"--degrade={self} raised {type(error).__name__}: {error}") from error
        if isinstance(made, PIL.Image.Image) and original.kind == "image":
            return as_file(made)
        if isinstance(made, Media) and made.kind == original.kind:
            return made.data
        raise SetupError(
            f"--degrade={self} returned {type(made).__name__} for {original.kind}, and must return the same kind"
        )
