"""The formats of pictures that we read, and the forms in which protocols carry them."""

from typing import Any

from pytest_mmeval.media.base import WireForm
from pytest_mmeval.media.formats import Format

FORMATS = {
    "png": Format(rb"\x89PNG\r\n\x1a\n", (".png",), "image/png"),
    "jpeg": Format(rb"\xff\xd8\xff", (".jpg", ".jpeg"), "image/jpeg"),
    "gif": Format(rb"GIF8[79]a", (".gif",), "image/gif"),
    "webp": Format(rb"RIFF....WEBP", (".webp",), "image/webp"),
    "tiff": Format(rb"II[*+]\x00|MM\x00[*+]", (".tiff", ".tif")),
    "bmp": Format(rb"BM....\x00\x00\x00\x00", (".bmp",), "image/bmp"),
    "avif": Format(rb"....ftyp(avi[fs]|m[is]f1(....){1,4}avi[fs])", (".avif",), "image/avif"),
    "heic": Format(rb"....ftyp(he[iv][cxms]|m[is]f1)", (".heic", ".heif")),
    "pdf": Format(rb"(\xef\xbb\xbf)?\s{0,20}%PDF-", (".pdf",)),
}
# Any server takes these. Others, such as WebP, are converted unless the provider is known to take them.
_TAKEN_EVERYWHERE = {"png", "jpeg"}


def _chat_part(format: str, base64: str) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": f"data:image/{format};base64,{base64}"}}


def _responses_part(format: str, base64: str) -> dict[str, Any]:
    return {"type": "input_image", "image_url": f"data:image/{format};base64,{base64}", "detail": "auto"}


WIRE_FORMS = {
    "chat": WireForm(_TAKEN_EVERYWHERE, _chat_part),
    "responses": WireForm(_TAKEN_EVERYWHERE, _responses_part),
    "realtime": WireForm(_TAKEN_EVERYWHERE, _responses_part),
}
