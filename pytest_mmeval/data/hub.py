"""Datasets on the Hugging Face Hub. A warm cache answers without the network or `datasets`."""

import os
import re
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest, file_name
from pytest_mmeval.hub import Hub

from . import cache
from .cache import ShowProgress
from .media.formats import MEDIA_SUFFIXES
from .split_choice import SplitChoice

# The first release left no such file, and could lose media in a list, the names of labels in one, and files that
# rows name. These are the signs in its rows.
_WHOLE = "whole"
_LOST_IN_LIST = re.compile(rb'"<\d+ bytes>"|":\[-?\d+[,\]]')
_NAMES_FILE = re.compile(rb'(%b)"' % "|".join(map(re.escape, MEDIA_SUFFIXES)).encode())


def fetch(hub: Hub, splits: SplitChoice, show: ShowProgress) -> Path:
    """The cached folder of the split."""

    def fill(folder: Path) -> None:
        from .download import download

        download(hub, splits, folder, show)
        (folder / _WHOLE).touch()

    identity = digest([os.environ.get("HF_ENDPOINT"), hub, splits.names, splits.if_alone])[:12]
    name = Path("hub", file_name(hub.repo.lower().replace("/", "--")), f"{splits.names[0]}-{identity}")
    folder = cache.ensure(name, fill)
    if not _may_lack_something(folder):
        return folder
    try:
        return cache.ensure(name.with_name(f"{name.name}-{_WHOLE}"), fill)
    except SetupError:
        show(f"{hub} cannot be downloaded again, so an older copy is used. It may lack some media or labels.", True)
        return folder


def _may_lack_something(folder: Path) -> bool:
    if (folder / _WHOLE).exists() or not (folder / "rows.jsonl").is_file():
        return False
    rows = (folder / "rows.jsonl").read_bytes()
    has_media = b'"$media"' in rows or (folder / "files").is_dir()
    return bool(_LOST_IN_LIST.search(rows) or (not has_media and _NAMES_FILE.search(rows)))
