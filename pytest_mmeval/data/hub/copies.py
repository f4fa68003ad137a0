"""Datasets on the Hugging Face Hub. A warm cache answers without `datasets`, after one request at most."""

import dataclasses
import glob
import os
from collections.abc import Callable
from datetime import date
from pathlib import Path

from pytest_mmeval.data import cache
from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.hashing import digest, file_name
from pytest_mmeval.hub import Hub

from .commits import CommitCheck, Head
from .split_choice import SplitChoice

# A copy without this file may lack media or labels, and is never read.
_WHOLE = "whole"


def fetch(hub: Hub, splits: SplitChoice, show: ShowProgress, check: CommitCheck) -> tuple[Path, list[str]]:
    """The cached folder of the split as the Hub has it now, and any notes on that."""

    def fill(folder: Path, wanted: Hub = hub) -> None:
        from .download import download

        download(wanted, splits, folder, show)
        (folder / _WHOLE).touch()
        check.remember(hub, Head(commit_of(folder)))

    identity = digest([os.environ.get("HF_ENDPOINT"), hub, splits.names, splits.if_alone])[:12]
    name = Path("hub", file_name(hub.repo.lower().replace("/", "--")), f"{splits.names[0]}-{identity}")
    folder = _first_copy(name, fill)
    if _is_pinned(hub, commit_of(folder)):
        return folder, []
    head = check.head(hub)
    if head.commit and head.commit != commit_of(folder) and head.is_current:
        # Beside the older copy, which a running process or a stored report may still point into.
        newer = name.with_name(f"{name.name}-at-{file_name(head.commit[:12])}")
        return cache.ensure(newer, lambda partial: fill(partial, dataclasses.replace(hub, revision=head.commit))), []
    if head.is_current:
        return folder, []
    later = [each for each in folder.parent.glob(f"{glob.escape(name.name)}-at-*") if _is_whole_copy(each)]
    folder = max([folder, *later], key=lambda copy: (commit_of(copy) == head.commit, _downloaded(copy)))
    copy = f"{hub} is the copy that was downloaded on {date.fromtimestamp(_downloaded(folder))}"
    if head.commit and head.commit != commit_of(folder):
        return folder, [f"{copy}. The Hub has had another version since, which cannot be fetched in this run."]
    return folder, [f"The Hub {head.problem}, so {copy}. It may have changed since."] if head.problem else []


def _is_whole_copy(path: Path) -> bool:
    return path.is_dir() and path.suffix != ".partial"


def _downloaded(folder: Path) -> float:
    return (folder / "commit").stat().st_mtime


def commit_of(folder: Path) -> str | None:
    return (folder / "commit").read_text() or None


def _is_pinned(hub: Hub, commit: str | None) -> bool:
    """Only a commit's own name is a pin. A tag can be moved."""
    return bool(commit and hub.revision and len(hub.revision) >= 7 and commit.startswith(hub.revision.lower()))


def _first_copy(name: Path, fill: Callable[[Path], None]) -> Path:
    folder = cache.ensure(name, fill)
    return folder if (folder / _WHOLE).exists() else cache.ensure(name.with_name(f"{name.name}-{_WHOLE}"), fill)
