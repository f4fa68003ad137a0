"""How a record points at the media that one sample sent or got back."""

import contextlib
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_mmeval.data.sample import Sample, names_file, variant_of
from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.degradations.conditions import Degraded
from pytest_mmeval.media.formats import SUFFIXES
from pytest_mmeval.media.video import Video
from pytest_mmeval.models.parts import Part, text_of
from pytest_mmeval.redaction import without_keys

MEDIA_FOLDER = "media"
# The limit for one sample. Without it, a body that cuts hours of audio into windows would hold them all in memory.
MOST_KEPT_BYTES = 32 << 20


def stored_name(media: Media) -> str:
    """Its path within a run folder."""
    return f"{MEDIA_FOLDER}/{media.digest}{SUFFIXES[media.format]}"


class SentMedia:
    """A dataset's media stays a reference. What the body made is kept, to be stored in the run folder."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._references: list[dict[str, Any]] = []
        # The videos that the body opened itself. Their digests are found only after their turns are logged.
        self._opened: list[Video] = []
        # By the file's path within the run folder.
        self.kept: dict[str, bytes] = {}
        self._room = MOST_KEPT_BYTES
        # The files that went to the run folder with their replies, whatever their size.
        self.journalled: set[str] = set()
        self._returned: weakref.WeakSet[Media] = weakref.WeakSet()
        # The files of the model's videos that have sound, and of its clips. None stands for media that has no file.
        self.with_sound: set[Path | None] = set()
        self.heard: set[Path | None] = set()

    def place_returned(self, turn: dict[str, Any], audio: Media) -> None:
        self._returned.add(audio)
        self.place(turn, [audio, turn["text"]])

    def is_returned(self, audio: Media) -> bool:
        return audio in self._returned

    def place(self, turn: dict[str, Any], parts: Sequence[Part]) -> None:
        """List a message's media on its turn. Each is `at` the number of characters of the text that come before it."""
        references = []
        for index, part in enumerate(parts):
            if isinstance(part, Media) and part.given:
                text_before = without_keys(text_of(parts[:index]))
                references.append({**self._reference(part), "at": len(text_before)})
                whole = part.source.taken_from or part
                if isinstance(whole, Video) and whole.column is None and whole not in self._opened:
                    self._opened.append(whole)
        if references:
            turn["media"] = references
            self._references += references

    def beside(self, own: Sequence[Media]) -> list[dict[str, Any]]:
        """The row's `own` media, and then any other that was sent, each once. The latter is marked as `made`."""
        own_references = [media.reference() for media in own]
        found = {(each["path"], each.get("page"), each["digest"]): each for each in own_references}
        own_keys = set(found)
        for each in self._opened_files():
            found.setdefault((each["path"], None, each["digest"]), each)
        digests_by_path = {(path, page): digest for path, page, digest in found if path}
        for each in self._references:
            path, page = each["path"], each.get("page")
            # A file that was passed on by its path had no digest yet when its turn was logged.
            if origin := each.get("origin"):
                origin["digest"] = origin["digest"] or digests_by_path.get((path, None))
            if not origin or origin["kind"] == each["kind"]:
                each["digest"] = each["digest"] or digests_by_path.get((path, page))
            key = path, page, each["digest"]
            is_the_rows = key in own_keys or (path and names_file(self._sample, path))
            if not is_the_rows:
                each["made"] = True
            if each["digest"]:
                found.setdefault(key, {name: value for name, value in each.items() if name != "at"})
        return list(found.values())

    def _opened_files(self) -> Iterator[dict[str, Any]]:
        """If the row names one, a comparison goes by its digest. The videos are let go, since they hold frames."""
        videos, self._opened = self._opened, []
        for video in videos:
            reference = video.reference()
            path, digest = reference["path"], reference["digest"]
            if path and digest:
                made = {} if names_file(self._sample, path) else {"made": True}
                yield {"kind": video.kind, "path": path, "digest": digest, **made}

    def _reference(self, media: Media) -> dict[str, Any]:
        reference = media.reference()
        is_made = reference["digest"] and not self._is_a_datasets(media, reference["path"])
        if isinstance(media.source, Degraded):
            reference["made"] = True
            is_made = is_made or not media.source.can_be_remade
        # An edited video goes by the digest of its stored file, so no copy of it could be checked.
        is_edited_video = isinstance(media, Video) and "transforms" in reference
        if is_made and not is_edited_video and (file := self._keep(media)):
            reference["file"] = file
        return reference

    def _is_a_datasets(self, media: Media, path: str | None) -> bool:
        if media.column is not None:
            return True
        if path is None:
            return False
        # The name is not enough, since a body may save its changed copy elsewhere under the same name.
        folder = variant_of(self._sample).dataset.source.media_folder
        return names_file(self._sample, path) and Path(path).absolute().is_relative_to(folder)

    def _keep(self, media: Media) -> str | None:
        with contextlib.suppress(SampleError):
            if (file := stored_name(media)) in self.journalled:
                return file
            if file not in self.kept and media.byte_count <= self._room and len(media.data) <= self._room:
                self.kept[file] = media.data
                self._room -= len(media.data)
            return file if file in self.kept else None
        return None
