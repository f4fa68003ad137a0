"""Makes a file of the audio that a server returns."""

import io
import wave
from typing import Any

import pybase64

from pytest_mmeval.models.http.faults import Transient
from pytest_mmeval.models.http.peer import Peer

# OpenAI's, for audio that has no header to say.
_PCM_RATE = 24_000


def decoded(peer: Peer, data: Any) -> bytes:
    try:
        return pybase64.b64decode("".join(data.split()), validate=True)
    except (ValueError, AttributeError):
        raise Transient(f"{peer.url} answered with audio that is not base64") from None


def as_file(content: bytes, format: Any) -> bytes:
    """Bare 16-bit samples gain a WAV header. They can start like an MP3, so it is the `format` asked for that tells."""
    if format not in ("pcm", "pcm16") or content.startswith(b"RIFF") or not content:
        return content
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, _PCM_RATE, 0, "NONE", ""))
        writer.writeframes(content[: len(content) // 2 * 2])
    return file.getvalue()
