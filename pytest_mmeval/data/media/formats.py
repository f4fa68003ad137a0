"""Media formats, recognised by their first bytes."""

import re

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
        "webm": rb"\x1a\x45\xdf\xa3",
        "avif": rb"....ftypavi[fs]",
        "m4a": rb"....ftyp",
        "png": rb"\x89PNG\r\n\x1a\n",
        "jpeg": rb"\xff\xd8\xff",
        "gif": rb"GIF8[79]a",
        "webp": rb"RIFF....WEBP",
        "tiff": rb"II\*\x00|MM\x00\*",
        "bmp": rb"BM....\x00\x00\x00\x00",
        "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
        "mp3": rb"ID3|\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]",
    }.items()
}

IMAGE_FORMATS = frozenset({"png", "jpeg", "gif", "webp", "tiff", "bmp", "avif"})
AUDIO_FORMATS = frozenset(_SIGNATURES) - IMAGE_FORMATS
SUFFIXES = {name: f".{name}" for name in _SIGNATURES} | {"jpeg": ".jpg", "rf64": ".wav"}


def recognise(content: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if signature.match(content[:16])), None)
