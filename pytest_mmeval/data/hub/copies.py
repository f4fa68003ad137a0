"""Which cached copy of a Hub dataset serves. A warm cache needs no `datasets`, and one request at most."""

import contextlib
import dataclasses
import glob
import os
import time
import uuid
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval.data import cache
from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest, file_name
from pytest_mmeval.hub import Hub
from pytest_mmeval.jsonio import dumps, loads, write_whole

from . import soundness
from .choice import SplitChoice
from .refusals import lasting_refusal

_TIMEOUT_SECONDS = 10
# For this long, the answer that one worker got serves the other workers of its run. There is a limit because a user
# can set xdist's id for a run, so a later run may have the same one.
_SHARED_SECONDS = 300


class Head(NamedTuple):
    """The commit that the Hub last named, if it ever did, and why it could not be asked in this run."""

    commit: str | None
    problem: str | None = None
    is_offline: bool = False

    @property
    def is_current(self) -> bool:
        return not (self.problem or self.is_offline)


class CommitCheck:
    """Asks the Hub which commit a branch or a tag is at, so that a stale copy is not taken for the present one.

    A run asks once for each repository and revision, and leaves the answer in the cache for its other workers.
    """

    def __init__(self, *, offline: bool = False) -> None:
        self.is_offline = offline or os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")
        xdist_run = os.environ.get("PYTEST_XDIST_TESTRUNUID")
        self._run = f"{xdist_run}-{os.getppid()}" if xdist_run else uuid.uuid4().hex
        self._heads: dict[Path, Head] = {}

    def head(self, hub: Hub) -> Head:
        path = _path_for(hub)
        if self.is_offline:
            return Head(_read(path).get("commit"), is_offline=True)
        if path not in self._heads:
            from filelock import FileLock

            with contextlib.ExitStack() as held:
                # A cache may be read-only.
                with contextlib.suppress(OSError):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    held.enter_context(FileLock(path.with_suffix(".lock")))
                last = _read(path)
                if last.get("run") == self._run and time.time() - last.get("time", 0) < _SHARED_SECONDS:
                    self._heads[path] = Head(last.get("commit"), last.get("problem"))
                else:
                    self.remember(hub, _ask(hub, last.get("commit")))
        return self._heads[path]

    def remember(self, hub: Hub, head: Head) -> None:
        path = _path_for(hub)
        self._heads[path] = head
        with contextlib.suppress(OSError):
            write_whole(
                path, dumps({"commit": head.commit, "problem": head.problem, "run": self._run, "time": time.time()})
            )


def _path_for(hub: Hub) -> Path:
    identity = digest([os.environ.get("HF_ENDPOINT"), hub.repo.lower(), hub.revision])
    return cache.root() / "commits" / f"{identity}.json"


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _ask(hub: Hub, last_known: str | None) -> Head:
    from huggingface_hub import HfApi, errors

    try:
        info = HfApi().dataset_info(hub.repo, revision=hub.revision, timeout=_TIMEOUT_SECONDS, expand=["sha"])
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.DisabledRepoError) as error:
        # Unlike an outage this lasts, so with only a note the copy would go unchecked for good.
        raise SetupError(
            f"the Hub no longer shows {hub}, so the cached copy cannot be checked: {lasting_refusal(error.response)}\n"
            "To use the copy as it is, set HF_HUB_OFFLINE=1."
        ) from None
    except errors.HfHubHTTPError as error:
        return Head(last_known, f"answered {error.response.status_code}")
    except Exception as error:  # whatever its HTTP library raises
        return Head(last_known, f"could not be reached ({type(error).__name__})")
    return Head(info.sha) if info.sha else Head(last_known, "named no commit")


def fetch(hub: Hub, splits: SplitChoice, show: ShowProgress, check: CommitCheck) -> tuple[Path, list[str]]:
    """The cached folder of the split as the Hub has it now, and any notes on that."""

    def fill(folder: Path, wanted: Hub = hub) -> None:
        from .download import download

        download(wanted, splits, folder, show)
        soundness.mark_as_sound(folder)
        check.remember(hub, Head(commit_of(folder)))

    identity = digest([os.environ.get("HF_ENDPOINT"), hub, splits.names, splits.if_alone])[:12]
    name = Path("hub", file_name(hub.repo.lower().replace("/", "--")), f"{splits.names[0]}-{identity}")
    folder, notes = _sound_copy(name, fill), []
    if not soundness.is_known_sound(folder):
        notes = _check_old_copy(hub, folder, is_offline=check.is_offline)
        folder = _sound_copy(name, fill)
    if _is_pinned(hub, commit_of(folder)):
        return folder, notes
    head = check.head(hub)
    if not head.is_current:
        latest, more_notes = _unchecked_copy(hub, head, folder, name)
        return latest, notes + more_notes if latest == folder else more_notes
    if not head.commit or head.commit == commit_of(folder):
        return folder, notes
    # The new copy goes beside the old, which a running process or a stored report may still point into.
    newer = name.with_name(f"{name.name}-at-{file_name(head.commit[:12])}")
    return _sound_copy(newer, lambda partial: fill(partial, dataclasses.replace(hub, revision=head.commit))), []


def _unchecked_copy(hub: Hub, head: Head, first: Path, name: Path) -> tuple[Path, list[str]]:
    """Where the Hub cannot be asked: the copy of the commit that it last named, or else the latest."""
    later = [each for each in first.parent.glob(f"{glob.escape(name.name)}-at-*") if soundness.may_be_sound(each)]
    folder = max([first, *later], key=lambda copy: (commit_of(copy) == head.commit, _downloaded(copy)))
    dated = f"{hub} is the copy that was downloaded on {date.fromtimestamp(_downloaded(folder))}"
    if head.commit and head.commit != commit_of(folder):
        return folder, [f"{dated}. The Hub has had another version since, which cannot be fetched in this run."]
    if head.problem:
        return folder, [f"The Hub {head.problem}, so {dated}. It may have changed since."]
    return folder, []


def _check_old_copy(hub: Hub, copy: Path, *, is_offline: bool) -> list[str]:
    """Marks it as sound or not, if the Hub can tell. Gives notes for a user who has chosen not to ask the Hub."""
    doubt = f"{hub} was cached by an earlier release, which read a cell such as 007 in a CSV as 7"
    if is_offline:
        return [f"{doubt}. The next run that reaches the Hub will check that."]
    if files := _files_of(hub, commit_of(copy)):
        soundness.mark_by_its_files(hub, copy, files)
    elif soundness.has_numbers(copy):
        raise SetupError(
            f"{doubt}, and the Hub does not say whether it has a CSV.\nTo use the copy as it is, set HF_HUB_OFFLINE=1."
        )
    return []


def _files_of(hub: Hub, commit: str | None) -> list[str]:
    """Empty if the Hub does not say."""
    from huggingface_hub import HfApi

    try:
        info = HfApi().dataset_info(hub.repo, revision=commit or hub.revision, timeout=_TIMEOUT_SECONDS)
    except Exception:  # whatever its HTTP library raises
        return []
    return [file.rfilename for file in info.siblings or ()]


def _downloaded(folder: Path) -> float:
    return (folder / "commit").stat().st_mtime


def commit_of(folder: Path) -> str | None:
    return (folder / "commit").read_text() or None


def _is_pinned(hub: Hub, commit: str | None) -> bool:
    """Only a commit's own name is a pin. A tag can be moved."""
    return bool(commit and hub.revision and len(hub.revision) >= 7 and commit.startswith(hub.revision.lower()))


def _sound_copy(name: Path, fill: Callable[[Path], None]) -> Path:
    """A new copy goes beside one that is not sound, since a stored report may still point into that."""
    folder = cache.ensure(name, fill)
    if soundness.may_be_sound(folder):
        return folder
    return _sound_copy(name.with_name(f"{name.name}-{soundness.MARK}"), fill)
