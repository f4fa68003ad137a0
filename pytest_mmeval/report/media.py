"""Brings the samples' clips and pictures to a page: into it while they are few, or else into a folder beside it."""

import contextlib
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pybase64

from pytest_mmeval.data.excerpt import Excerpt, Span
from pytest_mmeval.data.media.audio import Audio
from pytest_mmeval.data.media.base import MAX_MEDIA_BYTES, Media
from pytest_mmeval.data.media.formats import SUFFIXES
from pytest_mmeval.data.media.image import Image
from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest, file_digest
from pytest_mmeval.jsonio import write_whole
from pytest_mmeval.models.sent_media import MEDIA_FOLDER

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
# A copy is named for its content and then for where it came from.
_COPY = re.compile(r"([0-9a-f]{16})-([0-9a-f]{8})\.\w+")
_SCRIPT = re.compile(r"samples-[0-9a-f]{16}\.js")


@dataclass(frozen=True)
class _File:
    """A checked file. `converted` holds its content if a browser could not read the original."""

    source: Path
    name: str
    format: str
    size: int
    converted: bytes | None


def media_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}_media")


class Shelf:
    """Collects the media that a page shows. `choice` is one of `MEDIA_CHOICES`."""

    def __init__(self, page: Path, choice: str) -> None:
        self._folder, self._choice = media_folder(page), choice
        self._files: list[_File] = []
        self._scripts: dict[str, bytes] = {}
        self._indexes: dict[str, int] = {}
        self._described: dict[tuple[Any, ...], dict[str, Any]] = {}
        # Where the originals have gone, as in a downloaded artifact, an earlier report's copies stand in.
        self._earlier = {
            key: path for path in self._folder.glob("*") if (m := _COPY.fullmatch(path.name)) for key in m.groups()
        }

    def describe(self, reference: Mapping[str, Any], run_folder: Path | None = None) -> dict[str, Any]:
        """A record's media for the page: the index of its `file`, or else the `problem`.

        What a body made is taken from the `run_folder`.
        """
        kind, path, recorded = reference.get("kind"), reference.get("path"), reference.get("digest")
        name = Path(path or "").name
        if run_folder and recorded and reference.get("file"):
            path = str(run_folder / MEDIA_FOLDER / Path(reference["file"]).name)
        span = Span(*reference["span"]) if reference.get("span") else None
        key = kind, path, recorded, name, span
        if key not in self._described:
            found: dict[str, Any]
            try:
                found = {"file": self._take(kind, path, recorded, span), "verified": bool(recorded)}
            except SampleError as error:
                found = {"problem": str(error)}
            self._described[key] = {"kind": kind, "name": name, **found}
        return self._described[key]

    def add_script(self, source: bytes) -> str:
        """Put a script in the folder, and return its address. Its name keeps another page from loading it."""
        name = f"samples-{digest(source)[:16]}.js"
        self._scripts[name] = source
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
        for name, source in self._scripts.items():
            write_whole(self._folder / name, source)
        names = {*self._scripts, *(file.name for file in self._files)}
        for path in self._folder.iterdir():
            if (_COPY.fullmatch(path.name) or _SCRIPT.fullmatch(path.name)) and path.name not in names:
                path.unlink()
        return [self._address(file.name) for file in self._files]

    def _address(self, name: str) -> str:
        return f"{quote(self._folder.name, errors='surrogateescape')}/{name}"

    def _take(self, kind: Any, path: str | None, recorded: str | None, span: Span | None) -> int:
        if self._choice == "none":
            raise SampleError("this report was written without media")
        if not path or kind not in _KINDS:
            raise SampleError("it came as bytes, of which the run kept no file")
        origin = digest([path, span] if span else path)[:8]
        try:
            return self._add(Excerpt(path, span) if span else _KINDS[kind](path), origin, recorded)
        except SampleError:
            earlier = self._earlier.get(recorded[:16] if recorded else origin)
            if earlier is None:
                raise
            return self._add(_KINDS[kind](earlier), origin, recorded)

    def _add(self, media: Media, origin: str, recorded: str | None) -> int:
        assert media.path
        try:
            if not media.path.is_file():
                raise SampleError(f"there is no file at {media.path} now")
            status = media.path.stat()
        except OSError as error:
            raise SampleError(f"{media.path} cannot be read: {error.strerror}") from None
        # Hours of radio are copied without ever being held in memory.
        is_huge = status.st_size > MAX_MEDIA_BYTES
        content = file_digest(media.path) if is_huge else media.digest
        if recorded and recorded != content:
            raise SampleError(f"{media.path} has changed since the run, so it is not what the model got")
        if content not in self._indexes:
            format, converted = _for_browsers(media)
            name = f"{content[:16]}-{origin}{SUFFIXES[format]}"
            self._indexes[content] = len(self._files)
            self._files.append(_File(media.path, name, format, len(converted or b"") or status.st_size, converted))
        return self._indexes[content]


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

    from pytest_mmeval.data.media import audio_decoders

    if format in ("m4a", "aac", "webm"):
        return not audio_decoders.can_decode(format) or bool(
            next(audio_decoders.frames(str(media.path), format, media.name))
        )
    try:
        return bool(soundfile.info(str(media.path)).frames)
    except soundfile.LibsndfileError:
        return False
