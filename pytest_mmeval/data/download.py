"""Streams one split from the Hub into a folder."""

import contextlib
import itertools
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import datasets
import huggingface_hub
from datasets.utils.file_utils import xopen

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import listing, one_line

from . import cache, packed
from .cache import ShowProgress
from .labels import label_columns, with_label_names
from .media.formats import MEDIA_SUFFIXES
from .progress import with_progress
from .split_choice import SplitChoice

_FILES_AT_ONCE = 8
_ON_THE_HUB = re.compile(r"(zip://[^:]*::)?hf://(?!.*::)")


def download(hub: Hub, splits: SplitChoice, folder: Path, show: ShowProgress) -> None:
    # Both would call hosts other than the Hub that the user chose.
    datasets.config.USE_PARQUET_EXPORT = False
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    try:
        # One commit for rows and media, even if the branch moves meanwhile.
        info = huggingface_hub.HfApi().dataset_info(hub.repo, revision=hub.revision)
        commit = info.sha or hub.revision
        builder = _builder(hub, splits.names[0], commit)
        streams = builder.as_streaming_dataset()
        split = splits.among(list(streams), hub)
        named = _NamedFiles(hub.repo, commit, [each.rfilename for each in info.siblings or ()], builder, split)
        with _audio_as_stored():
            _store_split(streams[split], split, f"{hub} {split}", folder, named, show)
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


@contextlib.contextmanager
def _audio_as_stored() -> Iterator[None]:
    """`datasets` asks for torch before it even looks at an audio cell, though a file's bytes or path need none."""

    def encode(_feature: Any, cell: Any) -> Any:
        if isinstance(cell, dict):
            return cell
        return {"bytes": cell, "path": None} if isinstance(cell, bytes) else {"bytes": None, "path": str(cell)}

    with mock.patch.object(datasets.Audio, "encode_example", encode):
        yield


class _NamedFiles:
    """Notes the media files of the repository that rows name, from its root or from their own file's folder."""

    def __init__(self, repo: str, commit: str | None, files: list[str], builder: Any, split: str) -> None:
        self._repo, self._commit = repo, commit
        self._media = {name for name in files if posixpath.splitext(name)[1].lower() in MEDIA_SUFFIXES}
        addresses = (builder.config.data_files or {}).get(split, ())
        tables = (re.sub(r"^hf://datasets/[^/]+/[^/]+/", "", str(address)) for address in addresses)
        self._folders = dict.fromkeys([*map(posixpath.dirname, tables), ""])
        self._named: dict[str, str] = {}

    def note(self, cell: Any) -> None:
        if isinstance(cell, dict | list) and self._media:
            is_embedded = isinstance(cell, dict) and cell.get("bytes")
            for each in () if is_embedded else cell.values() if isinstance(cell, dict) else cell:
                self.note(each)
        elif isinstance(cell, str) and posixpath.splitext(cell.strip())[1].lower() in MEDIA_SUFFIXES:
            name = posixpath.normpath(cell.strip().replace("\\", "/"))
            paths = (posixpath.join(folder, name) for folder in self._folders)
            if (path := next((path for path in paths if path in self._media), None)) and not name.startswith(
                ("/", "..")
            ):
                self._named[name] = path

    def download(self, folder: Path, show: ShowProgress) -> None:
        def fetch(name: str) -> None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            address = f"datasets/{self._repo}{f'@{self._commit}' if self._commit else ''}/{self._named[name]}"
            with (
                huggingface_hub.HfFileSystem().open(address, block_size=0) as remote,
                (folder / name).open("wb") as file,
            ):
                shutil.copyfileobj(remote, file)

        if self._named:
            with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
                list(with_progress(pool.map(fetch, self._named), len(self._named), f"{self._repo} media", "file", show))


def _store_split(stream: Any, split: str, title: str, folder: Path, named: _NamedFiles, show: ShowProgress) -> None:
    labels = label_columns(stream.features.to_dict() if stream.features else {})
    described = (stream.info.splits or {}).get(split)
    promised = (described and described.num_examples) or None

    def finished(row: dict[str, Any]) -> Any:
        named.note(row)
        return with_label_names(row, labels)

    # Decoding audio would need torch, and we want the stored bytes anyway.
    rows = _with_bytes(stream.decode(False) if stream.features else stream)
    stored = cache.store_rows(map(finished, with_progress(rows, promised, title, "row", show)), folder)
    if not stored or stored != (promised or stored):
        raise SetupError(f"{title}: {stored:,} rows came, of {promised or 'an unknown number'}. Nothing was cached.")


def _with_bytes(rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Fetch the media that `datasets` gives as an address on the Hub, a few files at once."""

    def fetch(cell: dict[str, Any]) -> None:
        with xopen(cell["path"], "rb", download_config=datasets.DownloadConfig()) as file:
            cell["bytes"] = file.read()
        cell["path"] = cell["path"].partition("::")[0]

    remaining = iter(rows)
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        while batch := list(itertools.islice(remaining, _FILES_AT_ONCE)):
            list(pool.map(fetch, _addresses(batch)))
            yield from batch


def _addresses(cell: Any) -> Iterator[dict[str, Any]]:
    if isinstance(cell, dict) and "bytes" in cell and not cell["bytes"] and _ON_THE_HUB.match(str(cell.get("path"))):
        yield cell
    elif isinstance(cell, dict | list):
        for each in cell.values() if isinstance(cell, dict) else cell:
            yield from _addresses(each)


def _unpack(repo: str, archive: str, commit: str | None, folder: Path, show: ShowProgress) -> None:
    show(f"{repo}: downloading {archive}", True)
    scratch = folder / ".download"
    path = huggingface_hub.hf_hub_download(repo, archive, repo_type="dataset", revision=commit, local_dir=scratch)
    packed.unpack(Path(path), folder / "files", f"{repo}: {archive}", show)
    shutil.rmtree(scratch)
