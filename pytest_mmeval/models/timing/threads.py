"""The threads on which sync functions run."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from contextvars import Context
from typing import Any


def run_in_new_thread(work: Callable[[], Any], context: Context) -> asyncio.Future[Any]:
    """No pool would do. A thread that is used again would carry one sample's thread-local state to the next.

    The thread is a daemon, so that a hung function does not block Ctrl-C.
    """
    future = asyncio.get_running_loop().create_future()
    threading.Thread(target=_perform, args=(work, context, future), name="mmeval-function", daemon=True).start()
    return future


def _perform(work: Callable[[], Any], context: Context, future: asyncio.Future[Any]) -> None:
    result = None
    error: BaseException | None = None
    try:
        result = context.run(work)
    except StopIteration as stop:  # which a future refuses to carry
        error = RuntimeError(repr(stop))
    except BaseException as failure:
        error = failure
    # The loop is closed if the run has ended meanwhile.
    with contextlib.suppress(RuntimeError):
        future.get_loop().call_soon_threadsafe(_settle, future, result, error)


def _settle(future: asyncio.Future[Any], result: Any, error: BaseException | None) -> None:
    if future.cancelled():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)
