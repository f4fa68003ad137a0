"""What clips and pictures share: a reference that is read only when someone needs the bytes."""

import asyncio
import contextlib
import io
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Self

from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest, file_digest

from . import unsupported
from .formats import recognise_file

MAX_MEDIA_BYTES = 256 << 20


class Media:
    kind: ClassVar[str]
    formats: ClassVar[frozenset[str]]

    def __init__(self, source: str | os.PathLike[str] | bytes | None, *, problem: str = "") -> None:
        """`source` is a path or the encoded bytes. Without one, `problem` says why."""
        self._path = None if source is None or isinstance(source, bytes) else Path(source)
        self._data = source if isinstance(source, bytes) else None
        self._problem = problem or f"the sample has no {self.kind}"
        self._digest: str | None = None
        self._format: str | None = None
        self._identity: str | None = None
        self._used = False
        # Where a row has it: the column, and the place among the row's media of its kind, from 1, empty cells counted.
        self.column: str | None = None
        self.number: int | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name})"

    @property
    def path(self) -> Path | None:
        # Whoever has the path may read the file.
        self._used = True
        return self._path

    @property
    def name(self) -> str:
        if self._path:
            return str(self._path)
        return "missing" if self._data is None else f"{self.kind} of {len(self._data):,} bytes"

    @property
    def given(self) -> bool:
        """Whether the sample names any media, readable or not."""
        return self._path is not None or self._data is not None

    @property
    def data(self) -> bytes:
        """The bytes as stored."""
        if self._data is None:
            self._data = self._read()
        return self._data

    @property
    def format(self) -> str:
        """Such as `wav` or `png`: by content, whatever the file is called."""
        if self._format is None:
            with self._opened() as file:
                head = file.read(unsupported.HEAD_BYTES)
                found = recognise_file(file)
            if not head:
                raise SampleError(f"{self.name}: the file is empty")
            if found is None and (other := unsupported.describe(head)):
                raise SampleError(f"{self.name}: this is {other}")
            if found is None or found not in self.formats:
                detail = f"it holds {found}" if found else f"it starts with {head[:12]!r}"
                raise SampleError(f"{self.name}: not {self.kind} in a known format ({detail})")
            self._format = found
        return self._format

    @property
    def digest(self) -> str:
        if self._digest is None:
            self._digest = digest(self.data)
        return self._digest

    @property
    def identity(self) -> str:
        """What the journal knows it by: its digest, unless the bytes as stored mislead or are damaged.

        A reply to such bytes, from a version that sent them on, is no reply to what is sent now.
        """
        if self._identity is None:
            stored = self.digest
            try:
                misleads = self._misleads()
            except SampleError:
                misleads = True
            self._identity = digest([stored, "repaired"]) if misleads else stored
        return self._identity

    async def examine(self) -> None:
        """Find the `identity` without holding up the event loop."""
        if self._identity is None and self.given and not self._is_quickly_examined():
            await asyncio.to_thread(lambda: self.identity)

    def for_model(self) -> Self:
        """What `model.ask` passes on."""
        self._used = True
        return self

    def reference(self) -> dict[str, Any]:
        """How a record points at this media. It has a digest if its bytes have been read."""
        known = self._digest if self._data is None else self.digest
        return {"kind": self.kind, "path": self._path and os.path.normpath(self._path), "digest": known}

    @property
    def lacks_digest(self) -> bool:
        """Whether it was used, but as a stream or by its path, so that its bytes never passed here."""
        return self._used and self._data is None and self._digest is None and self._path is not None

    def find_digest(self) -> None:
        with contextlib.suppress(OSError):
            if self._path and self._path.is_file():
                self._digest = file_digest(self._path)

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        """A format and the bytes in it, checked for damage. Converts only if the format is not accepted."""
        raise NotImplementedError

    async def encode(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        """`encoded`, without holding up the event loop."""
        return self.encoded(accepted) if self.is_ready(accepted) else await asyncio.to_thread(self.encoded, accepted)

    def is_ready(self, accepted: Collection[str] | None) -> bool:
        """Whether `encoded` decodes nothing, and so needs no thread."""
        return False

    def _misleads(self) -> bool:
        """Whether a program given the bytes as stored may hear or see something else than a person would."""
        return False

    def _is_quickly_examined(self) -> bool:
        return True

    def _read(self) -> bytes:
        with self._opened() as file:
            if os.fstat(file.fileno()).st_size > MAX_MEDIA_BYTES:
                raise SampleError(f"{self.name}: over the limit of {MAX_MEDIA_BYTES >> 20} MiB a request")
            return file.read()

    @contextlib.contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        if self._data is not None:
            yield io.BytesIO(self._data)
            return
        if self._path is None:
            raise SampleError(self._problem)
        try:
            if not self._path.is_file():
                raise SampleError(f"{self.name}: there is no such {self.kind} file")
            with self._path.open("rb") as file:
                yield file
        except OSError as error:
            raise SampleError(f"{self.name}: cannot be read: {error.strerror}") from None
