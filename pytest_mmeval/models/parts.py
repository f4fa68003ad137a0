"""The pieces of one message."""

from collections.abc import Sequence

from pytest_mmeval.media.base import Media
from pytest_mmeval.media.image.picture import Image, from_pillow

Part = str | Media


def as_media(given: object) -> Sequence[Media]:
    """What is sent for it: a document's pages, a Pillow image's copy, or itself. Nothing if it is no media."""
    media = given if isinstance(given, Media) else from_pillow(given)
    if media is None:
        return []
    return media.pages if isinstance(media, Image) else [media]


def text_of(parts: Sequence[Part]) -> str:
    return "\n\n".join(part for part in parts if isinstance(part, str))


def transcript_as_text(transcript: str) -> str:
    return f"Transcript of the audio:\n{transcript or '(no speech)'}"
