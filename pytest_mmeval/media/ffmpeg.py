"""Opens a file with FFmpeg, through PyAV."""

import io
from collections.abc import Sequence
from typing import Any, BinaryIO


def open_container(file: BinaryIO | io.RawIOBase, demuxer: str) -> Any:
    """FFmpeg is told the format, since left to guess it would also follow playlists to other files."""
    import av

    # Before version 19, which needs Python 3.12, PyAV must be told to put up with a tag that is not UTF-8.
    if int(av.__version__.partition(".")[0]) < 19:
        return av.open(file, "r", format=demuxer, metadata_errors="replace")
    return av.open(file, "r", format=demuxer)


def played(streams: Sequence[Any]) -> Any:
    """The one that a player chooses among a file's languages or angles."""
    import av

    return next((each for each in streams if each.disposition & av.stream.Disposition.default), streams[0])
