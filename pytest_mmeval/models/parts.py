"""The pieces of one message."""

from collections.abc import Sequence

from pytest_mmeval.media.base import Media

Part = str | Media


def text_of(parts: Sequence[Part]) -> str:
    return "\n\n".join(part for part in parts if isinstance(part, str))


def transcript_as_text(transcript: str) -> str:
    return f"Transcript of the audio:\n{transcript or '(no speech)'}"
