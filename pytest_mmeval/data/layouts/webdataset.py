"""WebDataset: tar files in which the files of one sample share a name, such as `a.flac`, `a.txt` and `a.json`."""

import functools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_mmeval.data.cache import Stored
from pytest_mmeval.data.rows import Fields, Row, fold, make_row
from pytest_mmeval.data.source import Layout, Source
from pytest_mmeval.data.tables.json_rows import read_json
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.media.formats import MEDIA_SUFFIXES
from pytest_mmeval.media.kinds import suffixes_by_kind

from .reader import LayoutReader

KEY = fold("__key__")
# A file that describes all the media beside it, which no shard has.
_TABLE = re.compile(r"(\.(csv|tsv|jsonl|parquet)|^metadata\.json|^wav\.scp)$")
# The suffixes of the fields that fill each of our columns, other than those of media.
_SUFFIXES = {"text": (".txt", ".transcript"), "label": (".cls",)}
# Each sample's files by their field, under the sample's key.
_Samples = dict[str, dict[str, Path]]


class WebDataset(LayoutReader):
    """Knows the rows of shards, whether `read_shard` made them or `datasets` did."""

    def from_table(self, table: Source) -> Source | None:
        if KEY not in table.rows[0].fields:
            return None
        columns: dict[str, Any] = {"id": KEY}
        present = dict.fromkeys(column for row in table.rows for column in row.fields)
        for name, suffixes in {**suffixes_by_kind(), **_SUFFIXES}.items():
            # Beside a picture, a PDF is what the picture was drawn from.
            found = _ending_in(present, {*suffixes} - {".pdf"}) or _ending_in(present, suffixes)
            if len(found) > 1 and name != "text":
                # Samples may differ in format, one `jpg` and the next `png`.
                columns[name] = functools.partial(_filled, found)
            elif found:
                columns[name] = found[0]
        for name in dict.fromkeys(name for row in table.rows for name in _json_of(row.fields)):
            columns.setdefault(fold(name), functools.partial(_json_field, name))
        return replace(table, layout=Layout("WebDataset", columns))


def _samples(folder: Path, files: Sequence[Path]) -> _Samples:
    """WebDataset ends a key at the first dot. But `talk.1.wav` beside `talk.1.txt` is a sample of its own."""
    by_first_dot: _Samples = {}
    by_last_dot: _Samples = {}
    for path in files:
        if "." not in path.name:
            continue
        parent = path.parent.relative_to(folder)
        stem, field = path.name.split(".", 1)
        by_first_dot.setdefault((parent / stem).as_posix(), {})[field] = path
        stem, field = path.name.rsplit(".", 1)
        by_last_dot.setdefault((parent / stem).as_posix(), {})[field] = path
    return max(by_first_dot, by_last_dot, key=lambda samples: sum(map(_is_described, samples.values())))


def _is_described(sample: dict[str, Path]) -> bool:
    """Whether it has both media and something else."""
    is_media = [path.suffix.lower() in MEDIA_SUFFIXES for path in sample.values()]
    return any(is_media) and not all(is_media)


def is_shard(folder: Path, files: Sequence[Path]) -> bool:
    """Whether these files, unpacked from a tar, come in samples. If not, the tar is only a packed folder."""
    samples = _samples(folder, files).values()
    others = [each for each in samples if not _is_described(each)]
    has_table = any(_TABLE.search(path.name) for each in others for path in each.values())
    return bool(samples) and 2 * len(others) <= len(samples) and not has_table


def read_shard(folder: Path, files: Sequence[Path], archive: Path) -> Iterator[Row]:
    """With the columns that `datasets` gives such rows."""
    for key, fields in _samples(folder, files).items():
        cells = {field: _cell(path, f"{key}.{field}") for field, path in fields.items()}
        yield make_row({"__key__": key, **cells}, f"{archive}, sample {key}")


def _cell(path: Path, name: str) -> Any:
    suffix = path.suffix.lower()
    if suffix in (".txt", ".text", ".transcript", ".cls"):
        return read_text(path).strip()
    return read_json(path) if suffix == ".json" else Stored(path, name)


def _ending_in(columns: Collection[str], suffixes: Collection[str]) -> list[str]:
    return [column for column in columns if f".{column.rpartition('.')[2]}" in suffixes]


def _filled(columns: Sequence[str], fields: Fields) -> Any:
    cells = [fields[column] for column in columns if fields.get(column) is not None]
    return cells[0] if len(cells) == 1 else cells


def _json_of(fields: Fields) -> dict[str, Any]:
    cell = fields.get("json")
    return cell if isinstance(cell, dict) else {}


def _json_field(name: str, fields: Fields) -> Any:
    return _json_of(fields).get(name)
