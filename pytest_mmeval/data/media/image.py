"""Pictures."""

from __future__ import annotations

import io
from collections.abc import Collection
from typing import TYPE_CHECKING

from pytest_mmeval.errors import SampleError

from .base import Media
from .formats import IMAGE_FORMATS

if TYPE_CHECKING:
    import PIL.Image

MAX_PIXELS = 80_000_000


class Image(Media):
    """A picture: a path or encoded bytes."""

    kind = "image"
    formats = IMAGE_FORMATS

    def open(self) -> PIL.Image.Image:
        """The decoded picture."""
        import PIL.Image

        too_large = SampleError(f"{self.name}: over the limit of {MAX_PIXELS:,} pixels")
        try:
            picture = PIL.Image.open(io.BytesIO(self.data), formats=[self.format.upper()])
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            picture.load()
        except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning):
            raise too_large from None
        except (OSError, ValueError, SyntaxError, EOFError) as error:
            reason = "its header cannot be read" if isinstance(error, PIL.UnidentifiedImageError) else error
            raise SampleError(f"{self.name}: the image is corrupt: {reason}") from None
        return picture

    def encoded(self, accepted: Collection[str] | None = None) -> tuple[str, bytes]:
        picture = self.open()
        moving = self.format in ("gif", "webp") and getattr(picture, "is_animated", False)
        if accepted is None or (self.format in accepted and not moving):
            return self.format, self.data
        if picture.mode not in ("1", "L", "I;16", "P", "RGB", "RGBA"):
            picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        png = io.BytesIO()
        picture.save(png, "PNG")
        return "png", png.getvalue()
