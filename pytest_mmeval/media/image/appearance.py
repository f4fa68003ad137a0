"""Makes a picture look to any program as it does to a person: upright, in eight bits, and without transparency."""

from typing import Any

import PIL.Image
import PIL.ImageChops
import PIL.ImageFilter
import PIL.ImageOps

# The EXIF tag that turns or mirrors a picture, when its value is from 2 to 8.
_ORIENTATION = 0x0112
# The usual values of white. Scanners keep twelve bits in sixteen, and most floats run from 0 to 1.
_WHITES = (1, 255, 4095, 65535)
# A TIFF tag, and its value for a picture whose shades run from white to black.
_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
# Shades of grey, out of 255.
_LIGHT, _NEARLY_WHITE, _NEARLY_BLACK = 192, 240, 48
# A value is an outlier if it lies this many times the range of the other values away from them.
_FAR = 8


def is_turned(picture: PIL.Image.Image) -> bool:
    return "exif" in picture.info and picture.getexif().get(_ORIENTATION) in range(2, 9)


def upright_size(picture: PIL.Image.Image) -> tuple[int, int]:
    """The size that `as_seen` would give it. From 5 up, the tag lays the picture on its side."""
    width, height = picture.size
    return (height, width) if is_turned(picture) and picture.getexif()[_ORIENTATION] >= 5 else (width, height)


def is_deep(picture: PIL.Image.Image) -> bool:
    return picture.mode.startswith(("I", "F"))


def is_see_through(picture: PIL.Image.Image) -> bool:
    """Many screenshots have an alpha channel that hides nothing."""
    if not picture.has_transparency_data:
        return False
    # The A of a LAB picture is a colour, and a palette keeps its transparency outside the channels.
    if "A" not in picture.getbands() or picture.mode == "LAB":
        picture = picture.convert("RGBA")
    return picture.getchannel("A").getextrema() != (255, 255)


def as_seen(picture: PIL.Image.Image) -> PIL.Image.Image:
    """Upright and in eight bits. Invisible pixels get the backdrop's colour, in case a program ignores alpha."""
    if is_turned(picture):
        picture = PIL.ImageOps.exif_transpose(picture)
    if is_deep(picture):
        return _eight_bits(picture)
    if is_see_through(picture):
        picture = picture.convert("RGBA")
        invisible = picture.getchannel("A").point(lambda alpha: 0 if alpha else 255)
        picture.paste((*_backdrop(picture), 0), mask=invisible)
    return picture


def flattened(picture: PIL.Image.Image) -> PIL.Image.Image:
    """Lays a picture that `as_seen` returned on its backdrop."""
    if not is_see_through(picture):
        return picture
    page = PIL.Image.new("RGB", picture.size, _backdrop(picture))
    page.paste(picture, mask=picture)
    return page


def _backdrop(picture: PIL.Image.Image) -> tuple[int, int, int]:
    """White, unless something would vanish there, such as the white labels of a chart for a dark page."""
    grey, alpha = picture.convert("L"), picture.getchannel("A")
    shades = grey.histogram(mask=alpha)
    is_all_light = sum(shades[:_LIGHT]) < sum(shades) / 100
    if is_all_light:
        return (0, 0, 0)
    # Only what borders on the backdrop can melt into it.
    borders = alpha.filter(PIL.ImageFilter.BoxBlur(1)).point(lambda near: 0 if near == 255 else 255)
    visible = alpha.point(lambda own: 255 if own > 127 else 0)
    edges = grey.histogram(mask=PIL.ImageChops.darker(borders, visible))
    white, dark = sum(edges[_NEARLY_WHITE:]), sum(edges[:_NEARLY_BLACK])
    # Letters and lines are mostly edge. A white panel is not, and nothing is lost with its outline.
    has_white_marks = white > max(sum(edges) / 20, sum(shades[_NEARLY_WHITE:]) / 10)
    if not has_white_marks:
        return (255, 255, 255)
    has_dark_marks = dark > sum(edges) / 20
    return (128, 128, 128) if has_dark_marks else (0, 0, 0)


def _eight_bits(picture: PIL.Image.Image) -> PIL.Image.Image:
    """Scaled from black to the usual white, or else over its own range if that would leave it flat."""
    import numpy

    values = numpy.array(picture, dtype=numpy.float32)
    finite = values[numpy.isfinite(values)]
    low, high = _range_of(finite) if finite.size else (0.0, 0.0)
    white = next((each for each in _WHITES if high <= each), high)
    if low == high:
        low, high = 0, 65535 if picture.mode.startswith("I;16") else white
    elif low >= 0 and high - low >= white / 4:
        low, high = 0, white
    values = numpy.nan_to_num(values, copy=False, nan=low, posinf=high, neginf=low) / (high - low) - low / (high - low)
    # Pillow inverts such a TIFF only up to eight bits.
    if getattr(picture, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        values = 1 - values
    return PIL.Image.fromarray(numpy.rint(values.clip(0, 1) * 255).astype(numpy.uint8))


def _range_of(values: Any) -> tuple[float, float]:
    """The lowest and highest shade, leaving out outliers such as -9999 for "no data" or a sensor's stuck pixels."""
    low, high = float(values.min()), float(values.max())
    rest = values[(values > low) & (values < high)]
    spread = float(rest.max()) - float(rest.min()) if rest.size else 0
    if spread == 0:
        return low, high
    if low < 0 and float(rest.min()) - low > _FAR * spread:
        low = float(rest.min())
    if high - float(rest.max()) > _FAR * spread and (values == high).mean() < 0.001:
        high = float(rest.max())
    return low, high
