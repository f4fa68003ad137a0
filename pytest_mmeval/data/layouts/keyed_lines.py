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
    lines = enumerate((line.replace("\ufeff", "").split(None, 1) for line in read_text(path).split("\n")), 1)
    return [Line(words[0], "".join(words[1:]).strip(), f"{path}, line {number}") for number, words in lines if words]


def read_mapping(path: Path) -> dict[str, Line]:
    found: dict[str, Line] = {}
    for line in read_lines(path):
        if found.setdefault(line.key, line) is not line:
            raise SetupError(f"{line.place}: {line.key!r} is repeated from {found[line.key].place}")
    return found
