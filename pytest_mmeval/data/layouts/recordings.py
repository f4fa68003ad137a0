"""Finds the recording that a transcript knows only by name, without its folder or its suffix."""

import functools
import os
import posixpath
import unicodedata
from collections import defaultdict
from pathlib import Path, PurePosixPath

from pytest_mmeval.data.media_cells import Unreadable
from pytest_mmeval.media.kinds import suffixes_by_kind
from pytest_mmeval.text import listing

# Where corpora keep their sound, as TED-LIUM has `sph/` beside `stm/`.
_CUSTOMARY = ("wav", "wavs", "sph", "flac", "audio", "clips")
_LOSSLESS = (".wav", ".flac", ".sph")


class Recordings:
    """Gives paths relative to `root`. Each folder is listed only once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._suffixes = suffixes_by_kind()["audio"] | suffixes_by_kind()["video"]
        self._listed: dict[PurePosixPath, dict[str, list[str]]] = {}

    def find(self, transcript: Path, *names: str) -> str | Unreadable:
        """The recording with the first of these names that any has: beside the transcript, or in a customary folder."""
        for name in names:
            within, stem = posixpath.split(name.replace("\\", "/"))
            for folder in _folders(self._root, transcript, within):
                if files := self._files_by_name(folder).get(_composed(stem)):
                    return _one_of(files, folder)
        return Unreadable(
            f"there is no recording called {names[-1]!r}, such as {names[-1]}.wav, "
            f"beside {transcript.name} or in a folder called {', '.join(_CUSTOMARY[:-1])} or {_CUSTOMARY[-1]}"
        )

    def _files_by_name(self, folder: PurePosixPath) -> dict[str, list[str]]:
        if folder not in self._listed:
            files = defaultdict(list)
            paths = (self._root / folder).glob("*") if os.path.isdir(self._root / folder) else ()
            for path in sorted(paths):
                if path.suffix.lower() in self._suffixes:
                    files[_composed(path.stem)].append(path.name)
                    files[_composed(path.name)].append(path.name)
            self._listed[folder] = files
        return self._listed[folder]


@functools.lru_cache(maxsize=64)
def _folders(root: Path, transcript: Path, within: str) -> list[PurePosixPath]:
    """Where to look, the nearest first. `within` is the folder that the recording's name starts with, if any."""
    home = PurePosixPath(transcript.parent.relative_to(root).as_posix())
    folders = [home, *(home / each for each in _CUSTOMARY), *(home / ".." / each for each in _CUSTOMARY)]
    return [folder / within for folder in folders]


def _composed(name: str) -> str:
    """A Mac stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def _one_of(files: list[str], folder: PurePosixPath) -> str | Unreadable:
    """Of one recording in several formats, a lossless one serves."""
    lossless = [name for suffix in _LOSSLESS for name in files if name.lower().endswith(suffix)]
    if len(files) > 1 and not lossless:
        return Unreadable(f"its recording may be any of {listing(files)}. Keep only one there.")
    return str(folder / (lossless or files)[0])
