"""Which commit a branch or a tag on the Hub is at, so that a cached copy is not taken for the present one."""

import contextlib
import os
import time
import uuid
from pathlib import Path
from typing import Any, NamedTuple

from pytest_mmeval.data import cache
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest
from pytest_mmeval.hub import Hub
from pytest_mmeval.jsonio import dumps, loads, write_whole

_TIMEOUT_SECONDS = 10
# For which one worker's answer serves the others. xdist's name for a run can be given by hand, and so may recur.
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
    """One run's. It asks once for each repository and revision, and leaves the answer in the cache for its workers."""

    def __init__(self, *, offline: bool = False) -> None:
        self._offline = offline or os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE")
        of_workers = os.environ.get("PYTEST_XDIST_TESTRUNUID")
        self._run = f"{of_workers}-{os.getppid()}" if of_workers else uuid.uuid4().hex
        self._heads: dict[Path, Head] = {}

    def head(self, hub: Hub) -> Head:
        path = _path_for(hub)
        if self._offline:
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
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.DisabledRepoError):
        # This will not pass by itself, so the copy would go unchecked for good.
        raise SetupError(
            f"the Hub no longer shows {hub}, so the cached copy cannot be checked. A private or gated dataset needs "
            "HF_TOKEN. To use the copy as it is, set HF_HUB_OFFLINE=1."
        ) from None
    except errors.HfHubHTTPError as error:
        return Head(last_known, f"answered {error.response.status_code}")
    except Exception as error:  # whatever its HTTP library raises
        return Head(last_known, f"could not be reached ({type(error).__name__})")
    return Head(info.sha) if info.sha else Head(last_known, "named no commit")
