"""Brings the samples' media to a page: into it while there is little, or else into a folder beside it."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pybase64

from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest, file_digest
from pytest_mmeval.jsonio import write_whole
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.formats import SUFFIXES, Format, recognise
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.media.transforms import EDITS, transformed
from pytest_mmeval.models.calls.sent_media import MEDIA_FOLDER
from pytest_mmeval.runs.run import Run

from .copies import KeptCopies, MovedFiles

MEDIA_CHOICES = ("auto", "embed", "copy", "none")
MOST_EMBEDDED_BYTES = 16 << 20
MOST_EMBEDDED_FILES = 1000

# The names of what we put in the folder beside a page. Nothing else there is ever deleted.
_OUR_FILE = re.compile(r"(media|samples)-[0-9a-f]{16}\.\w+")


def media_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}_media")


class _Found(NamedTuple):
    """A file that is known to hold what a record refers to."""

    path: Path
    digest: str


@dataclass(frozen=True)
class _Shown:
    """A file of the page. `converted` holds its content if a browser could not read the source."""

    source: Path
    name: str
    format: Format
    size: int
    converted: bytes | None


class PageMedia:
    """Collects the media that a page of these runs shows. `choice` is one of `MEDIA_CHOICES`."""

    def __init__(self, page: Path, choice: str, runs: Sequence[Run] = ()) -> None:
        self._folder, self._choice = media_folder(page), choice
        self._kept, self._moved = KeptCopies(runs), MovedFiles()
        self._files: list[_Shown] = []
        self._scripts: set[str] = set()
        self._indexes_by_digest: dict[str, int] = {}
        # Many frames come from one video, which is read for its digest only once.
        self._origin_digests: dict[Path, str] = {}
        self._described: dict[tuple[Any, ...], dict[str, Any]] = {}
        # The folders of the runs that name a file which can no longer be found.
        self.runs_with_lost_files: set[Path | None] = set()

    def describe(self, reference: Mapping[str, Any], run_folder: Path | None = None) -> dict[str, Any]:
        """A record's media as the page's script reads it, with the index of its `file` or else the `problem`.

        What is shown is also kept in the `run_folder`.
        """
        key = reference.get("kind"), reference.get("path"), _key_of(reference), reference.get("file"), run_folder
        if key not in self._described:
            described = {"kind": reference.get("kind"), "name": Path(reference.get("path") or "").name}
            if any(each.get("name") == "frame" for each in reference.get("transforms", ())):
                described["frame"] = True
            try:
                described |= self._show_recorded(reference, run_folder)
            except SampleError as error:
                described["problem"] = str(error)
            self._described[key] = described
        return self._described[key]

    def describe_attached(self, path: Path) -> dict[str, Any] | None:
        """As `describe`, for a file that a body attached to its record. None if that is no media."""
        with path.open("rb") as file:
            head = file.read(4096)
        # Some signatures are so short that a text may start with one.
        format = recognise(head) if b"\0" in head else None
        kind = next((kind for kind in KINDS.values() if format in kind.formats), None)
        if kind is None:
            return None
        return {**self.describe({"kind": kind.kind, "path": str(path)}), "name": "", "verified": True}

    def add_script(self, source: bytes) -> str:
        """Put a script in the folder, and return its address. Its name keeps another page from loading it."""
        name = f"samples-{digest(source)[:16]}.js"
        write_whole(self._folder / name, source)
        self._scripts.add(name)
        return self._address(name)

    @property
    def embeds(self) -> bool:
        """Whether the page stands alone."""
        if self._scripts:
            return False
        is_small = len(self._files) <= MOST_EMBEDDED_FILES and sum(f.size for f in self._files) <= MOST_EMBEDDED_BYTES
        return self._choice == "embed" or not self._files or (self._choice == "auto" and is_small)

    def publish(self) -> list[str]:
        """Each file's address, in the order of their indexes."""
        if self.embeds:
            return [_data_url(file) for file in self._files]
        self._folder.mkdir(parents=True, exist_ok=True)
        for file in self._files:
            if file.converted:
                write_whole(self._folder / file.name, file.converted)
            else:
                shutil.copyfile(file.source, self._folder / file.name)
        in_use = {*self._scripts, *(file.name for file in self._files)}
        for path in self._folder.iterdir():
            if _OUR_FILE.fullmatch(path.name) and path.name not in in_use:
                path.unlink()
        return [self._address(file.name) for file in self._files]

    def _address(self, name: str) -> str:
        return f"{quote(self._folder.name, errors='surrogateescape')}/{name}"

    def _show_recorded(self, reference: Mapping[str, Any], run_folder: Path | None) -> dict[str, Any]:
        kind = KINDS.get(str(reference.get("kind")))
        if kind is None:
            raise SampleError("this version does not know that kind of media")
        if self._choice == "none":
            raise SampleError("this report was written without media")
        _check_small_enough(kind, reference)
        try:
            found = self._find(kind, reference, run_folder)
        except SampleError:
            if reference.get("path"):
                self.runs_with_lost_files.add(run_folder)
            raise
        media = kind(found.path)
        format = _format_of(media)
        index = self._add(media, found)
        if run_folder:
            self._kept.keep(found.path, _key_of(reference) + SUFFIXES[format], run_folder)
        is_verified = bool(reference.get("digest") or _origin_digest(reference))
        return {"file": index, "verified": is_verified, "element": kind.element, "noun": kind.noun}

    def _find(self, kind: type[Media], reference: Mapping[str, Any], run_folder: Path | None) -> _Found:
        """Looks among the runs' copies, then where the run read it, and then where that may have moved."""
        path, recorded = reference.get("path"), reference.get("digest")
        # What is made of a video is known by the digest of that video's file, unless the run kept it.
        if is_remade := "origin" in reference and not reference.get("file"):
            recorded = None
        copies = self._kept.find(_key_of(reference), recorded)
        # The run folder's own copy comes first, or it would be written again.
        for copy in sorted(copies, key=lambda copy: copy.parent.parent != run_folder):
            with contextlib.suppress(SampleError):
                return _checked(copy, recorded)
        if run_folder and recorded and reference.get("file"):
            return _checked(run_folder / MEDIA_FOLDER / Path(reference["file"]).name, recorded)
        if not path:
            raise SampleError("it came as bytes, of which the run kept no file")

        def made_of(file: Path) -> _Found:
            if is_remade:
                return self._remade(kind, file, reference)
            return _checked(_as_transformed(kind, file, reference.get("transforms", ())), recorded)

        try:
            return made_of(Path(path))
        except SampleError:
            # Without a digest, we could not tell whether a file of the same name is the one.
            if recorded or _origin_digest(reference):
                for moved in self._moved.candidates(Path(path), run_folder):
                    with contextlib.suppress(SampleError):
                        return made_of(moved)
            raise

    def _remade(self, kind: type[Media], file: Path, reference: Mapping[str, Any]) -> _Found:
        if file not in self._origin_digests:
            self._origin_digests[file] = _checked(file, None).digest
        if _origin_digest(reference) not in (None, self._origin_digests[file]):
            raise _has_changed(file)
        origin, transforms = reference["origin"].get("kind"), reference.get("transforms", ())
        # A frame is an edit of the video, and its sound an edit of the same file read as a clip.
        if transforms and (origin, transforms[0].get("name")) in EDITS:
            kind = KINDS[origin]
        return _checked(_as_transformed(kind, file, transforms), None)

    def _add(self, media: Media, found: _Found) -> int:
        """The index of its file. Equal files share one."""
        if found.digest not in self._indexes_by_digest:
            format, converted = media.for_browsers()
            size = len(converted) if converted else found.path.stat().st_size
            name = f"media-{found.digest[:16]}{format.suffixes[0]}"
            self._indexes_by_digest[found.digest] = len(self._files)
            self._files.append(_Shown(found.path, name, format, size, converted))
        return self._indexes_by_digest[found.digest]


def _key_of(reference: Mapping[str, Any]) -> str:
    """Names its copy in a run folder. Media that the run never read has no digest, and goes by where it was."""
    key = reference.get("digest")
    if "origin" in reference and not reference.get("file"):
        key = _origin_digest(reference)
    key = key or f"unread-{digest(reference.get('path'))}"
    # A cut that could not be made has its whole file's digest, and must not find a copy of that.
    if transforms := reference.get("transforms"):
        return f"{key}-{digest(transforms)[:8]}"
    return key


def _origin_digest(reference: Mapping[str, Any]) -> str | None:
    found: str | None = reference.get("origin", {}).get("digest")
    return found


def _check_small_enough(kind: type[Media], reference: Mapping[str, Any]) -> None:
    """A set's videos may take hundreds of gigabytes, which neither the page nor the run folder should repeat."""
    path, most = reference.get("path"), kind.most_shown_bytes
    if most and path and os.path.isfile(path) and os.path.getsize(path) > most:
        raise SampleError(f"its file is over {most >> 20} MiB, and stays at {path}")


def _has_changed(path: Path) -> SampleError:
    return SampleError(f"{path} has changed since the run, so it is not what the model got")


def _as_transformed(kind: type[Media], path: Path, transforms: Sequence[Mapping[str, Any]]) -> Path:
    """A file that holds what these transforms make of the one at `path`."""
    return transformed(kind(path), transforms).path or path


def _checked(path: Path, recorded: str | None) -> _Found:
    try:
        if not path.is_file():
            raise SampleError(f"there is no file at {path} now")
        found = file_digest(path)
    except OSError as error:
        raise SampleError(f"{path} cannot be read: {error.strerror}") from None
    if recorded and recorded != found:
        raise _has_changed(path)
    return _Found(path, found)


def _format_of(media: Media) -> str:
    try:
        return media.format
    except SampleError:
        # That error quotes the file's first bytes, which a page that gets shared should not.
        raise SampleError(f"{media.name} is not {media.kind} in a known format") from None


def _data_url(file: _Shown) -> str:
    content = file.converted or file.source.read_bytes()
    return f"data:{file.format.browser_type};base64,{pybase64.b64encode_as_string(content)}"
