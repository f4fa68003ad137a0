"""Datasets on the Hugging Face Hub. A warm cache answers without the network or `datasets`."""

import os
from collections.abc import Sequence
from pathlib import Path

from pytest_mmeval.hashing import digest, file_name
from pytest_mmeval.hub import Hub

from . import cache
from .cache import ShowProgress


def fetch(hub: Hub, names: Sequence[str], if_alone: str | None, show: ShowProgress) -> Path:
    """The cached folder of the first split in `names` that the dataset has.

    Failing that, a dataset's only split serves if it is `if_alone`, or if that is `*`.
    """

    def fill(folder: Path) -> None:
        from .download import download

        download(hub, names, if_alone, folder, show)

    identity = digest([os.environ.get("HF_ENDPOINT"), hub, names, if_alone])[:12]
    return cache.ensure(Path("hub", file_name(hub.repo.lower().replace("/", "--")), f"{names[0]}-{identity}"), fill)
