"""A folder of media with no table, perhaps sorted into a subfolder for each label.

It is not in the registry, since it takes any folder that no other layout does.
"""

import codecs
from collections.abc import Collection, Sequence
from pathlib import Path

from pytest_mmeval.data.rows import make_row
from pytest_mmeval.data.source import Layout, Source
from pytest_mmeval.media.formats import MEDIA_SUFFIXES, recognise_file


def media_among(files: Sequence[Path], formats: Collection[str]) -> list[Path]:
    """By their suffix, or else by content in one of these formats."""
    suffixes = set(MEDIA_SUFFIXES)
    # Beside clips, a PDF is the dataset's paper or its licence.
    if "pdf" not in formats:
        suffixes -= {".pdf"}
    # A phone keeps a short .mov beside each photograph.
    if "mov" not in formats:
        suffixes -= {".mov", ".mkv", ".m4v"}
    return [path for path in files if path.suffix.lower() in suffixes or _format_of(path) in formats]


def _format_of(path: Path) -> str | None:
    if path.suffix.lower() == ".txt" or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            # UTF-16 starts as MPEG audio does.
            return None if file.read(2) == codecs.BOM_UTF16_LE else recognise_file(file)
    except OSError:
        return None


def read(folder: Path, files: Sequence[Path], media: Sequence[Path], column: str) -> Source:
    """A row for each of the files that is media, whose `label` is the name of its subfolder."""
    rows = []
    for path in media:
        relative = path.relative_to(folder)
        cells = {"id": relative.with_suffix("").as_posix(), column: relative.as_posix()}
        if relative.parent.name:
            cells["label"] = relative.parent.name
        rows.append(make_row(cells, str(path)))
    left_out = tuple(path.relative_to(folder).as_posix() for path in sorted(set(files) - set(media)))
    return Source(str(folder), rows, folder, Layout("a folder of media"), left_out=left_out)
