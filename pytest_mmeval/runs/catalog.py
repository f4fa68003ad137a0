"""Finds runs by folder, label or `last`."""

import contextlib
import os
import secrets
import time
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import listing

from .header import Header
from .run import RUN_FILE, Run
from .stored import read_header

_HOME = ".mmeval"


class Catalog:
    """A project's runs: those in `.mmeval/runs`, and those that `--out` put elsewhere."""

    def __init__(self, project: Path, *, without: Path | None = None) -> None:
        self._without = without
        self._home = project / _HOME
        self._elsewhere = self._home / "elsewhere.txt"

    @classmethod
    def around(cls, folder: Path) -> "Catalog":
        """The catalog of the nearest project at or above a folder."""
        return cls(next((each for each in (folder, *folder.parents) if (each / _HOME).is_dir()), folder))

    def new_folder(self) -> Path:
        return self._home / "runs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"

    def remember(self, folder: Path) -> None:
        # A read-only project can still run with --out.
        with contextlib.suppress(OSError):
            self._home.mkdir(exist_ok=True)
            (self._home / ".gitignore").write_text("*\n")
            if folder not in self._folders():
                with self._elsewhere.open("a", encoding="utf-8") as paths:
                    paths.write(f"{folder}\n")

    def runs(self) -> list[tuple[Path, Header]]:
        """Each run's folder and header, the latest first."""
        found = []
        for folder in set(self._folders()) - {self._without}:
            with contextlib.suppress(SetupError):
                found.append((folder, read_header(folder / RUN_FILE)))
        return sorted(found, key=lambda run: str(run[1].get("started")), reverse=True)

    def folders(self) -> list[Path]:
        """Those that hold a run, readable or not. Unlike `runs`, this reads none of them."""
        return [folder for folder in self._folders() if (folder / RUN_FILE).is_file() and folder != self._without]

    def damaged(self) -> list[Path]:
        """The folders whose `run.json` cannot be read."""
        readable = {folder for folder, _ in self.runs()}
        return [folder for folder in self._folders() if (folder / RUN_FILE).is_file() and folder not in readable]

    def find(self, name: str, relative_to: Path) -> Path:
        path = Path(os.path.normpath(relative_to / Path(name).expanduser()))
        if path.name == RUN_FILE:
            path = path.parent
        if path == self._without:
            raise SetupError(f"{name} is this very run, which cannot be compared with itself")
        if (path / RUN_FILE).is_file():
            return path
        runs = self.runs()
        for folder, header in runs:
            if name in ("last", header.get("name"), folder.name):
                return folder
        labels = dict.fromkeys(header["name"] for _, header in runs if header.get("name"))
        hint = f"the labels so far are: {listing(labels)}" if runs else f"{self._home} has no runs yet"
        raise SetupError(f"there is no run {name!r}: {path} holds none, and {hint}.")

    def _folders(self) -> list[Path]:
        listed = self._elsewhere.read_text("utf-8").splitlines() if self._elsewhere.is_file() else []
        return list(dict.fromkeys([*self._home.glob("runs/*"), *map(Path, filter(None, listed))]))


def find_run(run: str | os.PathLike[str]) -> Path:
    """The folder of a run that is named on the command line or in a program."""
    return Catalog.around(Path.cwd()).find(os.fspath(run), Path.cwd())


def load_run(run: str | os.PathLike[str] = "last") -> Run:
    """Read a run by its folder, its label, or `last`. For pandas: `pandas.DataFrame(load_run().rows())`."""
    return Run.read(find_run(run))
