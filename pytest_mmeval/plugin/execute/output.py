"""Keeps what a body prints and logs for its own item, while pytest is capturing for another.

Capture swaps `sys.stdout` at every phase, so a proxy on it would be lost. `print` and the loggers are routed.
"""

import builtins
import io
import logging
import sys
from contextvars import ContextVar
from typing import Any

import pytest

_held: ContextVar["HeldOutput | None"] = ContextVar("held_output", default=None)


class HeldOutput:
    def __init__(self) -> None:
        self.pieces: list[tuple[str, str] | tuple[logging.Logger, logging.LogRecord]] | None = []

    def hold(self) -> None:
        """From now on, in this context."""
        _held.set(self)

    def release(self) -> None:
        pieces, self.pieces = self.pieces or [], None
        for target, content in pieces:
            if isinstance(target, logging.Logger) and isinstance(content, logging.LogRecord):
                target.callHandlers(content)
            else:
                getattr(sys, str(target)).write(content)


def _pieces() -> list[Any] | None:
    held = _held.get()
    return held.pieces if held else None


def route(patch: pytest.MonkeyPatch) -> None:
    plain_print, call_handlers = builtins.print, logging.Logger.callHandlers

    def routed_print(*values: Any, **options: Any) -> None:
        file = options.get("file")
        stream = "stdout" if file is None or file is sys.stdout else "stderr" if file is sys.stderr else None
        # A StringIO there is the body's own doing, as with contextlib.redirect_stdout.
        if stream and (pieces := _pieces()) is not None and type(getattr(sys, stream)) is not io.StringIO:
            text = io.StringIO()
            plain_print(*values, **{**options, "file": text})
            pieces.append((stream, text.getvalue()))
        else:
            plain_print(*values, **options)

    def routed_handlers(logger: logging.Logger, record: logging.LogRecord) -> None:
        if (pieces := _pieces()) is not None:
            pieces.append((logger, record))
        else:
            call_handlers(logger, record)

    # Libraries that look builtins up by name, such as Numba, must find it.
    routed_print.__name__ = routed_print.__qualname__ = "print"
    routed_print.__module__ = "builtins"
    patch.setattr(builtins, "print", routed_print)
    patch.setattr(logging.Logger, "callHandlers", routed_handlers)
