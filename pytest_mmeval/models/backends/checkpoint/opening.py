"""Loads a checkpoint for a run, and shows meanwhile how far that has got."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.resources import Resource
from pytest_mmeval.models.calls.run import Calls
from pytest_mmeval.models.spec import Spec

from .batches import Batches
from .chat import Chat
from .config import Abilities, Family
from .ctc import Ctc
from .loading import Loaded, call_between_layers, load
from .location import Location
from .runner import Runner
from .settings import Settings
from .speech_to_text import SpeechToText
from .whisper import Whisper
from .worker import Worker

_RUNNERS: dict[Family, Callable[[Loaded], Runner]] = {
    Family.WHISPER: Whisper,
    Family.CTC: Ctc,
    Family.SPEECH_TO_TEXT: SpeechToText,
    Family.CHAT: Chat,
}
_SECONDS_BETWEEN_LINES = 1


def hold_checkpoint(
    calls: Calls, spec: Spec, location: Location, abilities: Abilities, settings: Settings
) -> Resource[Batches]:
    """The run opens it before its first call. Another role or spec that names the same weights gets the same one."""
    workers = calls.resources.hold(Worker, Worker.started)

    @contextlib.asynccontextmanager
    async def opened() -> AsyncIterator[Batches]:
        worker = await workers.get()
        progress = _Progress(spec.text, location)

        def start() -> Runner:
            calls.progress.put((progress.begin(), False))
            loaded = load(spec.text, location, abilities, settings, calls.listener.note)
            call_between_layers(loaded.model, worker.raise_if_over)
            runner = _RUNNERS[abilities.family](loaded)
            calls.progress.put((progress.end(loaded), True))
            return runner

        loading = worker.run(start)
        try:
            while not (await asyncio.wait([loading], timeout=_SECONDS_BETWEEN_LINES))[0]:
                if line := progress.line():
                    calls.progress.put((line, False))
            runner = loading.result()
        except SetupError as error:
            raise spec.error(str(error)) from None
        finally:
            loading.cancel()
        yield Batches(spec.text, runner, worker, calls.traffic, calls.listener.note)

    return calls.resources.hold((location, settings.loading), opened)


class _Progress:
    def __init__(self, name: str, location: Location) -> None:
        self._name, self._location = name, location
        # None until it is this checkpoint's turn, and again once it is loaded.
        self._start: float | None = None
        self._cached_before = self._width = 0

    def begin(self) -> str:
        self._cached_before, self._start = _cached_bytes(self._location), time.monotonic()
        return f"Loading {self._name}"

    def line(self) -> str | None:
        if (start := self._start) is None:
            return None
        megabytes = (_cached_bytes(self._location) - self._cached_before) // 10**6
        fetched = f", {megabytes:,} MB downloaded" if megabytes > 0 else ""
        line = f"Loading {self._name}: {time.monotonic() - start:.0f} s{fetched}"
        self._width = len(line)
        return line

    def end(self, loaded: Loaded) -> str:
        assert self._start is not None
        seconds, self._start = time.monotonic() - self._start, None
        dtype = str(loaded.model.dtype).removeprefix("torch.")
        # On a screen it is written over the last line.
        return f"Loaded {self._name} in {seconds:.0f} s ({loaded.model.device}, {dtype})".ljust(self._width)


def _cached_bytes(location: Location) -> int:
    """What the Hub's cache holds of it, with the files that are on their way."""
    from huggingface_hub import constants

    total = _cached_bytes(location.base) if location.base else 0
    if not location.is_folder:
        for path in Path(constants.HF_HUB_CACHE, "--".join(["models", *location.name.split("/")]), "blobs").glob("*"):
            # A finished download is renamed at any moment.
            with contextlib.suppress(OSError):
                total += path.stat().st_size
    return total
