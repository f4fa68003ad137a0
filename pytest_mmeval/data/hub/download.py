"""Downloads one split from the Hub, and stores its rows and media in a folder."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import datasets
import huggingface_hub

from pytest_mmeval.data import cache
from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.data.progress import with_progress
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import listing, one_line

from .archives import archives_among, unpack
from .choice import SplitChoice
from .connection import Connection, HubFault
from .media import NamedFiles, with_bytes
from .streams import rows_of
from .transfer import Transfer, as_size, is_on_the_hub


def download(hub: Hub, splits: SplitChoice, folder: Path, show: ShowProgress) -> None:
    show = _one_at_a_time(show)
    connection = Connection(show)
    # Beside the folder, which is deleted if we fail.
    transfer = Transfer(folder.with_suffix(".download"), connection, show)
    try:
        with _calling_only_the_hub(), connection.in_use():
            _download(hub, splits, folder, connection, transfer, show)
    except SetupError:
        raise
    except Exception as error:
        cause = str(error)
        if not isinstance(error, HubFault):
            cause = f"{type(error).__name__}: {one_line(redact(cause), 400)}"
        if kept := transfer.bytes_kept():
            cause += f"\nWhat came is kept ({as_size(kept)}), and the next run goes on from there."
        raise SetupError(f"cannot download {hub}: {cause}") from None
    transfer.clear()


def _one_at_a_time(show: ShowProgress) -> ShowProgress:
    lock = threading.Lock()

    def show_alone(line: str, is_last: bool) -> None:
        with lock:
            show(line.rstrip(), is_last)

    return show_alone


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


def _download(
    hub: Hub, splits: SplitChoice, folder: Path, connection: Connection, transfer: Transfer, show: ShowProgress
) -> None:
    # Rows and media come from one commit, even if the branch moves meanwhile.
    info = huggingface_hub.HfApi().dataset_info(hub.repo, revision=hub.revision)
    commit = info.sha or hub.revision
    root = f"hf://datasets/{hub.repo}@{commit or 'main'}"
    builder = _builder(hub, splits.names[0], commit)
    connection.raise_any_fault()
    split = splits.among([str(name) for name in builder.config.data_files], hub)
    title = f"{hub} {split}"
    in_repository = [each.rfilename for each in info.siblings or ()]
    named, archives = NamedFiles(root, in_repository, builder, split), archives_among(in_repository, hub)
    files = list(filter(is_on_the_hub, builder.config.data_files[split]))
    files += [f"{root}/{archive}" for archive in archives]
    transfer.fetch(files, title, "The whole split comes once, whatever --limit says.")

    # Where more is to come after the rows, a run that resumes will read them again.
    rows = rows_of(builder, split, title, transfer, keeps_files=named.has_media)
    described = (builder.info.splits or {}).get(split)
    promised = described.num_examples if described and described.num_examples else None
    _store_split(named.noted(with_bytes(rows, transfer)), promised, title, folder, show)
    for archive in archives:
        unpack(transfer.path_of(f"{root}/{archive}"), folder / "files", f"{hub.repo}: {archive}", show)
    if not archives:
        named.download(folder / "files", f"{title} media", transfer)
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
    rows: Iterable[dict[str, Any]], promised: int | None, title: str, folder: Path, show: ShowProgress
) -> None:
    stored = cache.store_rows(with_progress(rows, promised, title, "row", show), folder)
    if stored == 0 or (promised and stored != promised):
        raise SetupError(f"{title}: {stored:,} rows came, of {promised or 'an unknown number'}. Nothing was cached.")
