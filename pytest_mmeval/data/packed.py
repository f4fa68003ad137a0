"""Compressed files and tar archives, unpacked within a limit and never outside their folder."""

import bz2
import contextlib
import gzip
import lzma
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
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

    def __init__(self, file: Any, packed_size: int, most: int | None, name: str) -> None:
        self._file, self._name, self._read = file, name, 0
        self._most = max(FLOOR_BYTES, MOST_TIMES * packed_size)
        if most is not None:
            self._most = min(self._most, most)

    def read(self, size: int) -> bytes:
        piece: bytes = self._file.read(size)
        self._read += len(piece)
        self.check(self._read)
        return piece

    def check(self, size: int) -> None:
        if size > self._most:
            raise SetupError(
                f"{self._name} unpacks to more than the limit of {self._most >> 20:,} MiB for a file of its size. "
                "If you trust it, unpack it yourself."
            )


class _StrictMember(tarfile.TarInfo):
    """`tarfile` takes a missing or damaged header for the archive's end, which would lose the rest unnoticed."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            # The block of zeros with which a whole archive ends.
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(str(error)) from None


def _opener(path: Path) -> Callable[[Path], Any] | None:
    with path.open("rb") as file:
        head = file.read(10)
    return next((opener for pattern, opener in _OPENERS.items() if re.match(pattern, head)), None)


@contextlib.contextmanager
def _unpacking(path: Path, most: int | None = None, title: str | None = None) -> Iterator[_Limited]:
    """Errors call the file by its `title`, if it has one."""
    name = title or str(path)
    try:
        opener = _opener(path)
        with opener(path) if opener else path.open("rb") as file:
            yield _Limited(file, path.stat().st_size, most, name)
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, tarfile.TarError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise SetupError(f"cannot read {name}: {error.strerror}") from None
        raise SetupError(f"{name} is damaged or cut short: {error}") from None


def read_bytes(path: Path, most: int) -> bytes:
    """A file's content, unpacked if it is compressed."""
    if _opener(path) is None:
        return path.read_bytes()
    # The first pass keeps nothing, so that a file over the limit costs no memory.
    with _unpacking(path, most) as file:
        size = sum(map(len, iter(lambda: file.read(_PIECE_BYTES), b"")))
    with _unpacking(path, most) as file:
        return file.read(size)


def check_size(path: Path, unpacked_size: int) -> None:
    """For a file that states what it unpacks to, as a zip does."""
    with _unpacking(path) as file:
        file.check(unpacked_size)


def is_tar(path: Path) -> bool:
    with _unpacking(path) as file:
        return file.read(512)[257:262] == b"ustar"


def check_whole(archive: Path, title: str) -> None:
    """Raises SetupError if a tar is damaged, cut short or over the limit. Nothing is unpacked."""
    with _reading_tar(archive, title) as (_, members):
        for _member in members:
            pass


def unpack(archive: Path, folder: Path, title: str, show: ShowProgress) -> None:
    with _reading_tar(archive, title) as (tar, members):
        links = []
        try:
            for member in with_progress(members, None, title, "file", show):
                if member.issym() or member.islnk():
                    links.append(member)
                elif member.isfile():
                    if (folder / tarfile.data_filter(member, str(folder)).name).exists():
                        raise SetupError(f"{title} holds {member.name!r} twice")
                    tar.extract(member, folder, set_attrs=False, filter="data")
            # A link may come before the file that it leads to.
            for link in links:
                _replace_link(link, folder)
        except tarfile.FilterError as error:
            raise SetupError(f"{title} names a file outside its own folder: {error.tarinfo.name!r}") from None


@contextlib.contextmanager
def _reading_tar(archive: Path, title: str) -> Iterator[tuple[tarfile.TarFile, Iterator[tarfile.TarInfo]]]:
    def members() -> Iterator[tarfile.TarInfo]:
        # Sparse files and empty ones take more room on the disk than in the archive, so that room is counted too.
        size_on_disk = 0
        for member in tar:
            size_on_disk += max(member.size, _BYTES_A_FILE)
            file.check(size_on_disk)
            yield member
        # Reading to the end also tests the checksum of a compressed file.
        while rest := tar.fileobj.read(_PIECE_BYTES):
            if rest.strip(b"\0"):
                raise SetupError(f"{title}: more follows the archive's end. If several were joined, part them.")

    with _unpacking(archive, title=title) as file:
        stream: Any = file
        with tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictMember, bufsize=1 << 16) as tar:
            yield tar, members()


def _replace_link(link: tarfile.TarInfo, folder: Path) -> None:
    """A link to one of the archive's own files becomes that file. No symbolic link is ever made."""
    # The `data` filter would refuse the archive for a link that leads outside. This one checks only the link's name.
    path = folder / tarfile.tar_filter(link, str(folder)).name
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    start = path.parent if link.issym() else folder
    original = (start / link.linkname).resolve()
    if original.is_relative_to(folder.resolve()) and original.is_file():
        os.link(original, path)
    elif path.suffix.lower() in MEDIA_SUFFIXES:
        # Its sample is then an error, and does not vanish.
        path.write_bytes(unsupported.STRAY_LINK)
