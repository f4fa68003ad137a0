"""Whether a video file is whole, by its framing alone. FFmpeg takes a file that is cut short for a shorter video."""

import io
import struct
from typing import BinaryIO

from pytest_mmeval.media.audio.containers import Damaged

_NEEDED_BOXES = (b"moov", b"moof", b"mdat")
# Fewer bytes than this after the last fragment are taken for padding.
_MORE_THAN_PADDING = 1024
# Room for the 65,535 entries that an index of fragments can have.
_LARGEST_INDEX_BYTES = 1 << 20
# Matroska's ids for a file's header, for all that follows the header, and for a stretch of frames.
_HEADER, _SEGMENT, _CLUSTER = 0x1A45DFA3, 0x18538067, 0x1F43B675
_JOINED = "it holds several videos, one after another. Join them with a video editor, or keep them apart."


def check_whole(file: BinaryIO, demuxer: str) -> None:
    """Raises `Damaged`. Only the headers of the outer parts are read."""
    size = file.seek(0, io.SEEK_END)
    if demuxer == "mp4":
        _check_boxes(file, size)
    else:
        _check_elements(file, size)


def _cut_short(present: int, stated: int) -> Damaged:
    return Damaged(f"cut short: {present:,} of at least {stated:,} bytes are there")


def _check_boxes(file: BinaryIO, size: int) -> None:
    at, found = 0, []
    while at + 8 <= size:
        file.seek(at)
        head = file.read(16)
        length, name = int.from_bytes(head[:4]), head[4:8]
        if length == 1:
            length = int.from_bytes(head[8:])
        elif length == 0 and name == b"mdat":
            length = size - at
        if length < 8 or at + length > size:
            if name in _NEEDED_BOXES:
                raise _cut_short(size, at + max(length, 16))
            # Some phones put data of their own after the last box.
            break
        if name in _NEEDED_BOXES:
            found.append(name)
        if name == b"sidx" and (stated := _end_of_listed_fragments(file, at, length)) > size:
            raise _cut_short(size, stated)
        at += length
    if found.count(b"moov") > 1:
        raise Damaged(_JOINED)
    if b"moov" not in found:
        raise Damaged("cut short: the index of its frames is missing")
    has_lost_fragments = b"moof" in found and size - at >= _MORE_THAN_PADDING
    if b"mdat" not in found or found[-1] == b"moof" or has_lost_fragments:
        raise Damaged("cut short: its last frames are missing")


def _end_of_listed_fragments(file: BinaryIO, at: int, length: int) -> int:
    """A download that goes by fragments breaks off between two of them, which only their index shows."""
    file.seek(at + 8)
    index = file.read(min(length - 8, _LARGEST_INDEX_BYTES))
    head = struct.Struct(">20xQ2xH" if index.startswith(b"\1") else ">16xI2xH")
    if len(index) < head.size:
        return 0
    skipped, count = head.unpack_from(index)
    # An entry has 12 bytes, and begins with a flag of one bit and its fragment's size.
    places = range(head.size, len(index), 12)[:count]
    sizes = (int.from_bytes(index[place : place + 4]) & 0x7FFFFFFF for place in places)
    return int(at + length + skipped + sum(sizes))


def _check_elements(file: BinaryIO, size: int) -> None:
    """A recorder that streams states no lengths for the outer elements, so the walk goes into those."""
    at, end = 0, size
    while at < end:
        file.seek(at)
        head = file.read(12)
        id_bytes = _width(head[0])
        if id_bytes > 4 or (len(head) > id_bytes and head[id_bytes] == 0):
            raise Damaged(f"the video is corrupt, or cut short, at byte {at:,}")
        length_bytes = _width(head[id_bytes]) if len(head) > id_bytes else 1
        content = at + id_bytes + length_bytes
        if content > size:
            raise _cut_short(size, content)
        name, unknown = int.from_bytes(head[:id_bytes]), (1 << 7 * length_bytes) - 1
        length = int.from_bytes(head[id_bytes : id_bytes + length_bytes]) & unknown
        if name == _HEADER and at > 0:
            raise Damaged(_JOINED)
        if length == unknown and name in (_SEGMENT, _CLUSTER):
            at = content
        elif content + length > size:
            raise _cut_short(size, content + length)
        elif name == _SEGMENT:
            at, end = content, content + length
        else:
            at = content + length
    file.seek(at)
    if int.from_bytes(file.read(4)) == _HEADER:
        raise Damaged(_JOINED)


def _width(first_byte: int) -> int:
    """The bytes of one of Matroska's numbers, which its leading zeros tell."""
    return 9 - first_byte.bit_length()
