"""Parquet and Arrow files. Media inside one is unpacked to the cache once, so that collection never holds it."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from pytest_mmeval.data import cache
from pytest_mmeval.data.labels import label_columns, with_label_names
from pytest_mmeval.data.rows import Row, make_row
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest

_ROWS_AT_ONCE = 1024
_MEDIA_ROWS_AT_ONCE = 8
_BUFFER_BYTES = 1 << 20
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read_parquet(path: Path) -> list[Row]:
    import pyarrow.parquet

    with _reading(path, "Parquet"):
        # By default it reads ahead, and keeps all that it has read.
        file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=_BUFFER_BYTES)
        return _rows(path, file.schema_arrow, lambda size: file.iter_batches(size, use_threads=False), None)


def read_arrow(path: Path, features: Any = None) -> list[Row]:
    import pyarrow.ipc

    with _reading(path, "Arrow"), pyarrow.OSFile(str(path)) as file:
        is_stream = file.read(6) != b"ARROW1"
        file.seek(0)
        reader = pyarrow.ipc.open_stream(file) if is_stream else pyarrow.ipc.open_file(file)
        stored = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))

        def batches(size: int) -> Iterator[Any]:
            for batch in stored:
                batch.validate(full=True)
                yield from (batch.slice(start, size) for start in range(0, len(batch), size))
            # pyarrow does not notice a cut between two batches, nor a second stream after the first.
            if is_stream and (file.tell() != file.size() or file.read_at(8, file.size() - 8) != _END_OF_STREAM):
                raise ValueError("it is cut short, or more follows its end")

        return _rows(path, reader.schema, batches, features)


@contextlib.contextmanager
def _reading(path: Path, format: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise SetupError(f"{path}: cannot read it as {format}: {error}") from None


def _rows(path: Path, schema: Any, batches: Callable[[int], Iterable[Any]], features: Any) -> list[Row]:
    labels = label_columns(features or _features(schema))

    def cells(size: int) -> Iterator[dict[str, Any]]:
        return (with_label_names(row, labels) for batch in batches(size) for row in batch.to_pylist())

    if not any("binary" in str(field.type) for field in schema):
        return [make_row(row, f"{path}, row {n}") for n, row in enumerate(cells(_ROWS_AT_ONCE), 1)]
    name = Path("parquet", digest([cache.file_version(path), labels]))
    folder = cache.ensure(name, lambda target: cache.store_rows(cells(_MEDIA_ROWS_AT_ONCE), target))
    return cache.load_rows(folder, str(path))


def _features(schema: Any) -> Any:
    written_by_datasets = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    return written_by_datasets.get("info", {}).get("features", {})
