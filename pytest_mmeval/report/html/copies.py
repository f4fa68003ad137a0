"""Keeps the media that a page shows in its run's folder, so that a later page does not depend on the dataset."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from pytest_mmeval.models.calls.sent_media import MEDIA_FOLDER
from pytest_mmeval.runs.formats import copies_by_digest
from pytest_mmeval.runs.run import Run


class KeptCopies:
    """The files in the `media` folders of a page's runs. Each is named for a key, which is usually its digest."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._run_folders = [run.folder for run in runs]
        # A merged run has no copies of what its shards' own pages showed.
        self._run_folders += [Path(shard) for run in runs for shard in run.header.get("merged_from", ())]

    def find(self, key: str, digest: str | None) -> list[Path]:
        """The files that may be the one. A few are known only by the start of their digest."""
        return self._by_key.get(key, []) + self._by_key.get((digest or "")[:16], [])

    def keep(self, source: Path, name: str, run_folder: Path) -> None:
        """A run folder that cannot be written to keeps nothing, and its page is written all the same."""
        copy = run_folder / MEDIA_FOLDER / name
        partial = copy.with_name(f".{name}.{os.getpid()}.partial")
        with contextlib.suppress(OSError):
            if copy.exists() and copy.samefile(source):
                return
            copy.parent.mkdir(exist_ok=True)
            try:
                # A link would follow later edits of the original.
                shutil.copyfile(source, partial)
                partial.replace(copy)
            finally:
                partial.unlink(missing_ok=True)

    @cached_property
    def _by_key(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for folder in self._run_folders:
            for path in (folder / MEDIA_FOLDER).glob("*"):
                found.setdefault(path.stem, []).append(path)
            for start, path in copies_by_digest(folder):
                found.setdefault(start, []).append(path)
        return found


class MovedFiles:
    """Looks for a dataset's files in a project that has moved since its run."""

    def __init__(self) -> None:
        self._folders: dict[tuple[Path, Path | None], list[Path]] = {}

    def candidates(self, path: Path, run_folder: Path | None) -> Iterator[Path]:
        key = path.parent, run_folder
        if key not in self._folders:
            self._folders[key] = list(_folders_like(path.parent, run_folder))
        return (folder / path.name for folder in self._folders[key])


def _folders_like(former: Path, run_folder: Path | None) -> Iterator[Path]:
    """Tries ever shorter ends of the former path, under the run folder, the current folder and all their parents."""
    starts = [start.absolute() for start in (run_folder, Path.cwd()) if start]
    roots = dict.fromkeys(root for start in starts for root in (start, *start.parents))
    names = former.parts[1:]
    for dropped in range(len(names) + 1):
        for root in roots:
            folder = root.joinpath(*names[dropped:])
            if folder != former and os.path.isdir(folder):
                yield folder
