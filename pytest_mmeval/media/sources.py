"""Where the bytes of a piece of media come from. Nothing is read until they are wanted."""

import contextlib
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest, file_digest

MAX_MEDIA_BYTES = 256 << 20


class Container(Protocol):
    """Media out of which other media is taken, as frames and sound are out of a video."""

    def reference(self) -> dict[str, Any]: ...


class Source(ABC):
    # For messages.
    name: str
    # The file that a record points at.
    origin: Path | None = None
    # Whether the sample names any media, readable or not.
    given = True
    taken_from: Container | None = None
    _content: bytes | None = None

    @property
    def content(self) -> bytes:
        if self._content is None:
            self._content = self._read()
        return self._content

    @property
    def is_read(self) -> bool:
        return self._content is not None

    @property
    def is_slow(self) -> bool:
        """Whether getting the content takes so much work that it belongs in a thread."""
        return False

    @property
    def size(self) -> int:
        """In bytes. A source that has a `recipe` gives an estimate, which needs no decoding."""
        return len(self.content)

    def recipe(self) -> list[Any] | None:
        """For content that is slow to make: all that it follows from, by which the journal then knows it."""
        return None

    def file(self) -> Path | None:
        """A file that holds the content, if there is one."""
        return self.origin

    def transforms(self) -> list[dict[str, Any]]:
        """Describes what is done to the origin to make the content, in order."""
        return []

    def find_digest(self) -> str | None:
        """The digest of content that was used without being read here. None if it cannot be read."""
        return digest(self.content) if self.is_read else None

    @contextlib.contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        yield io.BytesIO(self.content)

    @abstractmethod
    def _read(self) -> bytes:
        """Raises SampleError."""


class Absent(Source):
    """Stands for media that a row lacks, so that only a body which needs it fails."""

    name = "missing"
    given = False

    def __init__(self, problem: str) -> None:
        self._problem = problem

    def _read(self) -> bytes:
        raise SampleError(self._problem)


class InMemory(Source):
    def __init__(self, content: bytes, kind: str) -> None:
        self._content = content
        self.name = f"{kind} of {len(content):,} bytes"

    def _read(self) -> bytes:
        return self.content


class File(Source):
    origin: Path

    def __init__(self, path: Path, kind: str) -> None:
        self.origin, self._kind = path, kind
        self.name = str(path)

    @property
    def size(self) -> int:
        with self.opened() as file:
            return file.seek(0, io.SEEK_END)

    def find_digest(self) -> str | None:
        try:
            return file_digest(self.origin) if self.origin.is_file() else None
        except OSError:
            return None

    @contextlib.contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        if self.is_read:
            yield io.BytesIO(self.content)
            return
        try:
            if not self.origin.is_file():
                raise SampleError(f"{self.name}: there is no such {self._kind} file")
            with self.origin.open("rb") as file:
                yield file
        except OSError as error:
            raise SampleError(f"{self.name}: cannot be read: {error.strerror}") from None

    def _read(self) -> bytes:
        with self.opened() as file:
            if os.fstat(file.fileno()).st_size > MAX_MEDIA_BYTES:
                raise SampleError(f"{self.name}: over the limit of {MAX_MEDIA_BYTES >> 20} MiB a request")
            return file.read()
