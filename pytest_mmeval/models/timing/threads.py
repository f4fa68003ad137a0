"""The threads on which sync functions run."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Callable
from contextvars import Context
from typing import Any, NamedTuple

_IDLE_SECONDS = 1


class _Task(NamedTuple):
    work: Callable[[], Any]
    context: Context
    future: asyncio.Future[Any]


class DaemonPool:
    """Gives each call a thread at once, and uses it again, since starting one takes longer than a quick call.

    The standard pool would not do: Python waits for its threads at exit, so a hung function would block Ctrl-C.
    """

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[_Task] = queue.SimpleQueue()
        # Counts the threads that wait and have not been promised a task.
        self._idle = threading.Semaphore(0)

    def run(self, work: Callable[[], Any], context: Context) -> asyncio.Future[Any]:
        future = asyncio.get_running_loop().create_future()
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="mmeval-function", daemon=True).start()
        self._tasks.put(_Task(work, context, future))
        return future

    def _serve(self) -> None:
        while True:
            try:
                self._perform(self._tasks.get(timeout=_IDLE_SECONDS))
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return

    def _perform(self, task: _Task) -> None:
        result = None
        error: BaseException | None = None
        try:
            result = task.context.run(task.work)
        except StopIteration as stop:  # which a future refuses to carry
            error = RuntimeError(repr(stop))
        except BaseException as failure:
            error = failure
        self._idle.release()
        # The loop is closed if the run has ended meanwhile.
        with contextlib.suppress(RuntimeError):
            task.future.get_loop().call_soon_threadsafe(_settle, task.future, result, error)


def _settle(future: asyncio.Future[Any], result: Any, error: BaseException | None) -> None:
    if future.cancelled():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)


THREADS = DaemonPool()
