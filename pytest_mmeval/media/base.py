"""`Media`: what every kind of media shares, and what each kind must say of itself."""

import asyncio
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, Literal, NamedTuple, Self

from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest

from . import unsupported
from .formats import Format, by_signature, recognise_file
from .sources import Absent, File, InMemory, Source


class WireForm(NamedTuple):
    """How one protocol carries one kind of media in a message."""

    # The formats that servers take, unless a provider is known to differ. Any other is converted.
    formats: Collection[str]
    # Makes the part of the message from a format and the bytes as base64.
    part: Callable[[str, str], dict[str, Any]]
    # The limit of hosted services on one piece, in bytes before base64.
    most_bytes: int | None = None


class Media:
    """A reference to a clip, a picture or the like, which is read only when someone needs its bytes.

    A kind of media is a subclass. It sets these attributes, and overrides what it needs of the last two sections.
    """

    # Its name in `@benchmark(audio=…)`, in `sample.audio`, in an agent's parameters and in records.
    kind: ClassVar[str]
    # The attribute of a sample that lists all of a row's, as in `sample.clips`.
    plural: ClassVar[str]
    # What our messages call one of them.
    noun: ClassVar[str]
    # What a judge's instructions call any number of them. To change it loses users their stored verdicts.
    named_to_judge: ClassVar[str]
    # By name. Where two signatures fit a file, the earlier one counts.
    formats: ClassVar[Mapping[str, Format]]
    # By the protocol's name in `--api`. A protocol that is not here refuses this kind.
    wire_forms: ClassVar[Mapping[str, WireForm]] = {}
    # The HTML element that shows it in a report.
    element: ClassVar[Literal["audio", "img", "video"]]
    # A report leaves out a file that is larger than this.
    most_shown_bytes: ClassVar[int | None] = None

    def __init__(self, source: str | os.PathLike[str] | bytes | Source | None, *, problem: str = "") -> None:
        """`source` is a path or the encoded bytes. Without one, `problem` says why."""
        if source is None:
            source = Absent(problem or f"the sample has no {self.kind}")
        elif isinstance(source, bytes):
            source = InMemory(source, self.kind)
        elif not isinstance(source, Source):
            source = File(Path(source), self.kind)
        self.source = source
        self._digest: str | None = None
        self._format: str | None = None
        self._identity: str | None = None
        self._used = False
        # The column that it came from, if it is a row's own.
        self.column: str | None = None
        # Its place among the row's media of its kind. That counts from 1, and an empty cell uses up a number.
        self.number: int | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name})"

    @property
    def path(self) -> Path | None:
        # Whoever has the path may read the file, so it counts as used.
        self._used = True
        return self.source.file()

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def given(self) -> bool:
        """Whether the sample names any media, readable or not."""
        return self.source.given

    @property
    def data(self) -> bytes:
        """The bytes as stored."""
        return self.source.content

    @property
    def byte_count(self) -> int:
        """For media that is slow to make, it is an estimate."""
        return self.source.size

    @property
    def format(self) -> str:
        """Such as `wav` or `png`: by content, whatever the file is called."""
        if self._format is None:
            with self.source.opened() as file:
                self._format = self.recognise(file)
                if self._format is None:
                    raise SampleError(f"{self.name}: {self._why_unknown(file)}")
        return self._format

    def _why_unknown(self, file: BinaryIO) -> str:
        file.seek(0)
        head = file.read(unsupported.HEAD_BYTES)
        if not head:
            return "the file is empty"
        if format := recognise_file(file):
            return f"not {self.kind} in a known format (it holds {format})"
        if description := unsupported.describe(head):
            return f"this is {description}"
        return f"not {self.kind} in a known format (it starts with {head[:12]!r})"

    @property
    def digest(self) -> str:
        if self._digest is None:
            self._digest = digest(self.data)
        return self._digest

    @property
    def identity(self) -> str:
        """What the journal knows it by. That is its digest, unless it is damaged or is repaired before it is sent.

        An old journal may hold a reply to such bytes as they are stored, which must not pass for one to the repair.
        """
        if self._identity is None and (recipe := self.source.recipe()):
            self._identity = digest(recipe)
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
        if self._identity is not None or not self.given:
            return
        if self.source.is_slow or self.source.taken_from or not self._is_quickly_examined():
            await asyncio.to_thread(lambda: self.identity)

    async def encode(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        """As `encoded`, but without holding up the event loop."""
        if not self.source.is_slow and self.is_ready(accepted):
            return self.encoded(accepted)
        return await asyncio.to_thread(self.encoded, accepted)

    async def check(self) -> None:
        """Raises SampleError if it is unfit to hand to a function."""
        await self.encode()

    def differs_from(self, original: "Media") -> bool:
        """Whether the edit that made it of the original changed anything. The edit's work is done here."""
        # The original comes first: it is then in memory, and its file is not opened again.
        return original.digest != self.digest and bool(self.identity)

    def with_source(self, source: Source) -> Self:
        """Media that has this one's place in its row, and other bytes."""
        media = type(self)(source)
        media.column, media.number = self.column, self.number
        return media

    def reference(self) -> dict[str, Any]:
        """How a record points at this media. It has a digest if its bytes have been read."""
        origin = self.source.origin
        reference: dict[str, Any] = {
            "kind": self.kind,
            "path": os.path.normpath(origin) if origin else None,
            "digest": self.digest if self.source.is_read else self._digest,
        }
        if transforms := self.source.transforms():
            reference["transforms"] = transforms
        if self.source.taken_from:
            # A replayed reply needs no decoding, so this may be the only digest that there is.
            whole = self.source.taken_from.reference()
            reference |= {"made": True, "origin": {"kind": whole["kind"], "digest": whole["digest"]}}
        return reference

    @property
    def lacks_digest(self) -> bool:
        """Whether it was used only as a stream or by its path, so that we never had all its bytes."""
        is_unread_file = self.source.origin is not None and not self.source.is_read
        return self._used and is_unread_file and self._digest is None

    def find_digest(self) -> None:
        self._digest = self.source.find_digest()

    # How a kind is read and sent.

    @classmethod
    def recognise(cls, file: BinaryIO) -> str | None:
        """Which of this kind's formats the file has, if any."""
        return by_signature(cls.formats, file)

    def for_model(self) -> Self:
        """What a model, an agent or a judge gets of it."""
        self._used = True
        return self

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        """A format and the bytes in it, checked for damage. Converts only if the format is not accepted."""
        if accepted is not None and self.format not in accepted:
            raise SampleError(f"{self.name}: {self.format} cannot be converted to {' or '.join(sorted(accepted))}")
        return self.format, self.data

    def is_ready(self, accepted: Collection[str] | None) -> bool:
        """Whether `encoded` decodes nothing, and so needs no thread."""
        return False

    @classmethod
    def shrunk(cls, format: str, content: bytes, accepted: Collection[str]) -> tuple[str, bytes]:
        """What `encoded` gave, in fewer bytes if that can be done without loss."""
        return format, content

    def _misleads(self) -> bool:
        """Whether a program that is given the bytes as stored may hear or see something other than a person would."""
        return False

    def _is_quickly_examined(self) -> bool:
        """Whether `_misleads` decodes nothing, and so needs no thread."""
        return True

    # How a kind is checked and shown.

    def inspect(self) -> Any:
        """Decode all of it for `mmeval check`, and return the facts that `summarise` needs. Raises SampleError."""
        self.encoded()

    @classmethod
    def summarise(cls, facts: Sequence[Any], counted: str, formats: str) -> str:
        """What `mmeval check` says of a split's media, given phrases such as "3 clips" and "2 wav, 1 mp3"."""
        return f"{counted}: {formats}"

    def for_browsers(self) -> tuple[Format, bytes | None]:
        """The format in which a report shows it, with the bytes if they are not the file's own. Raises SampleError."""
        readable = [name for name, format in self.formats.items() if format.browser_type]
        if self.format in readable and self._opens_as_stored():
            return self.formats[self.format], None
        format, content = self.encoded(readable)
        return self.formats[format], content

    def _opens_as_stored(self) -> bool:
        """Whether its header is sound. A report looks no further, since to decode every file would take minutes."""
        return True
