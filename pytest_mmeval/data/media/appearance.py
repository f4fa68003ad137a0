"""Makes a picture look to any program as it does to a person: upright, in eight bits, and without transparency."""

import PIL.Image
import PIL.ImageOps

_ORIENTATION = 0x0112
# The usual values of white. Scanners keep twelve bits in sixteen, and most floats run from 0 to 1.
_WHITES = (1, 255, 4095, 65535)
_LIGHT = 192


def is_turned(picture: PIL.Image.Image) -> bool:
    return "exif" in picture.info and picture.getexif().get(_ORIENTATION) in range(2, 9)


def is_deep(picture: PIL.Image.Image) -> bool:
    return picture.mode.startswith(("I", "F"))


def is_see_through(picture: PIL.Image.Image) -> bool:
    """Many screenshots have an alpha channel that hides nothing."""
    if not picture.has_transparency_data:
        return False
    alpha = (picture if "A" in picture.getbands() and picture.mode != "LAB" else picture.convert("RGBA")).getchannel(
        "A"
    )
    return alpha.getextrema() != (255, 255)


def as_seen(picture: PIL.Image.Image) -> PIL.Image.Image:
    """Transparency stays, but with the backdrop's colour under it, for whoever drops the channel."""
    if is_turned(picture):
        picture = PIL.ImageOps.exif_transpose(picture)
    if is_deep(picture):
        return _eight_bits(picture)
    if is_see_through(picture):
        picture = picture.convert("RGBA")
        picture.paste((*_backdrop(picture), 0), mask=picture.getchannel("A").point(lambda alpha: 0 if alpha else 255))
    return picture


def flattened(picture: PIL.Image.Image) -> PIL.Image.Image:
    """Of a picture `as_seen`."""
    if not is_see_through(picture):
        return picture
    page = PIL.Image.new("RGB", picture.size, _backdrop(picture))
    page.paste(picture, mask=picture)
    return page


def _backdrop(picture: PIL.Image.Image) -> tuple[int, int, int]:
    """White, unless all that the picture shows is so light that it would vanish there."""
    alpha = picture.getchannel("A")
    shades = picture.convert("L").histogram(mask=alpha)
    is_light = sum(shades) and sum(shades[:_LIGHT]) < sum(shades) / 100
    return (0, 0, 0) if is_light else (255, 255, 255)


def _eight_bits(picture: PIL.Image.Image) -> PIL.Image.Image:
    """Scaled from black to the usual white, or else over its own range if that would leave it flat."""
    import numpy

    values = numpy.array(picture, dtype=numpy.float32)
    finite = values[numpy.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    white = next((each for each in _WHITES if high <= each), high)
    if low == high:
        low, high = 0, 65535 if picture.mode.startswith("I;16") else white
    elif low >= 0 and high - low >= white / 4:
        low, high = 0, white
    values = numpy.nan_to_num(values, copy=False, nan=low, posinf=high, neginf=low) / (high - low) - low / (high - low)
    return PIL.Image.fromarray(numpy.rint(values.clip(0, 1) * 255).astype(numpy.uint8))
