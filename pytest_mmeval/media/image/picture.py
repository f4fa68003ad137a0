"""Pictures."""

from __future__ import annotations

import contextlib
import io
import struct
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.formats import Format
from pytest_mmeval.media.transforms import Edit, Edited

from . import pdf, tiff
from .formats import FORMATS, WIRE_FORMS
from .limits import MAX_PIXELS, UnusableDocument

if TYPE_CHECKING:
    import PIL.Image

_EXIF_WITHIN = 1 << 17
_PNG_DEPTH_AT = 24
# The bit depth and colour type of a PNG in grey, RGB or a palette.
_PLAIN_PNG = {bytes([depth, colours]) for depth in (1, 2, 4, 8) for colours in (0, 2, 3)}


class PictureFacts(NamedTuple):
    width: int
    height: int


class Image(Media):
    """A picture: a path or encoded bytes. A PDF, or a TIFF of several pages, is a document, and has `pages`."""

    kind = "image"
    plural = "images"
    noun = "picture"
    named_to_judge = "images"
    formats = FORMATS
    wire_forms = WIRE_FORMS
    element = "img"

    # Set once a PNG has been decoded and found fit to send, so that it is not decoded again.
    _is_checked_png = False
    # For a PDF or a TIFF, once they are known: the index in the file of each page, or why they cannot all be had.
    _frames: list[int] | str | None = None

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height in pixels, upright as a model gets it."""
        from . import appearance

        # Other formats may tell only with their pixels that they are turned.
        if self.format != "jpeg" and (self.format != "png" or b"eXIf" in self.data):
            return self.open().size
        with self._decoding() as picture:
            return appearance.upright_size(picture)

    @property
    def pages(self) -> list[Image]:
        """A picture for each page of a document, drawn when it is wanted. Any other picture is its own one page."""
        if not self.may_be_document or (self.format == "tiff" and self._page_frames() == [0]):
            return [self]
        return [self.with_source(Edited(self, Page(number + 1))) for number in range(len(self._page_frames()))]

    @property
    def page(self) -> int | None:
        """Which page of its document it is, from 1."""
        if not isinstance(self.source, Edited):
            return None
        if isinstance(self.source.edit, Page):
            return self.source.edit.number
        return self.source.original.page if isinstance(self.source.original, Image) else None

    @property
    def may_be_document(self) -> bool:
        """Only the start of the file is read. One that cannot be read fails later, and only if it is needed."""
        if not self.given or isinstance(self.source, Edited):
            return False
        try:
            return self.format in ("pdf", "tiff")
        except SampleError:
            return False

    def reference(self) -> dict[str, Any]:
        reference = super().reference()
        if self.page:
            reference["page"] = self.page
        # A page's own digest depends on the machine's fonts, and says nothing of pages that were added or taken out.
        if isinstance(self.source, Edited) and isinstance(self.source.edit, Page):
            reference["document"] = self.source.original.digest
        return reference

    def open(self, *, as_stored: bool = False) -> PIL.Image.Image:
        """The decoded picture: upright and in eight bits a channel, unless it is wanted `as_stored`."""
        from . import appearance

        with self._decoding() as picture:
            picture.load()
            return picture if as_stored else appearance.as_seen(picture)

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        if self.is_ready(accepted):
            return self.format, self.data
        with self._decoding() as picture:
            # An identity that is known already tells this without more decoding.
            misleads = self._misleads() if self._identity is None else self._identity != self.digest
            is_animated = self.format in ("gif", "webp") and getattr(picture, "is_animated", False)
            is_accepted = accepted is None or (self.format in accepted and not is_animated)
            picture.load()
            if is_accepted and not misleads:
                return self.format, self.data
            # As PNG, a camera's photograph would be too large for most services.
            if self.format in ("jpeg", "heic") and (accepted is None or "jpeg" in accepted):
                return "jpeg", _as_jpeg(picture)
            return "png", _as_png(picture)

    def is_ready(self, accepted: Collection[str] | None) -> bool:
        return self._is_checked_png and (accepted is None or "png" in accepted)

    @classmethod
    def shrunk(cls, format: str, content: bytes, accepted: Collection[str]) -> tuple[str, bytes]:
        import PIL.Image

        # Pillow would keep only the first frame of an animated PNG, and only 8 bits of 16-bit colour.
        if format != "png" or b"acTL" in content[:1000] or content[_PNG_DEPTH_AT] == 16:
            return format, content
        picture, file = PIL.Image.open(io.BytesIO(content)), io.BytesIO()
        picture.save(file, "PNG", optimize=True, exif=picture.getexif())
        return format, min(content, file.getvalue(), key=len)

    def inspect(self) -> PictureFacts:
        return PictureFacts(*self.open().size)

    @classmethod
    def summarise(cls, facts: Sequence[PictureFacts], counted: str, formats: str) -> str:
        largest = max(facts, key=lambda picture: picture.width * picture.height)
        return f"{counted}: {formats}; the largest is {largest.width:,} by {largest.height:,}"

    def for_browsers(self) -> tuple[Format, bytes | None]:
        # A run may refer to a whole document: one that it attached, or a TIFF of which an earlier release sent a page.
        first = self.pages[0]
        return super().for_browsers() if first is self else (FORMATS["png"], first.data)

    def _opens_as_stored(self) -> bool:
        import PIL.Image

        with self.source.opened() as file:
            try:
                PIL.Image.open(file)
            except (OSError, ValueError, PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
                return False
        return True

    def _misleads(self) -> bool:
        if self._is_quickly_examined():
            return False
        if self.format == "pdf":
            return True
        from . import appearance

        with self._decoding() as picture:
            # A PNG may keep its EXIF after its pixels.
            if self.format == "png":
                picture.load()
            misleads = (
                appearance.is_deep(picture) or appearance.is_turned(picture) or appearance.is_see_through(picture)
            )
        self._is_checked_png = self.format == "png" and not misleads
        return misleads

    def _is_quickly_examined(self) -> bool:
        """Whether the bytes alone show that it is not turned by EXIF, deeper than eight bits, or transparent."""
        data = self.data
        if data.startswith(b"\x89PNG"):
            # These chunks come before the pixels, or in the case of EXIF perhaps after them.
            ends = data[: data.find(b"IDAT")] + data[-_EXIF_WITHIN:]
            return data[_PNG_DEPTH_AT : _PNG_DEPTH_AT + 2] in _PLAIN_PNG and b"tRNS" not in ends and b"eXIf" not in ends
        return data.startswith(b"\xff\xd8") and data.find(b"Exif\0", 0, _EXIF_WITHIN) < 0

    @contextlib.contextmanager
    def _decoding(self, page: int | None = None) -> Iterator[PIL.Image.Image]:
        """The picture, or a page, with only its header read. What fails while it is decoded becomes a SampleError."""
        import PIL.Image

        too_large = SampleError(f"{self.name}: over the limit of {MAX_PIXELS:,} pixels")
        try:
            frame = self._frame_of(page)
            if self.format == "pdf":
                picture = pdf.draw_page(self.data, frame)
            else:
                picture = PIL.Image.open(io.BytesIO(self.data), formats=[self._reader()])
                if frame:
                    picture.seek(frame)
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            yield picture
        except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
            raise too_large from None
        except UnusableDocument as problem:
            raise SampleError(f"{self.name}: {problem}") from None
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error) as error:
            reason = "its header cannot be read" if isinstance(error, PIL.UnidentifiedImageError) else error
            raise SampleError(f"{self.name}: the image is corrupt: {reason}") from None

    def _frame_of(self, page: int | None) -> int:
        # A PDF was checked when its pages were listed. A report, which draws each anew, need not do that again.
        if page and self.format == "pdf":
            return page - 1
        frames = self._page_frames() if self.format in ("pdf", "tiff") else [0]
        if page is None and len(frames) > 1:
            raise SampleError(f"{self.name}: it has {len(frames)} pages, and is used as one picture. Use its `pages`.")
        if page and page > len(frames):
            raise SampleError(f"{self.name}: it has no page {page}")
        return frames[(page or 1) - 1]

    def _page_frames(self) -> list[int]:
        if self._frames is None:
            try:
                is_pdf = self.format == "pdf"
                self._frames = list(range(pdf.count_pages(self.data))) if is_pdf else tiff.page_frames(self.data)
            except UnusableDocument as problem:
                self._frames = str(problem)
        if isinstance(self._frames, str):
            raise SampleError(f"{self.name}: {self._frames}")
        return self._frames

    def _reader(self) -> str:
        if self.format != "heic":
            return self.format.upper()
        try:
            import pillow_heif
        except ImportError:
            raise SampleError(f"{self.name}: reading HEIC needs pillow-heif: pip install pillow-heif") from None
        pillow_heif.register_heif_opener()
        return "HEIF"


@dataclass(frozen=True)
class Page(Edit[Image]):
    """One page of a document, counted from 1, as a PNG."""

    kind = "image"
    name = "page"

    number: int

    def __str__(self) -> str:
        return f"page {self.number}"

    def render(self, original: Image) -> bytes:
        with original._decoding(self.number) as picture:
            picture.load()
            return _as_png(picture)


def from_pillow(picture: object) -> Image | None:
    """A copy without loss, so that later changes to the picture do not reach it. None if it is no Pillow image."""
    import PIL.Image

    return Image(_as_png(picture)) if isinstance(picture, PIL.Image.Image) else None


def _as_jpeg(picture: PIL.Image.Image) -> bytes:
    seen, file = _as_seen_in(picture, ("L", "RGB")), io.BytesIO()
    seen.save(file, "JPEG", quality=95, icc_profile=seen.info.get("icc_profile"))
    return file.getvalue()


def _as_png(picture: PIL.Image.Image) -> bytes:
    seen, file = _as_seen_in(picture, ("1", "L", "P", "RGB", "RGBA")), io.BytesIO()
    seen.save(file, "PNG")
    return file.getvalue()


def _as_seen_in(picture: PIL.Image.Image, modes: Collection[str]) -> PIL.Image.Image:
    """The picture as a person sees it, in one of these modes of Pillow."""
    from . import appearance

    seen = appearance.flattened(appearance.as_seen(picture))
    if seen.mode not in modes:
        seen = seen.convert("RGBA" if seen.has_transparency_data and "RGBA" in modes else "RGB")
        # The profile was that of the former mode.
        seen.info.pop("icc_profile", None)
    return seen
