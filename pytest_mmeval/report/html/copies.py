"""Finds a run's media when it is no longer where the run read it: in a moved project, or in an earlier report."""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pybase64

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest
from pytest_mmeval.jsonio import write_whole
from pytest_mmeval.media.formats import SUFFIXES, recognise
from pytest_mmeval.models.calls.sent_media import MEDIA_FOLDER
from pytest_mmeval.runs.run import RUN_FILE
from pytest_mmeval.runs.stored import read_header

# A copy is named for the original's content, and then for where that was.
COPY = re.compile(r"([0-9a-f]{16})-([0-9a-f]{8})\.\w+")
_IN_PAGE = re.compile(rb'<script type="application/json" id="(media|copies)">(.*?)</script>', re.S)


def media_folder(page: Path) -> Path:
    return page.with_name(f"{page.stem}_media")


class Copies:
    """Those of one run, for a page that is about to be written.

    In a downloaded artifact an earlier report holds the only copies. So whatever is found in a page, or in the folder
    that the new page will replace, is first saved in the run's own `media` folder.
    """

    def __init__(self, run_folder: Path | None, page: Path) -> None:
        self._run_folder, self._page = run_folder, page
        self._runs = _with_shards(run_folder) if run_folder else []
        self._homes = list(dict.fromkeys(each for run in self._runs for each in (run, run.parent)))
        self._moves: dict[Path, list[Path]] = {}

    def moved(self, path: Path) -> Iterator[Path]:
        """Files of that name, under the end of that path, in the folders around the run and around us."""
        if path.parent not in self._moves:
            starts = [start.absolute() for start in (self._run_folder, Path.cwd()) if start]
            roots = dict.fromkeys(folder for start in starts for folder in (start, *start.parents))
            parts = path.parent.parts[1:]
            folders = (root.joinpath(*parts[cut:]) for cut in range(len(parts) + 1) for root in roots)
            self._moves[path.parent] = [folder for folder in folders if folder != path.parent and _is_folder(folder)]
        return (folder / path.name for folder in self._moves[path.parent])

    def find(self, key: str) -> Path | None:
        """By either part of a copy's name."""
        if (path := self._files.get(key)) and path.parent != media_folder(self._page):
            return path
        if path:
            return self._saved(path.name, path)
        name, address = self._embedded.get(key, ("", ""))
        return self._saved(name, _content(address)) if name else None

    @cached_property
    def _files(self) -> dict[str, Path]:
        folders = [media_folder(self._page), *(each for home in self._homes for each in home.glob("*_media"))]
        folders += [run / MEDIA_FOLDER for run in reversed(self._runs)]
        found = ((path, COPY.fullmatch(path.name)) for folder in folders for path in folder.glob("*"))
        return {key: path for path, name in found if name for key in name.groups()}

    @cached_property
    def _embedded(self) -> dict[str, tuple[str, str]]:
        """Each copy's name and address."""
        found: dict[str, tuple[str, str]] = {}
        for page in {self._page, *(each for home in self._homes for each in home.glob("*.htm*"))}:
            with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
                lists = {name: json.loads(content) for name, content in _IN_PAGE.findall(page.read_bytes())}
                for at, address in enumerate(lists.get(b"media", ())):
                    if address.startswith("data:"):
                        name = lists[b"copies"][at] if b"copies" in lists else _name_by_content(address)
                        found |= dict.fromkeys(COPY.fullmatch(name).groups(), (name, address))  # type: ignore[union-attr]
        return found

    def _saved(self, name: str, content: Path | bytes) -> Path:
        if self._run_folder:
            with contextlib.suppress(OSError):
                return _save(self._run_folder / MEDIA_FOLDER / name, content)
        return content if isinstance(content, Path) else _save(Path(self._scratch.name, name), content)

    @cached_property
    def _scratch(self) -> "tempfile.TemporaryDirectory[str]":
        """For a run folder that cannot be written to."""
        return tempfile.TemporaryDirectory()


def _with_shards(run_folder: Path) -> list[Path]:
    with contextlib.suppress(SetupError):
        return [run_folder, *map(Path, read_header(run_folder / RUN_FILE).get("merged_from", ()))]
    return [run_folder]


def _is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        return False


def _save(path: Path, content: Path | bytes) -> Path:
    path.parent.mkdir(exist_ok=True)
    if isinstance(content, bytes):
        write_whole(path, content)
    elif not path.exists():
        shutil.copyfile(content, path)
    return path


def _content(address: str) -> bytes:
    return pybase64.b64decode(address.partition(",")[2])


def _name_by_content(address: str) -> str:
    """The first release's pages did not name their copies."""
    content = _content(address)
    return f"{digest(content)[:16]}-00000000{SUFFIXES.get(recognise(content[:64]) or '', '.bin')}"
