"""Brings files from the Hub to a folder that outlasts a failed run, so that the next run goes on from there."""

import posixpath
import shutil
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import datasets
import huggingface_hub
from datasets.utils.file_utils import xgetsize
from huggingface_hub.utils import build_hf_headers, get_session, httpx
from tqdm import tqdm

from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.hashing import digest
from pytest_mmeval.text import count

from .connection import PAUSES, Connection, HubFault

FILES_AT_ONCE = 8
_TIMEOUT_SECONDS = 60
_SECONDS_BETWEEN_BARS = 0.2


class Transfer:
    """Knows each file by its address, as in `hf://datasets/OWNER/NAME@COMMIT/data/test.parquet`."""

    def __init__(self, folder: Path, connection: Connection, show: ShowProgress) -> None:
        self._folder, self._connection, self._show = folder, connection, show
        self._whole: set[str] = set()

    def path_of(self, address: str) -> Path:
        """The file keeps its name, by which `datasets` tells its format."""
        return self._folder / digest(address) / Path(posixpath.basename(address)).name

    def nearest(self, address: str) -> str:
        """Where to read a file: here if this run has fetched it, and otherwise at its address."""
        return str(self.path_of(address)) if address in self._whole else address

    def fetch(self, addresses: Iterable[str], title: str, remark: str = "") -> None:
        """Says how much is to come, and then downloads what is not here yet."""
        sizes = {address: xgetsize(address, datasets.DownloadConfig()) for address in addresses}
        if not sizes:
            return
        total, earlier = sum(sizes.values()), sum(_size(self.path_of(address)) for address in sizes)
        resumed = f", of which an earlier run got {as_size(earlier)}" if earlier else ""
        self._show(f"{title}: downloading {as_size(total)} in {count(len(sizes), 'file')}{resumed}. {remark}", True)
        bar = _Bar(title, total, earlier, self._show)
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
            try:
                list(pool.map(lambda address: self._fetch_one(address, sizes[address], bar), sizes))
            except BaseException:
                self._connection.stop()
                raise
        self._whole.update(sizes)
        bar.show(is_last=True)

    def bytes_kept(self) -> int:
        return sum(map(_size, self._folder.glob("*/*")))

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _fetch_one(self, address: str, size: int, bar: "_Bar") -> None:
        """A file is whole once it has the size that the Hub lists. Only tries that get no further are counted."""
        path = self.path_of(address)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        pauses, furthest = iter(PAUSES), _size(path)
        while _size(path) != size:
            problem = "the Hub sent no more"
            try:
                self._append_rest(address, path, bar)
            except httpx.TransportError as error:
                problem = f"the connection broke off ({type(error).__name__})"
            if _size(path) > size:
                path.unlink()
                raise HubFault(f"more came of {path.name} than the {size:,} bytes that the Hub lists.")
            if _size(path) > furthest:
                pauses, furthest = iter(PAUSES), _size(path)
            elif pause := next(pauses, None):
                self._connection.pause(pause)
            else:
                raise HubFault(f"{problem} after {furthest:,} of the {size:,} bytes of {path.name}. Try again later.")

    def _append_rest(self, address: str, path: Path, bar: "_Bar") -> None:
        headers = {**build_hf_headers(), "Accept-Encoding": "identity"}
        if start := _size(path):
            headers["Range"] = f"bytes={start}-"
        with get_session().stream("GET", _url_of(address), headers=headers, timeout=_TIMEOUT_SECONDS) as response:
            if not response.is_success:
                raise HubFault(f"the Hub answered {response.status_code} {response.reason_phrase} for {path.name}.")
            # A server that knows no ranges sends the whole file.
            is_rest = response.status_code == 206
            if not is_rest:
                bar.add(-start)
            with path.open("ab" if is_rest else "wb") as file:
                for piece in response.iter_bytes():
                    file.write(piece)
                    bar.add(len(piece))
                    self._connection.pause()


class _Bar:
    """Counts the bytes of several threads."""

    def __init__(self, title: str, total: int, earlier: int, show: ShowProgress) -> None:
        self._title, self._total, self._earlier, self._show = title, total, earlier, show
        self._done = earlier
        self._start = self._shown_at = time.monotonic()
        self._lock = threading.Lock()

    def add(self, size: int) -> None:
        with self._lock:
            self._done += size
            if time.monotonic() - self._shown_at > _SECONDS_BETWEEN_BARS:
                self.show(is_last=False)

    def show(self, *, is_last: bool) -> None:
        self._shown_at = time.monotonic()
        seconds = self._shown_at - self._start
        line = tqdm.format_meter(
            self._done, self._total, seconds, 100, self._title, unit="B", unit_scale=True, initial=self._earlier
        )
        self._show(line, is_last)


def is_on_the_hub(address: str) -> bool:
    """Whether it is a plain file of a dataset there, as opposed to one within an archive or on another host."""
    return address.startswith("hf://datasets/") and "::" not in address


def as_size(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return count(size, "byte")


def _url_of(address: str) -> str:
    file = huggingface_hub.HfFileSystem().resolve_path(address)
    assert isinstance(file, huggingface_hub.hf_file_system.HfFileSystemResolvedRepositoryPath)
    return str(huggingface_hub.hf_hub_url(file.repo_id, file.path_in_repo, repo_type="dataset", revision=file.revision))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
