"""Streams one split from the Hub into a folder."""

import contextlib
import copy
import csv
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any
from unittest import mock

import datasets
import huggingface_hub
from datasets.utils.file_utils import xopen

from pytest_mmeval.data import cache, packed
from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.data.labels import label_columns, with_label_names
from pytest_mmeval.data.packed import StrictMember
from pytest_mmeval.data.progress import with_progress
from pytest_mmeval.data.splits import splits_among
from pytest_mmeval.data.tables.delimited import is_unquoted
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import listing, one_line

from .choice import SplitChoice
from .media import NamedFiles, with_bytes

_TSV_SAMPLE_BYTES = 32 << 20


def download(hub: Hub, splits: SplitChoice, folder: Path, show: ShowProgress) -> None:
    # Both would call hosts other than the Hub that the user chose.
    datasets.config.USE_PARQUET_EXPORT = False
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    try:
        # One commit for rows and media, even if the branch moves meanwhile.
        info = huggingface_hub.HfApi().dataset_info(hub.repo, revision=hub.revision)
        commit = info.sha or hub.revision
        builder = _builder(hub, splits.names[0], commit)
        configure(builder)
        streams = builder.as_streaming_dataset()
        split = splits.among(list(streams), hub)
        named = NamedFiles(hub.repo, commit, [each.rfilename for each in info.siblings or ()], builder, split)
        choose_quoting(builder, split)
        with while_streaming():
            _store_split(builder, streams[split], split, f"{hub} {split}", folder, named, show)
        if hub.archive:
            _unpack(hub.repo, hub.archive, commit, folder, show)
        else:
            named.download(folder / "files", show)
        (folder / "commit").write_text(commit or "")
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(
            f"cannot download {hub}: {type(error).__name__}: {one_line(redact(str(error)), 400)}\n"
            "Nothing was cached. A private or gated dataset needs HF_TOKEN."
        ) from None


def _builder(hub: Hub, split: str, commit: str | None) -> Any:
    files = {split: hub.files} if hub.files else None
    try:
        return datasets.load_dataset_builder(hub.repo, hub.config, data_files=files, revision=commit)
    except ValueError:
        configs = datasets.get_dataset_config_names(hub.repo, revision=commit)
        if hub.config in configs or (hub.config is None and len(configs) < 2):
            raise
    problem = f"has no config {hub.config!r}" if hub.config else "has several configs"
    raise SetupError(
        f"{hub} {problem}. Its configs: {listing(configs, 200)}. "
        f"Name one, and a split if need be: --data=hf:{hub.repo}:{configs[0]} or hf:{hub.repo}:{configs[0]}:SPLIT"
    )


def _store_split(
    builder: Any, stream: Any, split: str, title: str, folder: Path, named: NamedFiles, show: ShowProgress
) -> None:
    labels = label_columns(stream.features.to_dict() if stream.features else {})
    described = (stream.info.splits or {}).get(split)
    promised = (described and described.num_examples) or None

    def finished(row: dict[str, Any]) -> Any:
        named.note(row)
        return with_label_names(row, labels)

    rows = with_bytes(rows_of(stream, builder, title))
    stored = cache.store_rows(map(finished, with_progress(rows, promised, title, "row", show)), folder)
    if not stored or stored != (promised or stored):
        raise SetupError(f"{title}: {stored:,} rows came, of {promised or 'an unknown number'}. Nothing was cached.")


def _unpack(repo: str, archive: str, commit: str | None, folder: Path, show: ShowProgress) -> None:
    show(f"{repo}: downloading {archive}", True)
    scratch = folder / ".download"
    path = huggingface_hub.hf_hub_download(repo, archive, repo_type="dataset", revision=commit, local_dir=scratch)
    packed.unpack(Path(path), folder / "files", f"{repo}: {archive}", show)
    shutil.rmtree(scratch)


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
