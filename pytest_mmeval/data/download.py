"""Streams one split from the Hub into a folder."""

import shutil
import tarfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import datasets
import huggingface_hub
from tqdm import tqdm

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import listing, one_line

from . import cache
from .cache import ShowProgress

_T = TypeVar("_T")


def download(hub: Hub, names: Sequence[str], if_alone: str | None, folder: Path, show: ShowProgress) -> None:
    # Both would call hosts other than the Hub that the user chose.
    datasets.config.USE_PARQUET_EXPORT = False
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    try:
        # One commit for rows and media, even if the branch moves meanwhile.
        commit = huggingface_hub.HfApi().dataset_info(hub.repo, revision=hub.revision).sha or hub.revision
        files = {names[0]: hub.files} if hub.files else None
        streams = datasets.load_dataset(hub.repo, hub.config, data_files=files, revision=commit, streaming=True)
        split = _choose(hub, list(streams), names, if_alone)
        _store_split(streams[split], split, f"{hub} {split}", folder, show)
        if hub.archive:
            _unpack(hub.repo, hub.archive, commit, folder, show)
        (folder / "commit").write_text(commit or "")
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(
            f"cannot download {hub}: {type(error).__name__}: {one_line(redact(str(error)), 400)}\n"
            "Nothing was cached. A private or gated dataset needs HF_TOKEN."
        ) from None


def _choose(hub: Hub, offered: list[str], names: Sequence[str], if_alone: str | None) -> str:
    if found := next((name for name in names if name in offered), None):
        return found
    if len(offered) == 1 and if_alone in ("*", offered[0]):
        return offered[0]
    raise SetupError(f"{hub} has no split {names[0]!r}. Its splits: {listing(offered)}.")


def _store_split(stream: Any, split: str, title: str, folder: Path, show: ShowProgress) -> None:
    labels = {
        column: feature.names
        for column, feature in (stream.features or {}).items()
        if isinstance(feature, datasets.ClassLabel)
    }
    described = (stream.info.splits or {}).get(split)
    promised = (described and described.num_examples) or None
    # Decoding audio would need torch, and we want the stored bytes anyway.
    rows = stream.decode(False) if stream.features else stream
    shown = _with_progress(rows, promised, title, "row", show)
    stored = cache.store_rows((_local(cache.with_label_names(row, labels)) for row in shown), folder)
    if not stored or stored != (promised or stored):
        raise SetupError(f"{title}: {stored:,} rows came, of {promised or 'an unknown number'}. Nothing was cached.")


def _local(cells: dict[str, Any]) -> dict[str, Any]:
    """Fetch media that a row names as another file of the Hub."""
    for cell in cells.values():
        if isinstance(cell, dict) and not cell.get("bytes") and str(cell.get("path")).startswith("hf://"):
            cell["bytes"] = huggingface_hub.HfFileSystem().read_bytes(cell["path"])
    return cells


def _unpack(repo: str, archive: str, commit: str | None, folder: Path, show: ShowProgress) -> None:
    show(f"{repo}: downloading {archive}", True)
    scratch = folder / ".download"
    path = huggingface_hub.hf_hub_download(repo, archive, repo_type="dataset", revision=commit, local_dir=scratch)
    target_root = (folder / "files").resolve()
    with tarfile.open(path) as tar:
        for member in _with_progress(tar, None, f"{repo} {archive}", "file", show):
            target = (target_root / member.name).resolve()
            if not target.is_relative_to(target_root):
                raise SetupError(f"{repo}: {archive} names a file outside its own folder: {member.name!r}")
            # Links are left out: one could lead anywhere.
            if member.isfile() and (content := tar.extractfile(member)):
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
    shutil.rmtree(scratch)


def _with_progress(items: Iterable[_T], total: int | None, title: str, unit: str, show: ShowProgress) -> Iterator[_T]:
    start = time.monotonic()

    def bar(done: int) -> str:
        return str(tqdm.format_meter(done, total, time.monotonic() - start, ncols=100, prefix=title, unit=unit))

    show(bar(0), False)
    done, shown_at = 0, start
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - shown_at > 0.2:
            shown_at = time.monotonic()
            show(bar(done), False)
    show(bar(done), True)
