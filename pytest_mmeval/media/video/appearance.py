"""Makes a decoded frame look as it does in a player: upright, and with square pixels."""

import io
import struct
from typing import Any

import PIL.Image
from PIL.Image import Resampling, Transpose


def as_seen(frame: Any, pixel_aspect: float, longest_side: int | None = None) -> PIL.Image.Image:
    width, height = frame.width * pixel_aspect, frame.height
    scale = min(1, longest_side / max(width, height)) if longest_side else 1
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Older versions of PyAV heed a frame's standard of colour only if they are asked to convert it to another.
    pixels = frame.to_ndarray(format="rgb24", dst_colorspace="ITU601", src_color_range=frame.color_range)
    picture = PIL.Image.fromarray(pixels)
    if size != picture.size:
        picture = picture.resize(size, Resampling.BICUBIC)
    for turn in _turns(frame):
        picture = picture.transpose(turn)
    return picture


def as_jpeg(picture: PIL.Image.Image, quality: int) -> bytes:
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=quality)
    return file.getvalue()


def _turns(frame: Any) -> list[Transpose]:
    """By its display matrix, which takes (x, y) to (ax + cy, bx + dy). That may mirror it too."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    is_on_its_side = abs(b) + abs(c) > abs(a) + abs(d)
    across, down = (c, b) if is_on_its_side else (a, d)
    wanted = {
        Transpose.TRANSPOSE: is_on_its_side,
        Transpose.FLIP_LEFT_RIGHT: across < 0,
        Transpose.FLIP_TOP_BOTTOM: down < 0,
    }
    return [turn for turn, is_wanted in wanted.items() if is_wanted]
