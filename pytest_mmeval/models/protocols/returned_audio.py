"""Makes a file of the audio that a server returns."""

import io
import re
from collections.abc import Sequence
from typing import Any

import pybase64

from pytest_mmeval.doubts import UNVERIFIED_AUDIO
from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio, mp3
from pytest_mmeval.media.audio.containers import stated_flac_samples
from pytest_mmeval.media.audio.pcm import as_wav
from pytest_mmeval.media.formats import recognise
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.speech import is_empty_wav, joined

# The rate that OpenAI uses for bare samples, which have no header to state one.
_PCM_RATE = 24_000
_OPENING_BYTES = 1 << 14
_WAV_WITH_A_SAMPLE = re.compile(rb"RIFF.*?data.{6}", re.DOTALL)
_TEXT = re.compile(rb"[\s!-~]{16,}|\s*\{\s*\".*\}\s*", re.DOTALL)


def decoded(remote: RemoteServer, data: Any) -> bytes:
    try:
        return pybase64.b64decode("".join(data.split()), validate=True)
    except (ValueError, AttributeError):
        raise Transient(f"{remote.url} answered with audio that is not base64") from None


def has_samples(begun: bytes | bytearray) -> bool:
    """Whether a stream has come to its sound. Of compressed audio we cannot tell, and so never say that it has."""
    opening = bytes(begun[:_OPENING_BYTES])
    if b"RIFF".startswith(opening[:4]):
        return bool(_WAV_WITH_A_SAMPLE.match(opening))
    return _is_bare(opening)


def _is_bare(content: bytes) -> bool:
    """Whether it is bare samples.

    A server may ignore the format that it was asked for, or send an error's text in the place of sound.
    """
    format = recognise(content)
    # The signatures of these two are so short that bare samples often start with it.
    if format in ("mp3", "aac") and not content.startswith(b"ID3"):
        return not mp3.starts_mid_frame(io.BytesIO(content), 0)
    return format is None and not _TEXT.fullmatch(content)


def doubts_about(remote: RemoteServer, body: Any, *, is_open_ended: bool) -> dict[str, str]:
    """Doubts a file of speech that could have broken off unseen. JSON and event streams mark their own end."""
    if not is_open_ended or not isinstance(body, bytes) or not body or _vouches_for_length(body):
        return {}
    unseen = f"{remote.url} sent speech that ends with its connection and states no length, so it may have broken off."
    return {UNVERIFIED_AUDIO.name: unseen}


def _vouches_for_length(content: bytes) -> bool:
    """Whether the check of this file would have refused it, had it been cut short."""
    match recognise(content):
        case "wav":
            # A writer that streams puts nothing there, or a huge size, or that of its first piece.
            stated = int.from_bytes(content[4:8], "little") + 8
            return abs(stated - len(content)) <= 1
        case "flac":
            return content.startswith(b"fLaC") and stated_flac_samples(content) > 0
        case "mp3":
            stretches = [each for each in mp3.stretches(io.BytesIO(content), len(content)) if each.frames]
            return len(stretches) == 1 and stretches[0].frames <= (stretches[0].stated_frames or 0) + 1
        case "ogg":
            return True  # its last page says that it is the last
    return False


def joined_files(pieces: Sequence[bytes]) -> bytes | None:
    """One file, where a stream's pieces are several. Merely put end to end, they would play as the first alone."""
    if len(pieces) < 2 or not all(recognise(piece) in ("wav", "flac", "ogg") for piece in pieces):
        return None
    clips = [Audio(piece) for piece in pieces if not is_empty_wav(piece)]
    try:
        return joined(clips).data if clips else pieces[0]
    except SampleError as damage:
        raise Transient(f"a piece of the server's audio cannot be played ({damage})") from None


def as_file(content: bytes, format: Any) -> bytes:
    """Bare 16-bit samples gain a WAV header, if they are the `format` that was asked for."""
    if format not in ("pcm", "pcm16") or not content or not _is_bare(content):
        return content
    if len(content) % 2:
        raise Transient("the server's audio breaks off within a sample")
    return as_wav(content, _PCM_RATE)
