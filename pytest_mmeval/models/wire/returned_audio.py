"""Makes a file of the audio that a server returns."""

import io
import re
import wave
from typing import Any

import pybase64

from pytest_mmeval.data.media import mp3
from pytest_mmeval.data.media.formats import recognise
from pytest_mmeval.models.http.faults import Transient
from pytest_mmeval.models.http.peer import Peer

# OpenAI's, for audio that has no header to say.
_PCM_RATE = 24_000
_OPENING_BYTES = 1 << 14
_WAV_WITH_A_SAMPLE = re.compile(rb"RIFF.*?data.{6}", re.DOTALL)
_TEXT = re.compile(rb"[\s!-~]{16,}|\s*\{\s*\".*\}\s*", re.DOTALL)


def decoded(peer: Peer, data: Any) -> bytes:
    try:
        return pybase64.b64decode("".join(data.split()), validate=True)
    except (ValueError, AttributeError):
        raise Transient(f"{peer.url} answered with audio that is not base64") from None


def has_samples(begun: bytes | bytearray) -> bool:
    """Whether a stream has come to its sound. Of compressed audio we cannot tell, and so never say that it has."""
    opening = bytes(begun[:_OPENING_BYTES])
    if b"RIFF".startswith(opening[:4]):
        return bool(_WAV_WITH_A_SAMPLE.match(opening))
    return _is_bare(opening)


def _is_bare(content: bytes) -> bool:
    """A server may ignore the format that it was asked for, or send an error's text in the place of sound."""
    format = recognise(content)
    # Their mark is so short that bare samples often start with it.
    if format in ("mp3", "aac") and not content.startswith(b"ID3"):
        return not mp3.starts_mid_frame(io.BytesIO(content), 0)
    return format is None and not _TEXT.fullmatch(content)


def as_file(content: bytes, format: Any) -> bytes:
    """Bare 16-bit samples gain a WAV header, if they are the `format` that was asked for."""
    if format not in ("pcm", "pcm16") or not content or not _is_bare(content):
        return content
    if len(content) % 2:
        raise Transient("the server's audio breaks off within a sample")
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, _PCM_RATE, 0, "NONE", ""))
        writer.writeframes(content)
    return file.getvalue()
