"""Gets rows from `datasets` as they are stored, also where its defaults would lose rows or cells."""

import copy
import csv
import posixpath
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import datasets
from datasets.utils.file_utils import xopen

from pytest_mmeval.data import packed
from pytest_mmeval.data.splits import splits_among
from pytest_mmeval.data.tables.delimited import is_unquoted
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing

_TSV_SAMPLE_BYTES = 32 << 20


def open_streams(builder: Any) -> Any:
    """A stream for each split, by its name. Nothing is downloaded yet, beyond what tells the columns."""
    config = builder.config
    if hasattr(config, "decode_num_threads"):
        # With any threads, a folder of media is decoded before a format can be chosen.
        config.decode_num_threads = 0
    if _is_zipped_media(builder):
        # It would take the label from the folder that holds the zip. `_labelled` takes it from the folder inside.
        config.drop_labels = True
    if builder.name == "csv" and config.keep_default_na and config.na_values is None:
        # To pandas, the answers "None" and "NA" are empty cells.
        config.keep_default_na, config.na_values = False, [""]
    return builder.as_streaming_dataset()


def rows_of(stream: Any, builder: Any, split: str, title: str, scratch: Path) -> Iterable[dict[str, Any]]:
    config = builder.config
    if builder.name == "webdataset":
        return _rows_of_shards(builder, split, title, scratch)
    if builder.name == "csv" and config.sep == "\t" and any(map(_is_unquoted, config.data_files[split])):
        # pandas lets a quote that opens in one row of a TSV swallow the rows up to the next quote.
        config.quoting = csv.QUOTE_NONE
    if _is_zipped_media(builder):
        return _labelled(list(_undecoded(stream)), builder.BASE_COLUMN_NAME, title)
    return _undecoded(stream)


def _undecoded(stream: Any) -> Iterator[dict[str, Any]]:
    """By default, `datasets` asks for torch as soon as a row has audio, even to pass its bytes on."""
    for table in stream.with_format("arrow"):
        yield from table.to_pylist()


def _rows_of_shards(builder: Any, split: str, title: str, scratch: Path) -> Iterator[dict[str, Any]]:
    """`datasets` takes a cut in a tar for its end. So each shard is downloaded and checked first."""
    scratch.mkdir(exist_ok=True)
    for address in list(builder.config.data_files[split]):
        shard = scratch / posixpath.basename(address)
        with xopen(address, "rb", download_config=datasets.DownloadConfig()) as remote, shard.open("wb") as file:
            shutil.copyfileobj(remote, file)
        packed.check_whole(shard, f"{title}: {shard.name}")
        builder.config.data_files = {split: [str(shard)]}
        for row in _with_plain_audio(builder.as_streaming_dataset(split)):
            yield row | {"__url__": address}
        shard.unlink()


def _with_plain_audio(stream: Any) -> Any:
    """Spares shards the need for torch. As Arrow, they would be refused if a later sample had a field more."""
    for column, feature in stream.features.items():
        if isinstance(feature, datasets.Audio):
            stream = stream.cast_column(column, {"bytes": datasets.Value("binary"), "path": datasets.Value("string")})
    return stream.decode(False)


def _is_unquoted(address: str) -> bool:
    with xopen(address, "rb", download_config=datasets.DownloadConfig()) as file:
        start = file.read(_TSV_SAMPLE_BYTES)
    lines = start.rpartition(b"\n")[0] if len(start) == _TSV_SAMPLE_BYTES else start
    return is_unquoted(lines.decode("utf-8-sig", "replace"), Path(address))


def _is_zipped_media(builder: Any) -> bool:
    files = [str(file) for split in (builder.config.data_files or {}).values() for file in split]
    return hasattr(builder.config, "drop_labels") and bool(files) and all(file.endswith(".zip") for file in files)


def _labelled(rows: list[dict[str, Any]], media_column: str, title: str) -> Iterator[dict[str, Any]]:
    """The rows of zipped media. If they have no other column, the folders in the zip are their labels."""
    cells = (row.get(media_column) or {} for row in rows)
    paths = [PurePosixPath(str(cell.get("path")).partition("::")[0].removeprefix("zip://")) for cell in cells]
    if mixed := splits_among(paths):
        names = next(iter(mixed.values()))
        raise SetupError(f"{title}: one zip holds the splits {listing(names)}. Unpack it, and name its folder.")
    has_classes = len({path.parent.name for path in paths}) > 1 and len(rows[0]) == 1
    for row, path in zip(rows, paths, strict=True):
        # The media is later fetched into the row. A copy keeps all of it from piling up in `rows`.
        labelled = copy.deepcopy(row)
        if has_classes:
            labelled["label"] = path.parent.name
        yield labelled
