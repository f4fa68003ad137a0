"""Where a checkpoint is, and which revision of it: a commit on the Hub, or a digest of a folder's files."""

import functools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest, file_digest
from pytest_mmeval.models.calls.faults import described
from pytest_mmeval.text import listing, short_path

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
_HUB_NAME = re.compile(r"(?P<name>\w[\w.-]*(/[\w.-]+)?)(@(?P<revision>\S+))?")
# What training, or a run of ours, leaves beside the weights. No reply depends on it.
_NOT_OF_THE_MODEL = re.compile(
    r"\..*|(optimizer|scheduler|scaler|rng_state|training_args|trainer_state|trainer_log|events\.out)\b.*"
    r"|rng_state_\d+\.pth|.*_results\.json|.*\.(md|log|png|html|xml)"
)
_TEMPLATES_FOLDER = "additional_chat_templates"
# In an adapter's revision, this stands between its own and that of its base model.
_ON = " on "


@dataclass(frozen=True)
class Location:
    # A name on the Hub, or a folder's absolute path.
    name: str
    is_folder: bool
    own_revision: str
    # Of an adapter, such as a LoRA: the model that it changes.
    base: "Location | None" = None

    @property
    def revision(self) -> str:
        return self.own_revision + (_ON + self.base.revision if self.base else "")

    @property
    def pinned(self) -> dict[str, str]:
        """The keywords that hold `from_pretrained` to this revision."""
        return {} if self.is_folder else {"revision": self.own_revision}

    def file(self, name: str) -> Path | None:
        if self.is_folder:
            return path if (path := Path(self.name, name)).is_file() else None
        return _hub_file(self.name, name, self.own_revision, prefers_cache=True)

    def read_json(self, name: str) -> dict[str, Any]:
        path = self.file(name)
        if path is None:
            raise SetupError(f"{self.name} has no {name}")
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise SetupError(f"{short_path(path)} cannot be read: {error}") from None
        if not isinstance(content, dict):
            raise SetupError(f"{short_path(path)} holds no JSON object")
        return content

    def has_changed(self) -> bool:
        """Whether a folder has been written to since its digest was taken."""
        if self.is_folder and folder_digest(Path(self.name)) != self.own_revision:
            return True
        return self.base is not None and self.base.has_changed()


def locate(target: str, start: Path, *, prefers_cache: bool = False, revision: str | None = None) -> Location:
    """`target` is NAME[@REVISION], or a folder relative to `start`. A `revision` from before is not found again."""
    return _locate(target, start, prefers_cache, revision.split(_ON) if revision else [], adapters=())


def _locate(target: str, start: Path, prefers_cache: bool, known: Sequence[str], adapters: Sequence[str]) -> Location:
    folder, on_hub = start / Path(target).expanduser(), _HUB_NAME.fullmatch(target)
    if folder.exists() or on_hub is None:
        _check_folder(folder)
        found = Location(str(folder.resolve()), True, known[0] if known else folder_digest(folder))
    else:
        name = on_hub["name"]
        found = Location(name, False, known[0] if known else _commit(name, on_hub["revision"], prefers_cache))
    if found.file(CONFIG):
        return found
    base = _base_of(found)
    if found.name in adapters:
        raise SetupError(f"the adapter in {found.name} is its own base model")
    try:
        below = _locate(base, start, prefers_cache, known[1:], [*adapters, found.name])
    except SetupError as error:
        raise SetupError(f"it is an adapter for {base}, as its {ADAPTER_CONFIG} says, and {error}") from None
    return Location(found.name, found.is_folder, found.own_revision, below)


def _base_of(adapter: Location) -> str:
    config = adapter.read_json(ADAPTER_CONFIG)
    base, revision = config.get("base_model_name_or_path"), config.get("revision")
    if not base or not isinstance(base, str):
        raise SetupError(f"its {ADAPTER_CONFIG} names no base model. Set base_model_name_or_path there.")
    return f"{base}@{revision}" if revision else base


def _check_folder(folder: Path) -> None:
    if folder.is_file():
        raise SetupError(f"{short_path(folder)} is a file. Name the folder that holds {CONFIG} and the weights.")
    if not folder.is_dir():
        raise SetupError(f"there is no folder {short_path(folder)}")
    if not _is_checkpoint(folder):
        inside = sorted(each.name for each in folder.iterdir() if _is_checkpoint(each))
        advice = f"Name one of those in it: {listing(inside)}." if inside else "Save one with save_pretrained."
        raise SetupError(f"{short_path(folder)} has no {CONFIG}, so it is no checkpoint. {advice}")


def _is_checkpoint(folder: Path) -> bool:
    return (folder / CONFIG).is_file() or (folder / ADAPTER_CONFIG).is_file()


def folder_digest(folder: Path) -> str:
    """Of the files' whole contents, since training changes neither their names nor their sizes."""
    digests = {}
    try:
        for path in (*folder.iterdir(), *folder.glob(f"{_TEMPLATES_FOLDER}/*")):
            if path.is_file() and not _NOT_OF_THE_MODEL.fullmatch(path.name):
                status = path.stat()
                version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
                digests[path.relative_to(folder).as_posix()] = _digest_once(path.resolve(), version)
    except OSError as error:
        raise SetupError(f"{short_path(folder)} cannot be read: {error}") from None
    return f"files-{digest(digests)[:16]}"


@functools.lru_cache(maxsize=1024)
def _digest_once(path: Path, version: tuple[int, ...]) -> str:
    """Weights take seconds to read. `version` makes the cache miss once the file has been written to."""
    return file_digest(path)


def _commit(name: str, revision: str | None, prefers_cache: bool) -> str:
    for file in (CONFIG, ADAPTER_CONFIG):
        if path := _hub_file(name, file, revision, prefers_cache=prefers_cache):
            # The Hub's cache keeps each file in a folder that is named after its commit.
            return path.parent.name
    raise SetupError(f"{name} has no {CONFIG} on the Hub, so it is no checkpoint of transformers")


def _hub_file(name: str, file: str, revision: str | None, *, prefers_cache: bool) -> Path | None:
    """None if that revision has no such file. Where the Hub cannot be reached, its cache serves."""
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        if prefers_cache and (cached := try_to_load_from_cache(name, file, revision=revision)) is not None:
            # Anything but a path is the cache's mark for a file that does not exist.
            return Path(cached) if isinstance(cached, str) else None
        return Path(hf_hub_download(name, file, revision=revision))
    except errors.RemoteEntryNotFoundError:
        return None
    except errors.GatedRepoError:
        raise SetupError(f"{name} is gated. Accept its terms on the Hub, and set HF_TOKEN.") from None
    except errors.RevisionNotFoundError:
        raise SetupError(f"{name} has no revision {revision!r} on the Hub") from None
    except errors.RepositoryNotFoundError:
        raise SetupError(
            f"{name} is neither a folder here nor a model on the Hub. If it is private, set HF_TOKEN."
        ) from None
    except Exception as error:
        cause = described(error.__cause__ or error)
        raise SetupError(f"{name} is no folder here, and could not be fetched from the Hub ({cause})") from None
