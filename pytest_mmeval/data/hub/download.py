"""Streams one split from the Hub into a folder."""

import contextlib
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import datasets
import huggingface_hub

from pytest_mmeval.data import cache, packed
from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.data.labels import label_columns, with_label_names
from pytest_mmeval.data.progress import with_progress
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import listing, one_line

from .choice import SplitChoice
from .media import NamedFiles, with_bytes
from .streams import open_streams, rows_of

# Holds archives while they are read, inside the folder that is being filled.
_SCRATCH = ".download"


def download(hub: Hub, splits: SplitChoice, folder: Path, show: ShowProgress) -> None:
    try:
        with _calling_only_the_hub():
            _download(hub, splits, folder, show)
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(
            f"cannot download {hub}: {type(error).__name__}: {one_line(redact(str(error)), 400)}\n"
            "Nothing was cached. A private or gated dataset needs HF_TOKEN."
        ) from None


@contextlib.contextmanager
def _calling_only_the_hub() -> Iterator[None]:
    """By default, `datasets` also calls a host that counts downloads, and one that describes datasets."""
    config = datasets.config
    before = config.HF_UPDATE_DOWNLOAD_COUNTS, config.USE_PARQUET_EXPORT
    config.HF_UPDATE_DOWNLOAD_COUNTS, config.USE_PARQUET_EXPORT = False, False
    try:
        yield
    finally:
        config.HF_UPDATE_DOWNLOAD_COUNTS, config.USE_PARQUET_EXPORT = before


def _download(hub: Hub, splits: SplitChoice, folder: Path, show: ShowProgress) -> None:
    # Rows and media come from one commit, even if the branch moves meanwhile.
    info = huggingface_hub.HfApi().dataset_info(hub.repo, revision=hub.revision)
    commit = info.sha or hub.revision
    builder = _builder(hub, splits.names[0], commit)
    streams = open_streams(builder)
    split = splits.among(list(streams), hub)
    named = NamedFiles(hub.repo, commit, [each.rfilename for each in info.siblings or ()], builder, split)
    title = f"{hub} {split}"
    rows = rows_of(streams[split], builder, split, title, folder / _SCRATCH)
    _store_split(rows, streams[split], split, title, folder, named, show)
    if hub.archive:
        _unpack(hub.repo, hub.archive, commit, folder, show)
    else:
        named.download(folder / "files", show)
    shutil.rmtree(folder / _SCRATCH, ignore_errors=True)
    (folder / "commit").write_text(commit or "")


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
    rows: Iterable[dict[str, Any]],
    stream: Any,
    split: str,
    title: str,
    folder: Path,
    named: NamedFiles,
    show: ShowProgress,
) -> None:
    labels = label_columns(stream.features.to_dict() if stream.features else {})
    described = (stream.info.splits or {}).get(split)
    promised = described.num_examples if described and described.num_examples else None

    def finished(row: dict[str, Any]) -> Any:
        named.note(row)
        return with_label_names(row, labels)

    stored = cache.store_rows(map(finished, with_progress(with_bytes(rows), promised, title, "row", show)), folder)
    if stored == 0 or (promised and stored != promised):
        raise SetupError(f"{title}: {stored:,} rows came, of {promised or 'an unknown number'}. Nothing was cached.")


def _unpack(repo: str, archive: str, commit: str | None, folder: Path, show: ShowProgress) -> None:
    show(f"{repo}: downloading {archive}", True)
    scratch = folder / _SCRATCH
    path = huggingface_hub.hf_hub_download(repo, archive, repo_type="dataset", revision=commit, local_dir=scratch)
    packed.unpack(Path(path), folder / "files", f"{repo}: {archive}", show)
