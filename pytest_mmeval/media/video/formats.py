"""The formats of video that we read, and the form in which chat carries a whole file."""

from typing import Any

from pytest_mmeval.media.audio.formats import OLD_QUICKTIME
from pytest_mmeval.media.base import WireForm
from pytest_mmeval.media.formats import Format

# Browsers play a MOV as an MP4 and an MKV as a WebM, if they know the codec.
FORMATS = {
    "mov": Format(rb"....ftypqt  |" + OLD_QUICKTIME, (".mov",), "video/mp4"),
    # AVIF and HEIC pictures use the same container, under the brands that are ruled out here.
    "mp4": Format(rb"....ftyp(?!avi[fs]|he[iv][cxms]|m[is]f1)", (".mp4", ".m4v"), "video/mp4"),
    "webm": Format(rb"\x1a\x45\xdf\xa3.*\x42\x82\x84w", (".webm",), "video/webm"),
    "mkv": Format(rb"\x1a\x45\xdf\xa3", (".mkv",), "video/webm"),
}
# FFmpeg's names for reading them, and for writing them.
DEMUXERS = {"mov": "mp4", "mp4": "mp4", "webm": "matroska", "mkv": "matroska"}
MUXERS = {"mov": "mov", "mp4": "mp4", "webm": "webm", "mkv": "matroska"}
_MIME_TYPES = {"mov": "video/quicktime", "mp4": "video/mp4", "webm": "video/webm", "mkv": "video/x-matroska"}


def _chat_part(format: str, base64: str) -> dict[str, Any]:
    return {"type": "video_url", "video_url": {"url": f"data:{_MIME_TYPES[format]};base64,{base64}"}}


WIRE_FORMS = {"chat": WireForm(FORMATS.keys(), _chat_part)}
