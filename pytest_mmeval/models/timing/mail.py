"""Hands work from one event loop to another, a batch at a time.

Waking a loop passes the GIL to its thread and back, which takes longer than a quick call does.
"""

import asyncio
import contextlib
from collections.abc import Callable
from contextvars import Context

_Loop = asyncio.AbstractEventLoop
# By sender and receiver. Only the sender's thread touches an entry.
_unsent: dict[tuple[_Loop, _Loop], list[Callable[[], object]]] = {}


def post(receiver: _Loop, callback: Callable[[], object]) -> None:
    """The receiver calls it after all that this loop posted before, once this loop has run what is ready now."""
    sender = asyncio.get_running_loop()
    if (sender, receiver) not in _unsent:
        _unsent[sender, receiver] = []
        sender.call_soon(_send, sender, receiver, context=Context())
    _unsent[sender, receiver].append(callback)


def _send(sender: _Loop, receiver: _Loop) -> None:
    # The receiver is closed if the run has ended meanwhile.
    with contextlib.suppress(RuntimeError):
        receiver.call_soon_threadsafe(_call_each, _unsent.pop((sender, receiver)))


def _call_each(callbacks: list[Callable[[], object]]) -> None:
    for callback in callbacks:
        callback()
