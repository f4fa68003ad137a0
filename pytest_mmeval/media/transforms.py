"""Transforms: small immutable values that say what becomes of a piece of media. Applying one reads nothing."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest

from . import cache
from .base import Media
from .sources import Source

_M = TypeVar("_M", bound=Media)


@dataclass(frozen=True)
class Transform(ABC):
    """A subclass that adds fields is a frozen dataclass too, and those are plain JSON values."""

    name: ClassVar[str]
    # Whether nothing of the original's content gets through, so that a model can only guess.
    withholds: ClassVar[bool] = False

    @abstractmethod
    def apply(self, media: Media) -> Media | None:
        """What takes the place of this media, if anything."""

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, **dataclasses.asdict(self)}


class Unchanged(Transform):
    name = "unchanged"

    def apply(self, media: Media) -> Media:
        return media


class Edit(Transform, Generic[_M]):
    """Changes the content of one kind of media, when its bytes are first wanted. Other kinds pass as they are.

    A record describes the edit beside the original's path, and a report makes the edited media again from the two.
    """

    kind: ClassVar[str]
    # That of the edited file, where its content does not tell.
    suffix: ClassVar[str | None] = None

    def apply(self, media: Media) -> Media:
        return media.with_source(Edited(media, self)) if media.kind == self.kind else media

    @abstractmethod
    def render(self, original: _M) -> bytes:
        """The edited file, which must depend on nothing but the original and this edit's fields."""

    def changes(self, original: _M) -> bool:
        """If it does not, the original's own file is used."""
        return True


class Edited(Source):
    def __init__(self, original: Media, edit: Edit[Any]) -> None:
        self.original, self.edit = original, edit
        self.name = f"{original.name} ({edit})"
        self.origin, self.given = original.source.origin, original.given
        self.taken_from = original.source.taken_from

    @property
    def is_slow(self) -> bool:
        return not self.is_read

    def file(self) -> Path | None:
        if self.given and self.edit.changes(self.original):
            return cache.keep(self.content, self.edit.suffix)
        return self.original.path

    def transforms(self) -> list[dict[str, Any]]:
        return [*self.original.source.transforms(), self.edit.describe()]

    def find_digest(self) -> str | None:
        try:
            return digest(self.content)
        except SampleError:
            # A cut that lasts hours can be streamed but not held, so the digest of its file stands for it.
            return self.original.source.find_digest()

    def _read(self) -> bytes:
        return self.edit.render(self.original) if self.edit.changes(self.original) else self.original.data


# By each one's kind and name.
EDITS: dict[tuple[str, str], type[Edit[Any]]] = {}


def register_edit(edit: type[Edit[Any]]) -> None:
    EDITS[edit.kind, edit.name] = edit


def edit_from(kind: str, description: Mapping[str, Any]) -> Edit[Any]:
    """The edit that `describe` gave this description of."""
    fields = dict(description)
    try:
        return EDITS[kind, fields.pop("name")](**fields)
    except (KeyError, TypeError):
        raise SampleError(f"this version does not know the transform {dict(description)}") from None


def transformed(media: Media, descriptions: Sequence[Mapping[str, Any]]) -> Media:
    """What the edits that a record describes make of it. That may be of another kind, as a video's frame is."""
    for description in descriptions:
        media = edit_from(media.kind, description).apply(media)
    return media


def can_be_cut(kind: str) -> bool:
    return (kind, "cut") in EDITS


def cut(media: Media, start: float, end: float | None) -> Media:
    """A stretch of it, in seconds. Media that has no length in time stays whole."""
    if not can_be_cut(media.kind):
        return media
    return edit_from(media.kind, {"name": "cut", "start": start, "end": end}).apply(media)
