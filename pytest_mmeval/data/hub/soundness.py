"""Whether a cached copy of a Hub dataset holds all that the Hub does, as it is stored there."""

import re
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub
from pytest_mmeval.jsonio import loads, write_whole

# A copy without this file may lack media or labels, and is never read.
MARK = "whole"
# What that file holds. The first release left it empty. It let `datasets` drop or change the fields of a WebDataset,
# and read a CSV's `007` as 7.
_AS_STORED, _MISREAD = "fields as stored", "fields may be misread"
_MAY_HOLD_CSV = re.compile(r"\.(csv|tsv|zip)\b", re.I)


def mark_as_sound(copy: Path) -> None:
    write_whole(copy / MARK, _AS_STORED.encode())


def is_known_sound(copy: Path) -> bool:
    return (copy / MARK).read_text() == _AS_STORED


def may_be_sound(copy: Path) -> bool:
    if copy.suffix == ".partial" or not (copy / MARK).is_file():
        return False
    if mark := (copy / MARK).read_text():
        return mark == _AS_STORED
    with (copy / "rows.jsonl").open("rb") as rows:
        return b'"__url__"' not in rows.readline()


def has_numbers(copy: Path) -> bool:
    """Without one, no cell can have been misread as a number."""
    with (copy / "rows.jsonl").open("rb") as rows:
        return any(type(cell) in (int, float) for row in rows for cell in loads(row).values())


def mark_by_its_files(hub: Hub, copy: Path, files: list[str]) -> None:
    """For a copy of the first release. Only the `files` of its repository show whether it came from a CSV."""
    may_be_misread = any(map(_MAY_HOLD_CSV.search, files))
    try:
        write_whole(copy / MARK, (_MISREAD if may_be_misread else _AS_STORED).encode())
    except OSError as error:
        # A cache may be read-only, and a sound copy then serves as it is.
        if may_be_misread:
            raise SetupError(f"{hub} must be fetched again, but {copy} cannot be written: {error.strerror}") from None
