"""Datasets on the Hugging Face Hub. A warm cache answers without the network or `datasets`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from ..hashing import digest
from ..text import file_name
from . import cache

# Shows a line of progress; the flag says that it is the last.
ShowProgress = Callable[[str, bool], None]


@dataclass(frozen=True)
class Hub:
    """A dataset on the Hub.

    `split` is its name there, if that differs from ours. `files` picks the data files, and `archive` names
    a tar file in the repository that holds the media to which the rows point.
    """

    repo: str
    _: KW_ONLY
    split: str | None = None
    revision: str | None = None
    config: str | None = None
    files: str | None = None
    archive: str | None = None

    def __str__(self) -> str:
        return f"hf:{self.repo}" + (f"@{self.revision}" if self.revision else "")


def fetch(hub: Hub, names: Sequence[str], if_alone: str | None, show: ShowProgress) -> Path:
    """The cached folder of the first split in `names` that the dataset has.

    Failing that, a dataset's only split serves if it is `if_alone`, or if that is `*`.
    """

    def fill(folder: Path) -> None:
        from .download import download

        download(hub, names, if_alone, folder, show)

    identity = digest([os.environ.get("HF_ENDPOINT"), hub, names, if_alone])[:12]
    return cache.ensure(Path("hub", file_name(hub.repo.lower().replace("/", "--")), f"{names[0]}-{identity}"), fill)
