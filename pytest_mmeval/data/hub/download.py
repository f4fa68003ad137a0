"""Streams one split from the Hub into a folder."""

import shutil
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

from . import repairs as hub_repairs
from .named_files import NamedFiles, with_bytes
from .split_choice import SplitChoice


def download(hub: Hub, splits: SplitChoice, folder: Path, show: ShowProgress) -> None:
    # Both would call hosts other than the Hub that the user chose.
    datasets.config.USE_PARQUET_EXPORT = False
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    try:
        # One commit for rows and media, even if the branch moves meanwhile.
        info = huggingface_hub.HfApi().dataset_info(hub.repo, revision=hub.revision)
        commit = info.sha or hub.revision
        builder = _builder(hub, splits.names[0], commit)
        hub_repairs.configure(builder)
        streams = builder.as_streaming_dataset()
        split = splits.among(list(streams), hub)
        named = NamedFiles(hub.repo, commit, [each.rfilename for each in info.siblings or ()], builder, split)
        hub_repairs.choose_quoting(builder, split)
        with hub_repairs.while_streaming():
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

    rows = with_bytes(hub_repairs.rows_of(stream, builder, title))
    stored = cache.store_rows(map(finished, with_progress(rows, promised, title, "row", show)), folder)
    if not stored or stored != (promised or stored):
        raise SetupError(f"{title}: {stored:,} rows came, of {promised or 'an unknown number'}. Nothing was cached.")


def _unpack(repo: str, archive: str, commit: str | None, folder: Path, show: ShowProgress) -> None:
    show(f"{repo}: downloading {archive}", True)
    scratch = folder / ".download"
    path = huggingface_hub.hf_hub_download(repo, archive, repo_type="dataset", revision=commit, local_dir=scratch)
    packed.unpack(Path(path), folder / "files", f"{repo}: {archive}", show)
    shutil.rmtree(scratch)
