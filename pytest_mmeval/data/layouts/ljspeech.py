"""LJSpeech: lines of `id|text|text as spoken`, with no header and no quoting, beside a folder `wavs/`."""

import difflib
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

from pytest_mmeval.data.rows import Row, make_row
from pytest_mmeval.data.source import Layout, Source
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.errors import SetupError

from .reader import LayoutReader
from .recordings import Recordings

_LAYOUT = Layout("LJSpeech", {"id": "id", "audio": "audio"})
_FIRST_CELL = re.compile(r'\s*"?([^|,;"{\t\n]{1,200})"?\|')
_CLIP_NAME = re.compile(r"\d\d|\.wav$|^\w?\d$")
_QUOTED = re.compile(r'"([^"]|"")*"')
_NUMBERED = re.compile(r"[\w-]*\d")
_NAME = re.compile(r"[\w.-]+", re.A)
# Where nothing tells which cell holds the words, neither is `text`, and the user is asked for a mapping.
_UNKNOWN = ("second_cell", "third_cell")
_LINES_COMPARED = 50


class LjSpeech(LayoutReader):
    def from_file(self, path: Path) -> Source | None:
        is_customary = path.name.lower().startswith("metadata") or (path.parent / "wavs").is_dir()
        if path.suffix.lower() not in (".csv", ".txt") or not is_customary:
            return None
        text, recordings = read_text(path).replace("\ufeff", ""), Recordings(path.parent)
        if not (first := _FIRST_CELL.match(text)):
            return None
        # A table with bars starts with a header, which names no clip and does not look like the name of one.
        name = first[1].strip()
        if not isinstance(recordings.find(path, name), str) and not _CLIP_NAME.search(name):
            return None
        return Source(str(path), _rows(path, text, recordings), path.parent, _LAYOUT)


def _rows(path: Path, text: str, recordings: Recordings) -> list[Row]:
    lines = {
        f"{path}, line {number}": _cells(line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.replace("|", "").strip()
    }
    triples = [cells for cells in lines.values() if len(cells) == 3]
    most_cells = 3 if 2 * len(triples) >= len(lines) else 2
    columns = _columns(triples) if most_cells == 3 else ("text",)
    rows = []
    for place, (name, *cells) in lines.items():
        if not cells or len(cells) >= most_cells:
            raise SetupError(f"{place}: expected {most_cells} cells between bars, and found {len(cells) + 1}")
        row = dict(zip(columns, cells, strict=False))
        if "speaker" in columns and len(row) < 2:
            raise SetupError(f"{place}: expected a clip, its words and a speaker, and found only two cells")
        if columns != _UNKNOWN:
            row["text"] = row.get("text") or row.get("written", "")
        rows.append(make_row({"id": name, "audio": recordings.find(path, name), **row}, place))
    return rows


def _cells(line: str) -> list[str]:
    """A spreadsheet may have added empty cells, and quoted the others. Any other quote belongs to the sentence."""
    cells = [cell.strip() for cell in line.split("|")]
    while len(cells) > 2 and not cells[-1]:
        cells.pop()
    quotes_all = line.startswith('"')
    for at, cell in enumerate(cells):
        if _QUOTED.fullmatch(cell) and (quotes_all or '""' in cell):
            cells[at] = cell[1:-1].replace('""', '"').strip()
    return cells


def _columns(triples: Sequence[Sequence[str]]) -> tuple[str, str]:
    """Sets with several voices keep the layout, but put the speaker in the place of either text."""
    _, seconds, thirds = zip(*triples, strict=True)
    if any(second.casefold() == third.casefold() for second, third in zip(seconds, thirds, strict=True)):
        return "written", "text"
    if _are_speakers(thirds, seconds):
        return "text", "speaker"
    if _are_speakers(seconds, thirds):
        return "speaker", "text"
    pairs = zip(seconds[:_LINES_COMPARED], thirds, strict=False)
    return ("written", "text") if statistics.median(_likeness(*pair) for pair in pairs) >= 0.5 else _UNKNOWN


def _likeness(written: str, spoken: str) -> float:
    """From 0 to 1. Figures are written out in the spoken text, so beside them it is enough that the rest is there."""
    letters, spoken = " ".join(re.findall(r"[^\W\d]+", written.casefold())), spoken.casefold()
    matcher = difflib.SequenceMatcher(None, letters, spoken, autojunk=False)
    if letters and any(map(str.isdigit, written)):
        return sum(block.size for block in matcher.get_matching_blocks()) / len(letters)
    return matcher.ratio()


def _are_speakers(cells: Sequence[str], others: Sequence[str]) -> bool:
    """Speakers recur more than sentences do, or are numbered, or are single words that the sentences lack."""
    if 2 * len(set(cells)) <= len(set(others)) or all(map(_NUMBERED.fullmatch, cells)):
        return True
    are_sentences = statistics.median(len(other.split()) for other in others) >= 3
    are_absent = not any(cell.casefold() in other.casefold() for cell, other in zip(cells, others, strict=True))
    return are_sentences and are_absent and all(map(_NAME.fullmatch, cells))
