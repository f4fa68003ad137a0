"""Where `datasets`, left to itself, would lose rows or cells, or fail on a usual kind of repository."""

import contextlib
import copy
import csv
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from unittest import mock

import datasets
from datasets.utils.file_utils import xopen

from pytest_mmeval.data.packed import StrictMember
from pytest_mmeval.data.split_names import splits_among
from pytest_mmeval.data.tables.delimited import is_unquoted
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing

_TSV_SAMPLE_BYTES = 32 << 20


def configure(builder: Any) -> None:
    config = builder.config
    if _is_zipped_media(builder):
        # It would take the label from the folder of the zip, and not from the one inside. See `rows_of`.
        config.drop_labels = True
    if builder.name == "csv" and config.keep_default_na and config.na_values is None:
        # To pandas, the answers "None" and "NA" are empty cells.
        config.keep_default_na, config.na_values = False, [""]


def choose_quoting(builder: Any, split: str) -> None:
    """pandas lets a quote that opens in one row of a TSV swallow the rows up to the next quote."""
    config = builder.config
    if builder.name == "csv" and config.sep == "\t" and any(map(_is_unquoted, config.data_files[split])):
        config.quoting = csv.QUOTE_NONE


def _is_unquoted(address: str) -> bool:
    with xopen(address, "rb", download_config=datasets.DownloadConfig()) as file:
        start = file.read(_TSV_SAMPLE_BYTES)
    lines = start.rpartition(b"\n")[0] if len(start) == _TSV_SAMPLE_BYTES else start
    return is_unquoted(lines.decode("utf-8-sig", "replace"), Path(address))


def _is_zipped_media(builder: Any) -> bool:
    files = [str(file) for split in (builder.config.data_files or {}).values() for file in split]
    return hasattr(builder.config, "drop_labels") and bool(files) and all(file.endswith(".zip") for file in files)


def rows_of(stream: Any, builder: Any, title: str) -> Iterable[dict[str, Any]]:
    """The rows of a split, with their media as it is stored. Decoding audio would need torch."""
    rows: Iterable[dict[str, Any]] = stream.decode(False) if stream.features else stream
    if not _is_zipped_media(builder):
        return rows
    rows = list(rows)
    cells = (row.get(builder.BASE_COLUMN_NAME) or {} for row in rows)
    paths = [PurePosixPath(str(cell.get("path")).partition("::")[0].removeprefix("zip://")) for cell in cells]
    for names in splits_among(paths).values():
        raise SetupError(f"{title}: one zip holds the splits {listing(names)}. Unpack it, and name its folder.")
    has_classes = len({path.parent.name for path in paths}) > 1 and len(rows[0]) == 1
    # A copy, so that this list does not keep the media that is fetched into it.
    return (
        copy.deepcopy(row) | ({"label": path.parent.name} if has_classes else {})
        for row, path in zip(rows, paths, strict=True)
    )


@contextlib.contextmanager
def while_streaming() -> Iterator[None]:
    """`datasets` asks for torch before it even looks at an audio cell, and takes a cut in a tar for its end."""

    def encode(_feature: Any, cell: Any) -> Any:
        if isinstance(cell, dict):
            return cell
        return {"bytes": cell, "path": None} if isinstance(cell, bytes) else {"bytes": None, "path": str(cell)}

    with (
        mock.patch.object(datasets.Audio, "encode_example", encode),
        mock.patch.object(tarfile.TarFile, "tarinfo", StrictMember),
    ):
        yield
