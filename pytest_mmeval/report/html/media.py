"""Brings the samples' clips and pictures to a page: into it while they are few, or else into a folder beside it."""

import contextlib
import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pybase64

from pytest_mmeval.data.excerpt import Excerpt, TimeRange
from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest, file_digest
from pytest_mmeval.jsonio import write_whole
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import MAX_MEDIA_BYTES, Media
from pytest_mmeval.media.formats import SUFFIXES
from pytest_mmeval.media.image import Image
from pytest_mmeval.models.calls.sent_media import MEDIA_FOLDER

from .copies import COPY, Copies, media_folder

MEDIA_CHOICES = ("auto", "embed", "copy", "none")
MOST_EMBEDDED_BYTES = 16 << 20
MOST_EMBEDDED_FILES = 1000

# What browsers play and show. Anything else is converted.
_TYPES = {
    **{name: f"audio/{name}" for name in ("wav", "flac", "ogg", "webm", "aac")},
    **{name: f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "bmp", "avif")},
    "mp3": "audio/mpeg",
    "m4a": "audio/mp4",
}
_KINDS: dict[str, type[Audio | Image]] = {"audio": Audio, "image": Image}
_PLAYABLE_WAV = ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT")
_SCRIPT = re.compile(r"samples-[0-9a-f]{16}\.js")


@dataclass(frozen=True)
class _File:
    """A checked file. `converted` holds its content if a browser could not read the original."""

    source: Path
    name: str
    format: str
    size: int
    converted: bytes | None


class PageMedia:
    """Collects the media that a page shows. `choice` is one of `MEDIA_CHOICES`."""

    def __init__(self, page: Path, choice: str) -> None:
        self._page, self._folder, self._choice = page, media_folder(page), choice
        self._files: list[_File] = []
        self._scripts: set[str] = set()
        self._indexes: dict[str, int] = {}
        self._described: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._copies: dict[Path | None, Copies] = {}

    def describe(self, reference: Mapping[str, Any], run_folder: Path | None = None) -> dict[str, Any]:
        """A record's media for the page: the index of its `file`, or else the `problem`.

        What a body made is taken from the `run_folder`.
        """
        kind, path, recorded = reference.get("kind"), reference.get("path"), reference.get("digest")
        name = Path(path or "").name
        if run_folder and recorded and reference.get("file"):
            path = str(run_folder / MEDIA_FOLDER / Path(reference["file"]).name)
        span = TimeRange(*reference["span"]) if reference.get("span") else None
        key = kind, path, recorded, name, span, run_folder
        if key not in self._described:
            found: dict[str, Any]
            try:
                copies = self._copies[run_folder] = self._copies.get(run_folder) or Copies(run_folder, self._page)
                found = {"file": self._take(kind, path, recorded, span, copies), "verified": bool(recorded)}
            except SampleError as error:
                found = {"problem": str(error)}
            self._described[key] = {"kind": kind, "name": name, **found}
        return self._described[key]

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

    @property
    def names(self) -> list[str]:
        """The files' names as copies, by which a later report can find them in the page."""
        return [file.name for file in self._files]

    def publish(self) -> list[str]:
        """Each file's address, in the order of their indexes."""
        if self.embeds:
            return [
                f"data:{_TYPES[file.format]};base64,"
                + pybase64.b64encode_as_string(file.converted or file.source.read_bytes())
                for file in self._files
            ]
        self._folder.mkdir(parents=True, exist_ok=True)
        for file in self._files:
            if file.converted:
                write_whole(self._folder / file.name, file.converted)
            elif file.source != self._folder / file.name:
                # A copy, since a link would follow later edits of the original.
                shutil.copyfile(file.source, self._folder / file.name)
        names = {*self._scripts, *(file.name for file in self._files)}
        for path in self._folder.iterdir():
            if (COPY.fullmatch(path.name) or _SCRIPT.fullmatch(path.name)) and path.name not in names:
                path.unlink()
        return [self._address(file.name) for file in self._files]

    def _address(self, name: str) -> str:
        return f"{quote(self._folder.name, errors='surrogateescape')}/{name}"

    def _take(self, kind: Any, path: str | None, recorded: str | None, span: TimeRange | None, copies: Copies) -> int:
        if not path or kind not in _KINDS:
            raise SampleError("it came as bytes, of which the run kept no file")
        origin = digest([path, span] if span else path)[:8]
        key = recorded[:16] if recorded else origin
        if self._choice == "none":
            # The page that this one replaces may hold the only copy.
            if self._page.exists() and not os.path.exists(path):
                copies.find(key)
            raise SampleError("this report was written without media")

        def original(path: str | Path) -> int:
            media = Excerpt(path, span) if span else _KINDS[kind](path)
            return self._add(media, f"{_checked_digest(media, recorded)[:16]}-{origin}")

        try:
            return original(path)
        except SampleError:
            # Without a digest, a file of the same name could be any.
            for elsewhere in copies.moved(Path(path)) if recorded else ():
                with contextlib.suppress(SampleError):
                    return original(elsewhere)
            if (copy := copies.find(key)) is None:
                raise
            return self._add(_KINDS[kind](copy), f"{copy.name[:16]}-{origin}")

    def _add(self, media: Media, stem: str) -> int:
        assert media.path
        if (content := stem[:16]) not in self._indexes:
            format, converted = _for_browsers(media)
            size = len(converted or b"") or media.path.stat().st_size
            self._indexes[content] = len(self._files)
            self._files.append(_File(media.path, stem + SUFFIXES[format], format, size, converted))
        return self._indexes[content]


def _checked_digest(media: Media, recorded: str | None) -> str:
    assert media.path
    try:
        if not media.path.is_file():
            raise SampleError(f"there is no file at {media.path} now")
        # Hours of radio are copied without ever being held in memory.
        content = file_digest(media.path) if media.path.stat().st_size > MAX_MEDIA_BYTES else media.digest
    except OSError as error:
        raise SampleError(f"{media.path} cannot be read: {error.strerror}") from None
    if recorded and recorded != content:
        raise SampleError(f"{media.path} has changed since the run, so it is not what the model got")
    return content


def _for_browsers(media: Media) -> tuple[str, bytes | None]:
    """The format in which to publish a file, and its bytes if they are new. Raises SampleError unless it is media."""
    try:
        format = media.format
    except SampleError:
        # The core's message quotes the file's first bytes, which a page that gets shared should not.
        raise SampleError(f"{media.path} is not {media.kind} in a known format") from None
    if format not in _TYPES:
        return media.encoded(_TYPES)
    if not _header_reads(media, format):
        with contextlib.suppress(SampleError):  # a header that only a repair makes readable
            return media.encoded(_TYPES)
        raise SampleError(f"{media.path} is corrupt, or is not {media.kind}")
    if format == "wav" and isinstance(media, Audio):
        import soundfile

        from pytest_mmeval.media import sound

        if soundfile.info(str(media.path)).subtype not in _PLAYABLE_WAV:
            return format, sound.to_wav(media.frames(), media.name, MAX_MEDIA_BYTES)
    return format, None


def _header_reads(media: Media, format: str) -> bool:
    """First bytes can mislead: a text in UTF-16 starts as an MP3 does. Decoding every file would take minutes."""
    assert media.path
    if media.kind == "image":
        import PIL.Image

        try:
            PIL.Image.open(media.path).close()
        except (OSError, ValueError, PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
            return False
        return True
    import soundfile

    from pytest_mmeval.media import audio_decoders

    if format in ("m4a", "aac", "webm"):
        return not audio_decoders.can_decode(format) or bool(
            next(audio_decoders.frames(str(media.path), format, media.name))
        )
    try:
        return bool(soundfile.info(str(media.path)).frames)
    except soundfile.LibsndfileError:
        return False
