"""Media formats, recognised by their first bytes."""

import io
import re
from typing import BinaryIO

from . import mp3

_SIGNATURES = {
    name: re.compile(pattern, re.DOTALL)
    for name, pattern in {
        "wav": rb"RIFF....WAVE",
        "rf64": rb"(RF64|RIFX)....WAVE|riff\x2e\x91",
        "flac": rb"fLaC",
        "ogg": rb"OggS",
        "aiff": rb"FORM....AIF[FC]",
        "au": rb"\.snd",
        "caf": rb"caff",
        "sphere": rb"NIST_1A",
        "amr": rb"#!AMR",
        "wma": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
        "webm": rb"\x1a\x45\xdf\xa3",
        "avif": rb"....ftyp(avi[fs]|m[is]f1(....){1,4}avi[fs])",
        "heic": rb"....ftyp(he[iv][cxms]|m[is]f1)",
        "m4a": rb"....ftyp",
        "png": rb"\x89PNG\r\n\x1a\n",
        "jpeg": rb"\xff\xd8\xff",
        "gif": rb"GIF8[79]a",
        "webp": rb"RIFF....WEBP",
        "tiff": rb"II[*+]\x00|MM\x00[*+]",
        "bmp": rb"BM....\x00\x00\x00\x00",
        "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
        "mp3": rb"ID3|\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]",
    }.items()
}
_HEAD_BYTES = 32

IMAGE_FORMATS = frozenset({"png", "jpeg", "gif", "webp", "tiff", "bmp", "avif", "heic"})
AUDIO_FORMATS = frozenset(_SIGNATURES) - IMAGE_FORMATS
# libsndfile reads the others.
NEEDS_AV = frozenset({"m4a", "aac", "webm", "amr", "wma"})
SUFFIXES = {name: f".{name}" for name in _SIGNATURES} | {"jpeg": ".jpg", "rf64": ".wav", "sphere": ".sph"}
# For where only a file's name is at hand.
IMAGE_SUFFIXES = frozenset({*(SUFFIXES[name] for name in IMAGE_FORMATS), ".jpeg", ".tif", ".heif"})
AUDIO_SUFFIXES = frozenset({*(SUFFIXES[name] for name in AUDIO_FORMATS), ".opus", ".oga", ".aif", ".mp4"})
MEDIA_SUFFIXES = IMAGE_SUFFIXES | AUDIO_SUFFIXES


def recognise(content: bytes) -> str | None:
    return recognise_file(io.BytesIO(content))


def recognise_file(file: BinaryIO) -> str | None:
    # Taggers put ID3 before any kind of audio.
    start = mp3.after_tags(file, 0)
    file.seek(start)
    head = file.read(_HEAD_BYTES)
    found = next((name for name, signature in _SIGNATURES.items() if signature.match(head)), None)
    if found in (None, "aac") and mp3.starts_mid_frame(file, start):
        return "mp3"
    return found or ("mp3" if start else None)
