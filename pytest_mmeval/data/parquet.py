"""Parquet files. Media inside one is unpacked to the cache once, so that collection never holds it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest

from . import cache
from .rows import Row, make_row

_FOOTER_BYTES = 1 << 16


def read_parquet(path: Path) -> list[Row]:
    try:
        file = pyarrow.parquet.ParquetFile(path)
        if not any("binary" in str(field.type) for field in file.schema_arrow):
            return [make_row(cells, f"{path}, row {n}") for n, cells in enumerate(_cells(file, 1024), 1)]
        folder = cache.ensure(
            Path("parquet", _identity(path)), lambda target: cache.store_rows(_cells(file, 16), target)
        )
    except (pyarrow.ArrowException, OSError) as error:
        raise SetupError(f"{path}: cannot read it as Parquet: {error}") from None
    return cache.load_rows(folder, str(path))


def _identity(path: Path) -> str:
    status = path.stat()
    with path.open("rb") as file:
        file.seek(max(0, status.st_size - _FOOTER_BYTES))
        footer = digest(file.read())
    return digest([str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, footer])


def _cells(file: Any, batch_size: int) -> Iterator[dict[str, Any]]:
    written_by_datasets = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
    features = written_by_datasets.get("info", {}).get("features", {})
    labels = {
        column: feature["names"]
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }
    for batch in file.iter_batches(batch_size=batch_size):
        for cells in batch.to_pylist():
            yield cache.with_label_names(cells, labels)
