"""Text files in which each line is a key, a space and the rest."""

from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.errors import SetupError


class Line(NamedTuple):
    key: str
    rest: str
    place: str


def read_lines(path: Path) -> list[Line]:
    lines = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        # Files that were joined end to end may have a byte order mark at the start of any line.
        words = line.replace("\ufeff", "").split(None, 1)
        if words:
            lines.append(Line(words[0], "".join(words[1:]).strip(), f"{path}, line {number}"))
    return lines


def read_mapping(path: Path) -> dict[str, Line]:
    found: dict[str, Line] = {}
    for line in read_lines(path):
        if line.key in found:
            raise SetupError(f"{line.place}: {line.key!r} is repeated from {found[line.key].place}")
        found[line.key] = line
    return found
