"""Pictures."""

from __future__ import annotations

import contextlib
import io
import struct
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.formats import IMAGE_FORMATS

if TYPE_CHECKING:
    import PIL.Image

MAX_PIXELS = 80_000_000
_EXIF_WITHIN = 1 << 17
# The bit depth and colour type of a PNG in grey, RGB or a palette.
_PLAIN_PNG = {bytes([depth, colours]) for depth in (1, 2, 4, 8) for colours in (0, 2, 3)}


class Image(Media):
    """A picture: a path or encoded bytes."""

    kind = "image"
    formats = IMAGE_FORMATS
    # Set once it has been decoded and found fit to send, which need not be done twice.
    _is_sound_png = False

    def open(self, *, as_stored: bool = False) -> PIL.Image.Image:
        """The decoded picture: upright and in eight bits a channel, unless it is wanted `as_stored`."""
        from . import appearance

        with self._decoding() as picture:
            picture.load()
            return picture if as_stored else appearance.as_seen(picture)

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        from . import appearance

        if self.is_ready(accepted):
            return self.format, self.data
        with self._decoding() as picture:
            misleads = self._misleads() if self._identity is None else self._identity != self.digest
            moving = self.format in ("gif", "webp") and getattr(picture, "is_animated", False)
            picture.load()
            if not misleads and (accepted is None or (self.format in accepted and not moving)):
                return self.format, self.data
            seen, file = appearance.flattened(appearance.as_seen(picture)), io.BytesIO()
            # As PNG, a camera's photograph would be too large for most services.
            is_photo = self.format in ("jpeg", "heic") and (accepted is None or "jpeg" in accepted)
            if seen.mode not in (("L", "RGB") if is_photo else ("1", "L", "P", "RGB", "RGBA")):
                seen = seen.convert("RGBA" if seen.has_transparency_data and not is_photo else "RGB")
                seen.info.pop("icc_profile", None)
            if is_photo:
                seen.save(file, "JPEG", quality=95, icc_profile=seen.info.get("icc_profile"))
            else:
                seen.save(file, "PNG")
            return "jpeg" if is_photo else "png", file.getvalue()

    def is_ready(self, accepted: Collection[str] | None) -> bool:
        return self._is_sound_png and (accepted is None or "png" in accepted)

    def _misleads(self) -> bool:
        if self._is_quickly_examined():
            return False
        from . import appearance

        with self._decoding() as picture:
            if self.format == "png":  # which may keep its EXIF after its pixels
                picture.load()
            misleads = (
                appearance.is_deep(picture) or appearance.is_turned(picture) or appearance.is_see_through(picture)
            )
        self._is_sound_png = self.format == "png" and not misleads
        return misleads

    def _is_quickly_examined(self) -> bool:
        """Most pictures lack the very bytes that could turn them, deepen them or make them transparent."""
        data = self.data
        if data.startswith(b"\x89PNG"):
            # These chunks come before the pixels, or in the case of EXIF perhaps after them.
            ends = data[: data.find(b"IDAT")] + data[-_EXIF_WITHIN:]
            return data[24:26] in _PLAIN_PNG and b"tRNS" not in ends and b"eXIf" not in ends
        return data.startswith(b"\xff\xd8") and data.find(b"Exif\0", 0, _EXIF_WITHIN) < 0

    @contextlib.contextmanager
    def _decoding(self) -> Iterator[PIL.Image.Image]:
        """The picture with only its header read. What fails while it is decoded becomes a SampleError."""
        import PIL.Image

        too_large = SampleError(f"{self.name}: over the limit of {MAX_PIXELS:,} pixels")
        try:
            picture = PIL.Image.open(io.BytesIO(self.data), formats=[self._reader()])
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            yield picture
        except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
            raise too_large from None
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error) as error:
            reason = "its header cannot be read" if isinstance(error, PIL.UnidentifiedImageError) else error
            raise SampleError(f"{self.name}: the image is corrupt: {reason}") from None

    def _reader(self) -> str:
        if self.format != "heic":
            return self.format.upper()
        try:
            import pillow_heif
        except ImportError:
            raise SampleError(f"{self.name}: reading HEIC needs pillow-heif: pip install pillow-heif") from None
        pillow_heif.register_heif_opener()
        return "HEIF"
