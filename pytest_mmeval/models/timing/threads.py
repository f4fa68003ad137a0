"""The threads on which sync functions run."""

import asyncio
import contextlib
import threading
import weakref
from collections.abc import Callable
from contextvars import Context
from typing import Any, NamedTuple


class _Call(NamedTuple):
    work: Callable[[], Any]
    context: Context
    future: asyncio.Future[Any]


class _Ended(NamedTuple):
    future: asyncio.Future[Any]
    result: Any
    error: BaseException | None


class _Threads:
    """Those of one event loop. Calls start together, and those that end together wake the loop once.

    Each wake passes the GIL from thread to thread, which takes longer than a quick call does.
    """

    def __init__(self) -> None:
        self._unstarted: list[_Call] = []
        self._lock = threading.Lock()
        self._ended: list[_Ended] = []
        self._will_settle = False

    def add(self, call: _Call) -> None:
        if not self._unstarted:
            call.future.get_loop().call_soon(self._start_all, context=Context())
        self._unstarted.append(call)

    def _start_all(self) -> None:
        calls, self._unstarted = self._unstarted, []
        with self._lock:
            self._will_settle = True
        for call in calls:
            if not call.future.cancelled():
                self._start(call)
        self._settle_all()

    def _start(self, call: _Call) -> None:
        try:
            threading.Thread(target=self._perform, args=call, name="mmeval-function", daemon=True).start()
        except RuntimeError as no_thread_left:
            call.future.set_exception(no_thread_left)

    def _perform(self, work: Callable[[], Any], context: Context, future: asyncio.Future[Any]) -> None:
        try:
            ended = _Ended(future, context.run(work), None)
        except StopIteration as stop:  # which a future refuses to carry
            ended = _Ended(future, None, RuntimeError(repr(stop)))
        except BaseException as failure:
            ended = _Ended(future, None, failure)
        with self._lock:
            self._ended.append(ended)
            must_wake, self._will_settle = not self._will_settle, True
        if must_wake:
            # The loop is closed if the run has ended meanwhile.
            with contextlib.suppress(RuntimeError):
                future.get_loop().call_soon_threadsafe(self._settle_all, context=Context())

    def _settle_all(self) -> None:
        with self._lock:
            ended, self._ended, self._will_settle = self._ended, [], False
        for future, result, error in ended:
            if future.cancelled():
                continue
            if error is None:
                future.set_result(result)
            else:
                future.set_exception(error)


_by_loop: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, _Threads] = weakref.WeakKeyDictionary()


def run_in_new_thread(work: Callable[[], Any], context: Context) -> asyncio.Future[Any]:
    """No pool would do. A thread that is used again would carry one sample's thread-local state to the next.

    The thread is a daemon, so that a hung function does not block Ctrl-C.
    """
    loop = asyncio.get_running_loop()
    if loop not in _by_loop:
        _by_loop[loop] = _Threads()
    future = loop.create_future()
    _by_loop[loop].add(_Call(work, context, future))
    return future
