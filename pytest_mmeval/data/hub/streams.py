"""Gets rows from `datasets` as they are stored, also where its defaults would lose rows or cells."""

import copy
import csv
import functools
import posixpath
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import datasets
import numpy
import pandas
import pyarrow
import pyarrow.parquet
from datasets.table import table_cast
from datasets.utils.file_utils import xopen

from pytest_mmeval.data import packed
from pytest_mmeval.data.labels import label_columns, with_label_names
from pytest_mmeval.data.splits import splits_among
from pytest_mmeval.data.tables.delimited import is_unquoted
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing, one_line

from .connection import HubFault
from .transfer import Transfer

_TSV_SAMPLE_BYTES = 32 << 20
_ROWS_AT_ONCE = 1024
_MEDIA_ROWS_AT_ONCE = 8
_PARQUET_BUFFER_BYTES = 1 << 20
# The builders of `datasets` that can read each of a split's files by itself.
_FILE_BY_FILE = ("parquet", "arrow", "json", "csv", "text", "webdataset")

_Rows = Iterator[dict[str, Any]]


def rows_of(builder: Any, split: str, title: str, transfer: Transfer, *, keeps_files: bool) -> _Rows:
    """Unless it `keeps_files`, each downloaded file is deleted once it is read, to spare the disk."""
    addresses = list(builder.config.data_files[split])
    _configure(builder, [transfer.nearest(address) for address in addresses])
    if builder.name not in _FILE_BY_FILE:
        rows = _rows_of_stream(builder.as_streaming_dataset(split))
        if _is_zipped_media(builder):
            rows = _labelled(list(rows), builder.BASE_COLUMN_NAME, title)
        yield from rows
        return
    for address in addresses:
        file = transfer.nearest(address)
        builder.config.data_files = {split: [file]}
        try:
            if builder.name == "webdataset":
                yield from _rows_of_shard(builder, split, f"{title}: {Path(file).name}", address, Path(file))
            elif builder.name == "parquet":
                yield from _rows_of_parquet(builder, split, file)
            else:
                if builder.name == "csv" and builder.info.features is None:
                    codes = _columns_of_codes(file, builder.config.pd_read_csv_kwargs)
                    builder.config.converters = dict.fromkeys(codes, str)
                yield from _rows_of_stream(builder.as_streaming_dataset(split))
        except Exception as error:
            # It may have been damaged on its way, so the next run gets it anew.
            transfer.path_of(address).unlink(missing_ok=True)
            if isinstance(error, SetupError):
                raise
            raise HubFault(f"{posixpath.basename(address)} cannot be read: {one_line(str(error), 400)}") from None
        if not keeps_files:
            transfer.path_of(address).unlink(missing_ok=True)


def _configure(builder: Any, files: list[str]) -> None:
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
    if builder.name == "csv" and config.sep == "\t" and any(map(_is_unquoted, files)):
        # pandas lets a quote that opens in one row of a TSV swallow the rows up to the next quote.
        config.quoting = csv.QUOTE_NONE
    if hasattr(builder, "_read_metadata"):
        # No setting reaches the reader of a folder's metadata.csv, which would lose the same cells.
        builder._read_metadata = functools.partial(_metadata_tables, builder._read_metadata, config)


def _metadata_tables(
    read: Callable[..., Iterator[pyarrow.Table]], config: Any, file: str, metadata_ext: str = ""
) -> Iterator[pyarrow.Table]:
    if metadata_ext != ".csv":
        yield from read(file, metadata_ext=metadata_ext)
        return
    declared = config.features.arrow_schema if config.features else []
    texts = _columns_of_codes(file, {}) | {field.name for field in declared if pyarrow.types.is_string(field.type)}
    with xopen(file, "rb", download_config=datasets.DownloadConfig()) as opened:
        rows = pandas.read_csv(opened, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values=[""])
    table = pyarrow.Table.from_pandas(rows)
    if filters := config.filters:
        table = table.filter(pyarrow.parquet.filters_to_expression(filters))
    if len(table):
        yield table


def _rows_of_stream(stream: Any) -> _Rows:
    labels = _labels(stream.features)
    # In any other format, `datasets` asks for torch as soon as a row has audio, even to pass its bytes on.
    for table in stream.with_format("arrow"):
        for row in table.to_pylist():
            yield with_label_names(row, labels)


def _rows_of_parquet(builder: Any, split: str, path: str) -> _Rows:
    """`datasets` would hold a whole row group, several times over. This holds one page of each column."""
    features, filters = builder.as_streaming_dataset(split).features, builder.config.filters
    schema, labels = features.arrow_schema, _labels(features)
    with xopen(path, "rb") as opened:
        file = pyarrow.parquet.ParquetFile(opened, pre_buffer=False, buffer_size=_PARQUET_BUFFER_BYTES)
        has_media = any("binary" in str(field.type) for field in schema)
        for batch in file.iter_batches(_MEDIA_ROWS_AT_ONCE if has_media else _ROWS_AT_ONCE, use_threads=False):
            table = pyarrow.Table.from_batches([batch])
            # The dataset's card may pick rows and columns.
            if filters:
                table = table.filter(pyarrow.parquet.filters_to_expression(filters))
            table = table.select(builder.config.columns or table.column_names)
            for row in table_cast(table, schema).to_pylist():
                yield with_label_names(row, labels)


def _rows_of_shard(builder: Any, split: str, title: str, address: str, shard: Path) -> _Rows:
    # `datasets` takes a cut in a tar for its end.
    packed.check_whole(shard, title)
    # It also takes the fields and their types from the first five samples, and forces the rest into those: 2.5 becomes
    # 2, and a new field is dropped. A builder with any features infers none, and a stream without them forces nothing.
    declared, builder.info.features = builder.info.features, datasets.Features({"__key__": datasets.Value("string")})
    stream = builder.as_streaming_dataset(split)
    stream.info.features = None
    labels = _labels(declared)
    for row in stream:
        row |= {field: cell.tolist() for field, cell in row.items() if isinstance(cell, numpy.ndarray)}
        files = {
            field: {"path": f"{row['__key__']}.{field}", "bytes": cell}
            for field, cell in row.items()
            if isinstance(cell, bytes)
        }
        yield with_label_names(row, labels) | files | {"__url__": address}
    builder.info.features = declared


def _labels(features: Any) -> Any:
    return label_columns(features.to_dict() if features else {})


def _is_unquoted(address: str) -> bool:
    with xopen(address, "rb", download_config=datasets.DownloadConfig()) as file:
        start = file.read(_TSV_SAMPLE_BYTES)
    lines = start.rpartition(b"\n")[0] if len(start) == _TSV_SAMPLE_BYTES else start
    return is_unquoted(lines.decode("utf-8-sig", "replace"), Path(address))


def _columns_of_codes(file: str, csv_options: dict[str, Any]) -> set[str]:
    """Those with a cell such as 007 or +44, which pandas would read as the number 7 or 44."""
    options = csv_options | {"converters": None, "dtype": str, "iterator": True}
    codes = set()
    with xopen(file, "rb", download_config=datasets.DownloadConfig()) as opened:
        for rows in pandas.read_csv(opened, **options):
            codes |= {column for column in rows if rows[column].str.match(r"0\d|\+\d", na=False).any()}
    return codes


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
