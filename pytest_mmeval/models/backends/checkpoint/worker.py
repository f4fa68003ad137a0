"""The one thread on which all of a process's checkpoints load and run."""

import asyncio
import contextlib
import math
import queue
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from pytest_mmeval.errors import RunStopped
from pytest_mmeval.models.timing.time_limit import OutOfTime

_T = TypeVar("_T")
_SECONDS_TO_END = 5


class Worker:
    """Does one piece of work at a time, in the order given.

    Two models at once would slow each other's clocks and share torch's random numbers, and loading is not thread-safe.
    It is no ThreadPoolExecutor, which Python would wait for after Ctrl-C, even through a download.
    """

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._is_closed = False
        self._deadline = math.inf
        self._thread = threading.Thread(target=self._serve, name="mmeval-checkpoint", daemon=True)

    @classmethod
    @contextlib.asynccontextmanager
    async def started(cls) -> AsyncIterator["Worker"]:
        worker = cls()
        worker._thread.start()
        try:
            yield worker
        finally:
            worker._is_closed = True
            worker._jobs.put(None)
            # Torch aborts the process if Python ends while a thread is inside it.
            await asyncio.to_thread(worker._thread.join, _SECONDS_TO_END)

    def run(self, work: Callable[[], _T]) -> "asyncio.Future[_T]":
        result: Future[_T] = Future()
        self._jobs.put((work, result))
        return asyncio.wrap_future(result)

    @contextlib.contextmanager
    def limited(self, seconds: float) -> Iterator[None]:
        self._deadline = time.monotonic() + seconds
        try:
            yield
        finally:
            self._deadline = math.inf

    def raise_if_over(self) -> None:
        """A thread cannot be stopped from outside, so a model calls this between its layers."""
        if self._is_closed:
            raise RunStopped
        if time.monotonic() > self._deadline:
            raise OutOfTime

    def _serve(self) -> None:
        while job := self._jobs.get():
            work, result = job
            if result.set_running_or_notify_cancel():
                try:
                    self.raise_if_over()
                    result.set_result(work())
                except BaseException as error:
                    result.set_exception(error)
