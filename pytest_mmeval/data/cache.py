"""The local copy of a dataset: `rows.jsonl` beside its media. A folder exists only once it is whole."""

import shutil
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval.cache_root import root as root
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest
from pytest_mmeval.jsonio import dumps, read_lines
from pytest_mmeval.media.cache import name_by_content

from .rows import Row, make_row

_STORED = "$media"
_FOOTER_BYTES = 1 << 16

# Gets each line of a progress bar, and whether that line is the last.
ShowProgress = Callable[[str, bool], None]


class Stored(NamedTuple):
    """A cell's bytes, now a file in the cache, with the name that they came under."""

    path: Path
    name: str | None


def ensure(name: Path, fill: Callable[[Path], object]) -> Path:
    """The cache's folder of this name. If it is missing, one process fills it while the others wait."""
    folder = root() / name
    if folder.is_dir():
        return folder
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not folder.is_dir():
            partial = folder.with_name(f"{folder.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                fill(partial)
                partial.rename(folder)
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    return folder


def file_version(path: Path) -> str:
    """Changes whenever the file does, at no more cost than reading its end."""
    status = path.stat()
    with path.open("rb") as file:
        file.seek(max(0, status.st_size - _FOOTER_BYTES))
        footer = digest(file.read())
    return digest([str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, footer])


def store_rows(rows: Iterable[Mapping[str, Any]], folder: Path) -> int:
    (folder / "media").mkdir(exist_ok=True)
    count = 0
    with (folder / "rows.jsonl").open("wb") as lines:
        for cells in rows:
            lines.write(dumps({column: _store(cell, folder) for column, cell in cells.items()}) + b"\n")
            count += 1
    (folder / "count").write_text(str(count))
    return count


def _store(cell: Any, folder: Path) -> Any:
    if isinstance(cell, list):
        return [_store(each, folder) for each in cell]
    if isinstance(cell, bytes):
        return _store_file(cell, None, folder)
    if not isinstance(cell, dict):
        return cell
    if isinstance(cell.get("bytes"), bytes):
        return _store_file(cell["bytes"], cell.get("path"), folder)
    return {key: _store(each, folder) for key, each in cell.items()}


def _store_file(content: bytes, name: str | None, folder: Path) -> dict[str, str | None]:
    stored = name_by_content(content)
    (folder / "media" / stored).write_bytes(content)
    return {_STORED: stored, "name": name}


def load_rows(folder: Path, origin: str) -> list[Row]:
    rows = []
    for number, cells in enumerate(read_lines(folder / "rows.jsonl"), 1):
        loaded = {column: _load(cell, folder) for column, cell in cells.items()}
        rows.append(make_row(loaded, f"{origin}, row {number}"))
    if not (folder / "count").is_file() or (folder / "count").read_text() != str(len(rows)):
        raise SetupError(f"the cached copy of {origin} is damaged. Delete {folder} and run again.")
    return rows


def _load(cell: Any, folder: Path) -> Any:
    if isinstance(cell, list):
        return [_load(each, folder) for each in cell]
    if isinstance(cell, dict) and _STORED in cell:
        return Stored(folder / "media" / Path(str(cell[_STORED])).name, cell.get("name"))
    return {key: _load(each, folder) for key, each in cell.items()} if isinstance(cell, dict) else cell


def replace_stored(cell: Any, by: Callable[[Stored], Any]) -> Any:
    """The cell, with each stored file in it replaced."""
    if not _holds_stored(cell):
        return cell
    if isinstance(cell, dict):
        return {key: replace_stored(each, by) for key, each in cell.items()}
    return by(cell) if isinstance(cell, Stored) else [replace_stored(each, by) for each in cell]


def _holds_stored(cell: Any) -> bool:
    if isinstance(cell, dict):
        return any(map(_holds_stored, cell.values()))
    if isinstance(cell, list):
        return any(map(_holds_stored, cell))
    return isinstance(cell, Stored)
