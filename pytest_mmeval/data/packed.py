"""Compressed files and tar archives, unpacked within a limit and never outside their folder."""

import bz2
import contextlib
import gzip
import lzma
import os
import posixpath
import re
import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.media import unsupported
from pytest_mmeval.media.formats import MEDIA_SUFFIXES

from .cache import ShowProgress
from .progress import with_progress

# A file may unpack to this many times its size, or to the floor if that is more.
MOST_TIMES = 200
FLOOR_BYTES = 256 << 20
SUFFIXES = (".gz", ".bz2", ".xz")
TAR_SUFFIXES = (".tar", ".tgz", *(f".tar{suffix}" for suffix in SUFFIXES))

_OPENERS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_PIECE_BYTES = 1 << 20
# What a file system spends on even an empty file.
_BYTES_A_FILE = 4096


class _Limited:
    """A file's unpacked bytes, counted."""

    def __init__(self, file: Any, path: Path, most: int | None) -> None:
        self._file, self._path, self._read = file, path, 0
        self._most = max(FLOOR_BYTES, MOST_TIMES * path.stat().st_size)
        self._most = min(self._most, most or self._most)

    def read(self, size: int) -> bytes:
        piece: bytes = self._file.read(size)
        self._read += len(piece)
        self.check(self._read)
        return piece

    def check(self, size: int) -> None:
        if size > self._most:
            raise SetupError(
                f"{self._path} unpacks to more than the limit of {self._most >> 20:,} MiB for a file of its size. "
                "If you trust it, unpack it yourself."
            )


class StrictMember(tarfile.TarInfo):
    """`tarfile` takes a missing or damaged header for the archive's end, which would lose the rest unnoticed."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(str(error)) from None


def _opener(path: Path) -> Callable[[Path], Any] | None:
    with path.open("rb") as file:
        head = file.read(10)
    return next((opener for pattern, opener in _OPENERS.items() if re.match(pattern, head)), None)


@contextlib.contextmanager
def _unpacking(path: Path, most: int | None = None) -> Iterator[_Limited]:
    try:
        with opener(path) if (opener := _opener(path)) else path.open("rb") as file:
            yield _Limited(file, path, most)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, tarfile.TarError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise SetupError(f"cannot read {path}: {error.strerror}") from None
        raise SetupError(f"{path} is damaged or cut short: {error}") from None


def read_bytes(path: Path, most: int) -> bytes:
    """A file's content, unpacked if it is compressed."""
    if _opener(path) is None:
        return path.read_bytes()
    # The first pass keeps nothing, so that a file over the limit costs no memory.
    with _unpacking(path, most) as file:
        size = sum(map(len, iter(lambda: file.read(_PIECE_BYTES), b"")))
    with _unpacking(path, most) as file:
        return file.read(size)


def is_tar(path: Path) -> bool:
    with _unpacking(path) as file:
        return file.read(512)[257:262] == b"ustar"


def unpack(archive: Path, folder: Path, title: str, show: ShowProgress) -> None:
    with _unpacking(archive) as file:
        stream: Any = file
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=StrictMember, bufsize=1 << 16) as tar:
            size, links = 0, {}
            for member in with_progress(tar, None, title, "file", show):
                file.check(size := size + max(member.size, _BYTES_A_FILE))
                # Read as on Windows, a name can leave its folder in every way that it can elsewhere.
                if (name := PureWindowsPath(member.name)).anchor or ".." in name.parts:
                    raise SetupError(f"{title} names a file outside its own folder: {member.name!r}")
                if member.issym() or member.islnk():
                    start = posixpath.dirname(member.name) if member.issym() else ""
                    links[member.name] = posixpath.join(start, member.linkname)
                _write(tar, member, folder / member.name, title)
            # Reading to the end also tests the checksum of a compressed file.
            while rest := tar.fileobj.read(_PIECE_BYTES):
                if rest.strip(b"\0"):
                    raise SetupError(f"{title}: more follows the archive's end. If several were joined, part them.")
        for link, original in links.items():
            _stand_in(folder / link, folder / original, folder)


def _stand_in(link: Path, original: Path, folder: Path) -> None:
    """A link to one of the archive's own files becomes that file. Any other could lead anywhere."""
    original = Path(os.path.normpath(original))
    if link.exists():
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    if original.is_relative_to(os.path.normpath(folder)) and original.is_file():
        os.link(original, link)
    elif link.suffix.lower() in MEDIA_SUFFIXES:
        # Its sample is then an error, and does not vanish.
        link.write_bytes(unsupported.STRAY_LINK)


def _write(tar: tarfile.TarFile, member: tarfile.TarInfo, target: Path, title: str) -> None:
    if member.isfile() and (content := tar.extractfile(member)):
        if target.exists():
            raise SetupError(f"{title} holds {member.name!r} twice")
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            shutil.copyfileobj(content, file)
