"""Fetches the media that rows on the Hub do not hold, but name."""

import itertools
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import datasets
from datasets.utils.file_utils import xopen

from pytest_mmeval.media.formats import MEDIA_SUFFIXES

from .transfer import FILES_AT_ONCE, Transfer

# A file on the Hub, or one in a zip there. A row may not send us to any other host.
_ON_THE_HUB = re.compile(r"(zip://[^:]*::)?hf://(?!.*::)")


class NamedFiles:
    """Notes the media files of the repository that rows name, from its root or from their own file's folder."""

    def __init__(self, root: str, files: list[str], builder: Any, split: str) -> None:
        self._root = root
        self._media = {name for name in files if posixpath.splitext(name)[1].lower() in MEDIA_SUFFIXES}
        addresses = (builder.config.data_files or {}).get(split, ())
        tables = (re.sub(r"^hf://datasets/[^/]+/[^/]+/", "", str(address)) for address in addresses)
        self._folders = dict.fromkeys([*map(posixpath.dirname, tables), ""])
        # Each name as the rows write it, with its path in the repository.
        self._named: dict[str, str] = {}

    @property
    def has_media(self) -> bool:
        return bool(self._media)

    def noted(self, rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for row in rows:
            if self.has_media:
                self._note(row)
            yield row

    def _note(self, cell: Any) -> None:
        """Looks for names at any depth of a row."""
        if isinstance(cell, str):
            self._note_name(cell.strip())
            return
        is_embedded = isinstance(cell, dict) and cell.get("bytes")
        if not is_embedded:
            for inner in _inner_cells(cell):
                self._note(inner)

    def _note_name(self, text: str) -> None:
        if posixpath.splitext(text)[1].lower() not in MEDIA_SUFFIXES:
            return
        name = posixpath.normpath(text.replace("\\", "/"))
        if name.startswith(("/", "..")):
            return
        for folder in self._folders:
            path = posixpath.join(folder, name)
            if path in self._media:
                self._named[name] = path
                return

    def download(self, folder: Path, title: str, transfer: Transfer) -> None:
        addresses = {name: f"{self._root}/{path}" for name, path in self._named.items()}
        transfer.fetch(addresses.values(), title)
        for name, address in addresses.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(transfer.path_of(address), folder / name)


def with_bytes(rows: Iterable[dict[str, Any]], transfer: Transfer) -> Iterator[dict[str, Any]]:
    """Fetch the media that `datasets` gives as an address on the Hub, a few files at once."""

    def fetch(cell: dict[str, Any]) -> None:
        member, joint, address = cell["path"].rpartition("::")
        with xopen(member + joint + transfer.nearest(address), "rb", download_config=datasets.DownloadConfig()) as file:
            cell["bytes"] = file.read()
        cell["path"] = cell["path"].partition("::")[0]

    remaining = iter(rows)
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        while batch := list(itertools.islice(remaining, FILES_AT_ONCE)):
            list(pool.map(fetch, _addresses(batch)))
            yield from batch


def _addresses(cell: Any) -> Iterator[dict[str, Any]]:
    if isinstance(cell, dict) and "bytes" in cell and not cell["bytes"] and _ON_THE_HUB.match(str(cell.get("path"))):
        yield cell
    else:
        for inner in _inner_cells(cell):
            yield from _addresses(inner)


def _inner_cells(cell: Any) -> Iterable[Any]:
    if isinstance(cell, dict):
        return cell.values()
    return cell if isinstance(cell, list) else ()
