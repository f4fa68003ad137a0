"""Tells a file's format by its content. Each kind of media adds its formats here when it is registered."""

import io
import re
from collections.abc import Callable, Mapping
from typing import BinaryIO, NamedTuple

_SIGNATURE_BYTES = 32

Recogniser = Callable[[BinaryIO], str | None]


class Format(NamedTuple):
    # A regular expression for the first bytes of a file.
    signature: bytes
    # We write the first of these, and know a file by any of them.
    suffixes: tuple[str, ...]
    # Its MIME type, if browsers can play or show it.
    browser_type: str | None = None


# The suffix that we write for each format, by the format's name.
SUFFIXES: dict[str, str] = {}
MEDIA_SUFFIXES: set[str] = set()
_RECOGNISERS: list[Recogniser] = []


def add_formats(formats: Mapping[str, Format], recogniser: Recogniser) -> None:
    shares_container = any(format.suffixes[0] in MEDIA_SUFFIXES for format in formats.values())
    for name, format in formats.items():
        SUFFIXES[name] = format.suffixes[0]
        MEDIA_SUFFIXES.update(format.suffixes)
    # Later kinds are asked before audio, since that guesses at an MP3 that has no signature. But an MP4 or a WebM
    # stays audio's: the names of cached files follow from this, and rows' fingerprints from those.
    _RECOGNISERS.insert(len(_RECOGNISERS) if shares_container else 0, recogniser)


def by_signature(formats: Mapping[str, Format], file: BinaryIO, start: int = 0) -> str | None:
    """The first of these formats whose signature the file has at `start`."""
    file.seek(start)
    head = file.read(_SIGNATURE_BYTES)
    for name, format in formats.items():
        if re.match(format.signature, head, re.DOTALL):
            return name
    return None


def recognise(content: bytes) -> str | None:
    return recognise_file(io.BytesIO(content))


def recognise_file(file: BinaryIO) -> str | None:
    """The name of its format, of whichever kind."""
    for recogniser in _RECOGNISERS:
        if format := recogniser(file):
            return format
    return None
