"""How a record points at the clips and pictures that one sample sent or got back."""

import contextlib
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_mmeval.data.sample import Sample, names_file, variant_of
from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.formats import SUFFIXES
from pytest_mmeval.models.parts import Part, text_of
from pytest_mmeval.redaction import without_keys

MEDIA_FOLDER = "media"
# For one sample. A body that cuts hours of audio into windows would otherwise hold them all until it is recorded.
MOST_KEPT_BYTES = 32 << 20


def stored_name(media: Media) -> str:
    """Its path within a run folder."""
    return f"{MEDIA_FOLDER}/{media.digest}{SUFFIXES[media.format]}"


class SentMedia:
    """A dataset's media stays a reference. What the body made is kept, to be stored in the run folder."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._references: list[dict[str, Any]] = []
        # By the file's path within the run folder.
        self.kept: dict[str, bytes] = {}
        self._room = MOST_KEPT_BYTES
        # The files that went to the run folder with their replies, whatever their size.
        self.journalled: set[str] = set()
        self._returned: weakref.WeakSet[Media] = weakref.WeakSet()

    def place_returned(self, turn: dict[str, Any], audio: Media) -> None:
        self._returned.add(audio)
        self.place(turn, [audio, turn["text"]])

    def is_returned(self, audio: Media) -> bool:
        return audio in self._returned

    def place(self, turn: dict[str, Any], parts: Sequence[Part]) -> None:
        """List a message's media on its turn. Each is `at` the number of characters of the text that come before it."""
        references = [
            {**self._reference(part), "at": len(without_keys(text_of(parts[:index])))}
            for index, part in enumerate(parts)
            if not isinstance(part, str) and part.given
        ]
        if references:
            turn["media"] = references
            self._references += references

    def beside(self, own: Sequence[Media]) -> list[dict[str, Any]]:
        """The row's `own` media, and then any other that was sent, each once. The latter is marked as `made`."""
        found = {(each["path"], each["digest"]): each for each in (media.reference() for media in own)}
        rows, digests = set(found), {path: digest for path, digest in found if path}
        for each in self._references:
            # Of a file that was passed on by its path, the digest has only just been found.
            each["digest"] = each["digest"] or digests.get(each["path"])
            key = path, digest = each["path"], each["digest"]
            if key not in rows and not (path and names_file(self._sample, path)):
                each["made"] = True
            if digest:
                found.setdefault(key, {name: value for name, value in each.items() if name != "at"})
        return list(found.values())

    def _reference(self, media: Media) -> dict[str, Any]:
        reference = media.reference()
        file = reference["digest"] and not self._is_a_datasets(media, reference["path"]) and self._keep(media)
        return {**reference, "file": file} if file else reference

    def _is_a_datasets(self, media: Media, path: str | None) -> bool:
        if media.column is not None or path is None:
            return media.column is not None
        # A body may save its changed copy of a file under the same name.
        folder = variant_of(self._sample).dataset.source.media_folder
        return names_file(self._sample, path) and Path(path).absolute().is_relative_to(folder)

    def _keep(self, media: Media) -> str | None:
        with contextlib.suppress(SampleError):
            if (file := stored_name(media)) in self.journalled:
                return file
            if file not in self.kept and len(media.data) <= self._room:
                self.kept[file] = media.data
                self._room -= len(media.data)
            return file if file in self.kept else None
        return None
