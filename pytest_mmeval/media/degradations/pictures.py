"""What degrades a picture. Each keeps its size."""

from __future__ import annotations

import io
from abc import abstractmethod
from typing import TYPE_CHECKING

from pytest_mmeval.media.image import Image

from .degradation import Degradation, Levels

if TYPE_CHECKING:
    import PIL.Image


class PictureDegradation(Degradation[Image]):
    kind = "image"

    def render(self, original: Image) -> bytes:
        return as_file(self.degraded(_as_seen(original)))

    @abstractmethod
    def degraded(self, picture: PIL.Image.Image) -> PIL.Image.Image: ...


class Blur(PictureDegradation):
    name = "blur"
    levels = Levels("pixels of standard deviation", 0.1, 100, "2")

    def degraded(self, picture: PIL.Image.Image) -> PIL.Image.Image:
        from PIL import ImageFilter

        return picture.filter(ImageFilter.GaussianBlur(self.level))


class Jpeg(Degradation[Image]):
    kind = "image"
    name = "jpeg"
    levels = Levels("quality", 100, 1, "20")

    def render(self, original: Image) -> bytes:
        file = io.BytesIO()
        _as_seen(original).save(file, "JPEG", quality=round(self.level))
        return file.getvalue()


class Scale(PictureDegradation):
    name = "scale"
    levels = Levels("of the width and height", 0.99, 0.01, "0.25")

    def degraded(self, picture: PIL.Image.Image) -> PIL.Image.Image:
        from PIL.Image import Resampling

        width, height = (max(1, round(side * self.level)) for side in picture.size)
        return picture.resize((width, height), Resampling.LANCZOS).resize(picture.size, Resampling.BICUBIC)


class Dim(PictureDegradation):
    name = "dim"
    levels = Levels("of the brightness", 0.99, 0.01, "0.3")

    def degraded(self, picture: PIL.Image.Image) -> PIL.Image.Image:
        return picture.point(lambda value: round(value * self.level))


def as_file(picture: PIL.Image.Image) -> bytes:
    """Without loss, so that nothing but the condition changes it."""
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=3)
    return file.getvalue()


def _as_seen(original: Image) -> PIL.Image.Image:
    """Upright, and on a background where it is transparent."""
    from pytest_mmeval.media.image import appearance

    return appearance.flattened(original.open()).convert("RGB")
