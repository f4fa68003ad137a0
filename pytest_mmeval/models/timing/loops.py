"""Event loops beside that of the bodies, each on a thread of its own."""

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import Context, copy_context
from typing import Any, TypeVar

from .holds import HOLDS
from .mail import post

_T = TypeVar("_T")


class SideLoop:
    """It starts when it is first needed, and again if it is needed after `close`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread, threading.Event] | None = None

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._running is None:
                loop, is_closed = asyncio.new_event_loop(), threading.Event()
                HOLDS.time_steps(loop)
                thread = threading.Thread(target=serve, args=(loop, is_closed), name=self._name, daemon=True)
                thread.start()
                self._running = loop, thread, is_closed
            return self._running[0]

    def close(self, patience: float) -> None:
        with self._lock:
            running, self._running = self._running, None
        if running is None:
            return
        loop, thread, is_closed = running

        async def wind_down() -> None:
            await cancel_other_tasks(patience)
            await loop.shutdown_asyncgens()
            is_closed.set()
            loop.stop()

        asyncio.run_coroutine_threadsafe(wind_down(), loop)
        thread.join(patience)


# None of the user's code runs here.
NETWORK = SideLoop("mmeval-network")
# One for all async `py:` agents, as a model and a judge may share a client.
AGENTS = SideLoop("mmeval-agents")


def serve(loop: asyncio.AbstractEventLoop, is_closed: threading.Event) -> None:
    asyncio.set_event_loop(loop)
    while not is_closed.is_set():
        # If the user's own task raises one of these, asyncio stops the loop. Go on: whoever awaits it gets it.
        with contextlib.suppress(SystemExit, KeyboardInterrupt):
            loop.run_forever()
    loop.close()


async def cancel_other_tasks(patience: float) -> None:
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            task.cancel()
        await asyncio.wait(others, timeout=patience)


async def run_on(
    loop: asyncio.AbstractEventLoop, work: Callable[[], Awaitable[_T]], context: Context | None = None
) -> _T:
    """In a task of its own, by default with a copy of this context. Cancelling the caller cancels it."""
    __tracebackhide__ = True

    async def outcome() -> tuple[Any, BaseException | None]:
        # As a value, since futures swap some exceptions for others, and SystemExit would stop the loop.
        try:
            return await work(), None
        except BaseException as error:
            return None, error

    context = copy_context() if context is None else context
    if loop is asyncio.get_running_loop():
        result, error = await loop.create_task(outcome(), context=context)
    else:
        result, error = await _in_task_on(loop, outcome, context)
    if error is not None:
        try:
            raise error
        finally:
            del error  # or the traceback and this frame would keep each other, and the request's media
    done: _T = result
    return done


async def _in_task_on(
    loop: asyncio.AbstractEventLoop, work: Callable[[], Coroutine[Any, Any, _T]], context: Context
) -> _T:
    """`work` must raise nothing."""
    home = asyncio.get_running_loop()
    ended: asyncio.Future[_T] = home.create_future()
    running: list[asyncio.Task[_T]] = []

    def start() -> None:
        running.append(loop.create_task(work(), context=context))
        running[0].add_done_callback(report)

    def report(task: asyncio.Task[_T]) -> None:
        running.clear()
        post(home, lambda: _pass_on(task, ended))

    def cancel() -> None:
        for task in running:
            task.cancel()

    post(loop, start)
    try:
        return await ended
    except asyncio.CancelledError:
        post(loop, cancel)
        raise


def _pass_on(task: asyncio.Task[_T], future: asyncio.Future[_T]) -> None:
    if task.cancelled():
        future.cancel()
    elif not future.done():
        future.set_result(task.result())
