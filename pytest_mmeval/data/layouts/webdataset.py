"""WebDataset: tar files in which the files of one sample share a name, such as `a.flac`, `a.txt` and `a.json`."""

import functools
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_mmeval.data.cache import Stored
from pytest_mmeval.data.rows import Fields, Row, fold, make_row
from pytest_mmeval.data.tables.reader import read_json
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.media.formats import MEDIA_SUFFIXES
from pytest_mmeval.media.kinds import suffixes_by_kind

from .layout import Layout

_KEY = fold("__key__")
_DESCRIBES_ALL = re.compile(r"(\.(csv|tsv|jsonl|parquet)|^metadata\.json|^wav\.scp)$")
_Samples = dict[str, dict[str, Path]]


def _samples(folder: Path, files: Sequence[Path]) -> _Samples:
    """WebDataset ends a key at the first dot. But `talk.1.wav` beside `talk.1.txt` is a sample of its own."""
    by_first_dot: _Samples = {}
    by_last_dot: _Samples = {}
    for path in (path for path in files if "." in path.name):
        parent = path.parent.relative_to(folder)
        for samples, (stem, field) in (
            (by_first_dot, path.name.split(".", 1)),
            (by_last_dot, path.name.rsplit(".", 1)),
        ):
            samples.setdefault((parent / stem).as_posix(), {})[field] = path
    return max(by_first_dot, by_last_dot, key=lambda samples: sum(map(_is_described, samples.values())))


def _is_described(sample: dict[str, Path]) -> bool:
    """Whether it has both media and something else."""
    return len({path.suffix.lower() in MEDIA_SUFFIXES for path in sample.values()}) == 2


def is_in(folder: Path, files: Sequence[Path]) -> bool:
    """Whether these files, unpacked from a tar, come in samples. If not, the tar is only a packed folder."""
    samples = _samples(folder, files).values()
    others = [each for each in samples if not _is_described(each)]
    has_table = any(_DESCRIBES_ALL.search(path.name) for each in others for path in each.values())
    return bool(samples) and 2 * len(others) <= len(samples) and not has_table


def read(folder: Path, files: Sequence[Path], archive: Path) -> Iterator[Row]:
    """With the columns that `datasets` gives such rows."""
    for key, fields in _samples(folder, files).items():
        cells = {field: _cell(path, f"{key}.{field}") for field, path in fields.items()}
        yield make_row({"__key__": key, **cells}, f"{archive}, sample {key}")


def _cell(path: Path, name: str) -> Any:
    suffix = path.suffix.lower()
    if suffix in (".txt", ".text", ".transcript", ".cls"):
        return read_text(path).strip()
    return read_json(path) if suffix == ".json" else Stored(path, name)


def recognise(rows: Sequence[Row]) -> Layout | None:
    if _KEY not in rows[0].fields:
        return None
    columns: dict[str, Any] = {"id": _KEY}
    present = dict.fromkeys(column for row in rows for column in row.fields)
    kinds = {**suffixes_by_kind(), "text": (".txt", ".transcript"), "label": (".cls",)}
    for name, suffixes in kinds.items():
        if found := _ending_in(present, suffixes):
            # Samples may differ in format, one `jpg` and the next `png`.
            columns[name] = found[0] if len(found) == 1 or name == "text" else functools.partial(_filled, found)
    described = (cell for row in rows if isinstance(cell := row.fields.get("json"), dict))
    for name in dict.fromkeys(name for cell in described for name in cell):
        columns.setdefault(fold(name), functools.partial(_described, name))
    return Layout("WebDataset", columns)


def _ending_in(columns: Collection[str], suffixes: Collection[str]) -> list[str]:
    return [column for column in columns if f".{column.rpartition('.')[2]}" in suffixes]


def _filled(columns: Sequence[str], fields: Fields) -> Any:
    cells = [fields[column] for column in columns if fields.get(column) is not None]
    return cells[0] if len(cells) == 1 else cells


def _described(name: str, fields: Fields) -> Any:
    return described.get(name) if isinstance(described := fields.get("json"), dict) else None
