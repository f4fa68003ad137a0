"""Bare 16-bit samples as a WAV file, without importing NumPy or libsndfile."""

import io
import wave


def as_wav(pcm: bytes | memoryview, rate: int, channels: int = 1) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((channels, 2, rate, 0, "NONE", ""))
        writer.writeframes(pcm)
    return file.getvalue()
