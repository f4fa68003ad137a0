"""Counts an MP3's frames. libsndfile stops at the length that a header states or the first frame suggests."""

import functools
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_LOW_RATE_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MPEG_1, _MPEG_2, _MPEG_2_5 = 3, 2, 0
_MPEG_1_RATES = (44_100, 48_000, 32_000)
_RATE_DIVISORS = {_MPEG_1: 1, _MPEG_2: 2, _MPEG_2_5: 4}
_SYNC = re.compile(rb"\xff(?=[\xe2\xe3\xf2\xf3\xfa\xfb])")
_LONGEST_FRAME = 1441
# So many frames end to end are no accident.
_IN_A_ROW = 4
_SEARCH_BYTES = 1 << 14


class _Frame(NamedTuple):
    size: int
    samples: int
    rate: int
    mono: bool
    # Where a length header starts, if the frame is one.
    header_at: int


@dataclass
class Stretch:
    """Frames of one rate that belong together, as one encoder wrote them."""

    start: int
    # After its length header, if it has one.
    sound_at: int
    end: int
    frame: _Frame
    stated_frames: int | None
    frames: int = 0

    def seconds(self, frames: int) -> float:
        return frames * self.frame.samples / self.frame.rate

    def length_header(self, file: BinaryIO) -> bytes:
        """A silent frame that tells every decoder how many follow."""
        file.seek(self.start)
        first = file.read(4)
        # As the first frame's, but with no checksum, no padding, and a bit rate that leaves room for the fields.
        head = bytes([first[0], first[1] | 1, first[2] & 0x0C | 0x90, first[3]])
        frame = _frame(head)
        assert frame
        fields = struct.pack(">4sIII", b"Xing", 3, self.frames, min(frame.size + self.end - self.sound_at, 0xFFFFFFFF))
        return (head.ljust(frame.header_at, b"\0") + fields).ljust(frame.size, b"\0")


@functools.lru_cache(maxsize=4096)
def _frame(head: bytes) -> _Frame | None:
    """The Layer III frame that starts with these four bytes."""
    if len(head) < 4 or not _SYNC.match(head):
        return None
    version = (head[1] >> 3) & 3
    speed = head[2] >> 4
    rate_index = (head[2] >> 2) & 3
    padding = (head[2] >> 1) & 1
    if speed in (0, 15) or rate_index == 3:
        return None
    rate = _MPEG_1_RATES[rate_index] // _RATE_DIVISORS[version]
    mono = head[3] >> 6 == 3
    if version == _MPEG_1:
        return _Frame(144_000 * _KILOBITS[speed] // rate + padding, 1152, rate, mono, 21 if mono else 36)
    return _Frame(72_000 * _LOW_RATE_KILOBITS[speed] // rate + padding, 576, rate, mono, 13 if mono else 21)


def after_tags(file: BinaryIO, at: int) -> int:
    """The end of any ID3 tags that start here."""
    while True:
        file.seek(at)
        head = file.read(10)
        if len(head) < 10 or not head.startswith(b"ID3") or max(head[6:]) > 127:
            return at
        # The size uses seven bits of each byte, and leaves out the header and any footer.
        size = head[6] << 21 | head[7] << 14 | head[8] << 7 | head[9]
        footer = 10 if head[5] & 0x10 else 0
        at += len(head) + size + footer


def starts_mid_frame(file: BinaryIO, at: int) -> bool:
    """Whether MP3 frames begin within one frame's length of here, as in a recording that joined a stream."""
    file.seek(at)
    return _first_frame(file.read(_LONGEST_FRAME * (_IN_A_ROW + 1)), _LONGEST_FRAME) is not None


def _first_frame(content: bytes, within: int) -> int | None:
    for sync in _SYNC.finditer(content, 0, within):
        at, rates = sync.start(), list[int]()
        while len(rates) < _IN_A_ROW and (frame := _frame(content[at : at + 4])):
            rates.append(frame.rate)
            at += frame.size
        if len(rates) == _IN_A_ROW and len(set(rates)) == 1:
            return sync.start()
    return None


def _next_frame(file: BinaryIO, at: int, size: int) -> int:
    while (at := after_tags(file, at)) < size:
        file.seek(at)
        found = _first_frame(file.read(_SEARCH_BYTES + _LONGEST_FRAME * _IN_A_ROW), _SEARCH_BYTES)
        if found is not None:
            return at + found
        at += _SEARCH_BYTES
    return size


def _length_header(content: bytes, frame: _Frame) -> tuple[bool, int | None]:
    """Whether this frame is a length header, and the number of frames that it states."""
    fields = content[frame.header_at :]
    if fields.startswith((b"Xing", b"Info")) and len(fields) >= 12:
        states_frames = fields[7] & 1
        frames = int.from_bytes(fields[8:12]) if states_frames else 0
        return True, frames or None
    return False, None


def stretches(file: BinaryIO, size: int) -> Iterator[Stretch]:
    """One for a file that was encoded in one go, and more for files that were joined. None without Layer III frames."""
    stretch = None
    at = _next_frame(file, 0, size)
    while at < size:
        file.seek(at)
        content = file.read(48)
        frame = _frame(content[:4])
        same = frame and stretch and (frame.rate, frame.mono) == (stretch.frame.rate, stretch.frame.mono)
        if frame is None or not same:
            found = _next_frame(file, at, size)
            if frame is None or found != at:
                at = found
                continue
        if at + frame.size > size:
            break
        is_header, stated = _length_header(content, frame)
        if stretch is None or is_header or not same:
            if stretch:
                yield stretch
            sound_at = at + frame.size if is_header else at
            stretch = Stretch(at, sound_at, at, frame, stated)
        if not is_header:
            stretch.frames += 1
        at = stretch.end = at + frame.size
    if stretch:
        yield stretch
