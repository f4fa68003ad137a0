"""The formats of audio that we read, and the forms in which protocols carry them."""

from typing import Any, BinaryIO

from pytest_mmeval.media.base import WireForm
from pytest_mmeval.media.formats import Format, by_signature

from . import mp3

# Such a file has no `ftyp`, and begins with one of its other boxes.
OLD_QUICKTIME = rb"\x00...(moov|wide)|....mdat"
FORMATS = {
    "wav": Format(rb"RIFF....WAVE", (".wav",), "audio/wav"),
    "rf64": Format(rb"(RF64|RIFX)....WAVE|riff\x2e\x91", (".wav",)),
    "flac": Format(rb"fLaC", (".flac",), "audio/flac"),
    "ogg": Format(rb"OggS", (".ogg", ".opus", ".oga"), "audio/ogg"),
    "aiff": Format(rb"FORM....AIF[FC]", (".aiff", ".aif")),
    "au": Format(rb"\.snd", (".au",)),
    "caf": Format(rb"caff", (".caf",)),
    "sphere": Format(rb"NIST_1A", (".sph",)),
    "amr": Format(rb"#!AMR", (".amr",)),
    "wma": Format(rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11", (".wma",)),
    "webm": Format(rb"\x1a\x45\xdf\xa3", (".webm",), "audio/webm"),
    # AVIF and HEIC pictures use the same container, under the brands that are ruled out here.
    "m4a": Format(rb"....ftyp(?!avi[fs]|he[iv][cxms]|m[is]f1)|" + OLD_QUICKTIME, (".m4a", ".mp4"), "audio/mp4"),
    "aac": Format(rb"\xff[\xf0\xf1\xf8\xf9]", (".aac",), "audio/aac"),
    "mp3": Format(rb"ID3|\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]", (".mp3",), "audio/mpeg"),
}
# libsndfile reads all the others.
NEEDS_FFMPEG = frozenset({"m4a", "aac", "webm", "amr", "wma"})


def recognise(file: BinaryIO) -> str | None:
    # Taggers put ID3 before any format of audio.
    start = mp3.after_tags(file, 0)
    format = by_signature(FORMATS, file, start)
    if format in (None, "aac") and mp3.starts_mid_frame(file, start):
        return "mp3"
    if format is None and start > 0:
        return "mp3"
    return format


def _chat_part(format: str, base64: str) -> dict[str, Any]:
    return {"type": "input_audio", "input_audio": {"data": base64, "format": format}}


def _responses_part(format: str, base64: str) -> dict[str, Any]:
    return {"type": "input_audio", "audio_url": f"data:{FORMATS[format].browser_type};base64,{base64}"}


def _realtime_part(format: str, base64: str) -> dict[str, Any]:
    return {"type": "input_audio_buffer.append", "audio": base64}


WIRE_FORMS = {
    "chat": WireForm({"wav", "mp3"}, _chat_part),
    # OpenAI takes a data URL of 50 MiB, prefix included.
    "responses": WireForm({"wav", "mp3", "m4a", "webm", "ogg"}, _responses_part, most_bytes=37 << 20),
    "realtime": WireForm({"pcm"}, _realtime_part),
}
