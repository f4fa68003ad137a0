"""Kaldi and Lhotse may give a shell command in the place of a file. It is read, and never run."""

import re

from pytest_mmeval.data.media_cells import Unreadable
from pytest_mmeval.text import one_line

# Commands that only decode a file, which we can do ourselves.
_FLAC = r"(?:\S*/)?flac(?: +-[cds]+)+"
_SPH2PIPE = r"(?:\S*/)?sph2pipe(?: +-f *(?:wav|rif)| +-p| +-c *(?P<channel>[12]))+"
_DECODES = re.compile(rf"(?:{_FLAC}|{_SPH2PIPE}) +(?P<file>[\w./+-]+) *\|?")


def decoded_by(command: str, place: str) -> tuple[str | Unreadable, int | None]:
    """The file that the command decodes, and the channel that it picks, counted from 0."""
    decodes = _DECODES.fullmatch(command.strip().replace("\t", " "))
    if not decodes:
        problem = f"{place} is a command, which is never run: {one_line(command, 80)} Name a file there."
        return Unreadable(problem), None
    return decodes["file"], int(decodes["channel"]) - 1 if decodes["channel"] else None
