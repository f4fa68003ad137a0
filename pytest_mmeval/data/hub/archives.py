"""The archives in which a dataset on the Hub keeps its media: tar or zip, one or many."""

import fnmatch
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from pytest_mmeval.data import packed
from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.data.progress import with_progress
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hub import Hub


def archives_among(files: Sequence[str], hub: Hub) -> list[str]:
    """The files of the repository that `archive` names, which may be a pattern."""
    if hub.archive is None:
        return []
    if "*" not in hub.archive:
        return [hub.archive]
    if found := sorted(name for name in files if fnmatch.fnmatchcase(name, hub.archive)):
        return found
    raise SetupError(f"{hub} has no file like {hub.archive!r}, in which its media should be")


def unpack(archive: Path, folder: Path, title: str, show: ShowProgress) -> None:
    if archive.suffix.lower() != ".zip":
        packed.unpack(archive, folder, title, show)
        return
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [member for member in opened.infolist() if not member.is_dir()]
            # `zipfile` gives no more of a member than its stated size.
            packed.check_size(archive, sum(member.file_size for member in members))
            for member in with_progress(members, len(members), title, "file", show):
                _check_place(member.filename, folder, title)
                opened.extract(member, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        # It may have been damaged on its way, so the next run gets it anew.
        archive.unlink()
        raise SetupError(f"{title} is damaged, or packed in a way that we cannot read: {error}") from None


def _check_place(name: str, folder: Path, title: str) -> None:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts:
        raise SetupError(f"{title} names a file outside its own folder: {name!r}")
    # macOS adds files of its own to each archive.
    is_litter = path.parts[0] == "__MACOSX" or path.name == ".DS_Store"
    if (folder / path).exists() and not is_litter:
        raise SetupError(f"{title} holds {name!r}, which has been unpacked already")
