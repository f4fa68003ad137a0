"""What an audio file holds, by its framing alone, against what its header says. Nothing is decoded here.

Decoders trust headers: they stop at the end of the first of two joined files, and take a cut file for a short one.
"""

import io
import itertools
import re
import struct
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

from . import mp3

# Writers that stream put a huge size where they do not know the real one.
_UNKNOWN_SIZE = 1_000_000_000
_ABOUT_2_GIB = 0x7F000000
# Fewer bytes than this after a WAV's stated end are taken for padding.
_MORE_THAN_JUNK = 1024
# What may rightly follow a WAV's sound: a tag, another file, or a chunk.
_AFTER_SOUND = re.compile(rb"\0?(ID3|TAG|APETAGEX|RIFF|[\w ]{4}...\0)", re.DOTALL)
_WAV_START = re.compile(rb"RIFF....WAVE", re.DOTALL)
# PCM, floats, A-law, mu-law, and the extensible form of those.
_UNCOMPRESSED_CODECS = (1, 3, 6, 7, 0xFFFE)
_FLAC_START = re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")
_OGG_PAGE = re.compile(rb"OggS\x00")
_OGG_FIRST_PAGE, _OGG_LAST_PAGE = 2, 4
_CAF_STREAMED = b"data" + b"\xff" * 8
# How libsndfile's log tells of a data chunk that is shorter than stated.
_SHORT_CHUNK = re.compile(r"^\s*(?:SSND|data|riff|Data Size)\s*: (\d+) \(should be (\d+)\)", re.M)
# Encoders differ on whether they count the frame of the header, and the one that they flush.
_SPARE_FRAMES = 2


class Damaged(Exception):
    """Its message is worded to follow the name of the file."""


class Part(NamedTuple):
    """A range of the file that, after `prefix`, is a sound file of its own with a true header."""

    start: int
    end: int
    prefix: bytes = b""
    # None if only a decoder can tell.
    seconds: float | None = None
    needs_ffmpeg: bool = False


class Contents(NamedTuple):
    """`misleads` says that a decoder given the file as it is would not get its sound."""

    parts: tuple[Part, ...]
    misleads: bool = False


def survey(file: BinaryIO, format: str) -> Contents:
    """Raises `Damaged`."""
    size = file.seek(0, io.SEEK_END)
    if format == "mp3":
        return _mp3(file, size)
    start = mp3.after_tags(file, 0)
    parts = tuple(_PARTS.get(format, _whole)(file, start, size))
    has_new_header = format == "wav" and bool(parts[0].prefix)
    # Decoders cope with a WAV that states more than it holds, but stop early in one that states less.
    is_understated = has_new_header and _wav_header(file, start, size).stated < size
    return Contents(parts, misleads=start > 0 or len(parts) > 1 or is_understated)


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _find(file: BinaryIO, pattern: re.Pattern[bytes], start: int, size: int) -> int:
    """The next place with this short pattern, or else `size`."""
    for at in range(start, size, 1 << 18):
        if found := pattern.search(_read(file, at, (1 << 18) + 16)):
            return at + found.start()
    return size


def _cut_short(present: float, stated: float, unit: str) -> Damaged:
    digits = 0 if unit == "bytes" else 1
    return Damaged(f"cut short: {present:,.{digits}f} of {stated:,.{digits}f} {unit} are there")


def _whole(file: BinaryIO, start: int, size: int) -> Iterator[Part]:
    yield Part(start, size)


class _WavHeader(NamedTuple):
    sound_at: int
    # The bytes of sound that it claims.
    stated: int
    # The bytes of one sample in all channels.
    block: int
    # None if the samples are compressed.
    bytes_a_second: int | None

    def seconds(self, sound_bytes: int) -> float | None:
        if self.bytes_a_second is None:
            return None
        return (sound_bytes - sound_bytes % self.block) / self.bytes_a_second


def _wav_header(file: BinaryIO, start: int, size: int) -> _WavHeader:
    at = start + 12
    is_described, block, bytes_a_second = False, 0, 0
    while at + 8 <= size:
        chunk, stated = struct.unpack("<4sI", _read(file, at, 8))
        at += 8
        if chunk == b"fmt " and stated >= 16 and at + 16 <= size:
            codec, channels, rate, _, _, bits = struct.unpack("<HHIIHH", file.read(16))
            is_described = bool(codec and channels and rate)
            block = channels * ((bits + 7) // 8) if codec in _UNCOMPRESSED_CODECS else 0
            bytes_a_second = block * rate
        if chunk == b"data" and is_described:
            return _WavHeader(at, stated, block or 1, bytes_a_second or None)
        if not any(chunk):
            break
        at += stated + stated % 2
    raise Damaged("the WAV header is corrupt")


def _wav(file: BinaryIO, start: int, size: int) -> Iterator[Part]:
    while start < size:
        header = _wav_header(file, start, size)
        at, stated = header.sound_at, header.stated
        present = size - at
        if present < header.block or (stated == 0 and _is_chunk(_read(file, at, 8), present)):
            raise Damaged("the clip has no sound in it")
        if stated == 0 or stated > present + 1 or _sound_goes_on(file, start, at + stated):
            if stated > present and not _is_placeholder(stated):
                raise _cut_short(present, stated, "bytes")
            # The stated size is wrong, so the rest of the file is taken as sound, under a corrected header.
            present -= present % header.block
            corrected = _with_sizes(_read(file, start, at - start), present)
            yield Part(at, at + present, corrected, header.seconds(present))
            return
        end = _find(file, _WAV_START, at + stated, size)
        yield Part(start, end, seconds=header.seconds(min(stated, present)))
        start = end


def _sound_goes_on(file: BinaryIO, start: int, end: int) -> bool:
    """Whether more sound follows the stated end. A writer that cannot seek back states only its first write's size."""
    rest = _read(file, end, _MORE_THAN_JUNK)
    if len(rest) < _MORE_THAN_JUNK or not any(rest) or _AFTER_SOUND.match(rest):
        return False
    return start + 8 + int.from_bytes(_read(file, start + 4, 4), "little") <= end + 1


def _is_placeholder(size: int) -> bool:
    """A real size would hardly be a round number, or within a header's length of one."""
    near_round = any(min(size % unit, -size % unit) <= 128 for unit in (_UNKNOWN_SIZE, 1 << 30))
    return size >= _ABOUT_2_GIB or (size > _UNKNOWN_SIZE - 128 and near_round)


def _is_chunk(head: bytes, present: int) -> bool:
    return bool(re.match(rb"[\w ]{4}", head)) and int.from_bytes(head[4:], "little") <= present - 8


def _with_sizes(header: bytes, sound: int) -> bytes:
    def field(size: int) -> bytes:
        return min(size, 0xFFFFFFFF).to_bytes(4, "little")

    return header[:4] + field(len(header) - 8 + sound) + header[8:-4] + field(sound)


def stated_flac_samples(head: bytes) -> int:
    """From the 36 bits that end at a FLAC's 26th byte. An encoder that streams leaves them zero."""
    return int.from_bytes(head[21:26]) % (1 << 36)


def _flac(file: BinaryIO, start: int, size: int) -> Iterator[Part]:
    """A FLAC that is cut short is noticed by the decoder."""
    while start < size:
        samples = stated_flac_samples(_read(file, start, 26))
        end = _find(file, _FLAC_START, start + 8, size)
        yield Part(start, end, needs_ffmpeg=not samples)
        start = end


def _ogg(file: BinaryIO, start: int, size: int) -> Iterator[Part]:
    """An Ogg may be a chain of files, each of which is a part. Flags mark the first and last page of each stream."""
    starts, at = [start], start
    # For each stream that has not ended, the number that its next page should have.
    next_pages: dict[int, int] = {}
    in_headers, has_sounded = True, False
    while at + 27 <= size:
        page = _read(file, at, 27 + 255)
        if not _OGG_PAGE.match(page):
            at = _find(file, _OGG_PAGE, at, size)
            continue
        flags, position, stream, number, segments = struct.unpack_from("<BqII4xB", page, 5)
        end = at + 27 + segments + sum(page[27 : 27 + segments])
        if end > size:
            break
        begins = bool(flags & _OGG_FIRST_PAGE)
        if begins and not in_headers:
            if next_pages:
                break
            starts.append(at)
        # A recording of a broadcast has its headers, and then joins in at any page.
        if has_sounded and next_pages.get(stream, number) < number:
            raise Damaged("the audio is corrupt: pages are missing from the middle")
        next_pages[stream] = number + 1
        in_headers, has_sounded = begins, position > 0
        if flags & _OGG_LAST_PAGE:
            del next_pages[stream]
        at = end
    if next_pages or _OGG_PAGE.match(_read(file, at, 5)):
        raise Damaged("cut short: it ends before its last page. If it is a stopped recording, save it again.")
    yield from itertools.starmap(Part, itertools.pairwise([*starts, size]))


def _mp3(file: BinaryIO, size: int) -> Contents:
    stretches = [each for each in mp3.stretches(file, size) if each.frames or each.stated_frames]
    parts = []
    for stretch in stretches:
        stated, frames = stretch.stated_frames, stretch.frames
        if stated and frames < stated - _SPARE_FRAMES:
            raise _cut_short(stretch.seconds(frames), stretch.seconds(stated), "seconds")
        if stated and frames <= stated + _SPARE_FRAMES:
            parts.append(Part(stretch.start, stretch.end))
        else:
            parts.append(Part(stretch.sound_at, stretch.end, stretch.length_header(file)))
    if not parts:
        return Contents((Part(0, size),))
    if len(parts) > 1:
        return Contents(tuple(parts), misleads=True)
    (only,), (part,) = stretches, parts
    seconds, misleads = None, False
    if part.prefix:
        # Without a true length header a decoder guesses the length, which matters only if it guesses short.
        seconds = only.seconds(only.frames)
        misleads = _stated_seconds(file) < only.seconds(only.frames - _SPARE_FRAMES)
    tags_end = mp3.after_tags(file, 0)
    starts_with_junk = any(_read(file, tags_end, min(only.start - tags_end, 4096)))
    if misleads or starts_with_junk:
        return Contents((part,), misleads)
    return Contents((Part(0, size, seconds=seconds),))


def _stated_seconds(file: BinaryIO) -> float:
    import soundfile

    file.seek(0)
    try:
        return float(soundfile.info(file).duration)
    except soundfile.LibsndfileError:
        return 0.0


def _by_libsndfile(file: BinaryIO, start: int, size: int) -> Iterator[Part]:
    """libsndfile reads a file that is cut short without an error, and mentions the loss only in its log."""
    import soundfile

    head = _read(file, 0, 8192)
    file.seek(0)
    try:
        info = soundfile.info(file)
    except soundfile.LibsndfileError as error:
        # FFmpeg would read what is there of a CAF that is cut short.
        if head.startswith(b"caff") and "malformed" in error.error_string and _CAF_STREAMED not in head:
            raise Damaged(f"the audio is corrupt, or cut short: {error.error_string}") from None
        yield Part(start, size, needs_ffmpeg=True)
        return
    for stated, present in ((int(a), int(b)) for a, b in _SHORT_CHUNK.findall(info.extra_info)):
        if present + 1 < stated and not _is_placeholder(stated):
            raise _cut_short(present, stated, "bytes")
    counted = re.search(rb"\nsample_count -i (\d{1,15})", head) or re.search(r"  Frames\s+: (\d+)", info.extra_info)
    if counted and info.frames + 1 < int(counted[1]) < _ABOUT_2_GIB // 8:
        raise _cut_short(info.duration, int(counted[1]) / info.samplerate, "seconds")
    yield Part(start, size)


_PARTS: dict[str, Callable[[BinaryIO, int, int], Iterator[Part]]] = {
    "wav": _wav,
    "flac": _flac,
    "ogg": _ogg,
    **dict.fromkeys(("aiff", "au", "caf", "rf64", "sphere"), _by_libsndfile),
}
