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


def _standard_stream(file: object) -> str | None:
    """The name in `sys` of what `print` would write to, if that is a standard stream."""
    if file is None or file is sys.stdout:
        return "stdout"
    if file is sys.stderr:
        return "stderr"
    return None


def route(patch: pytest.MonkeyPatch) -> None:
    plain_print, call_handlers = builtins.print, logging.Logger.callHandlers

    def routed_print(*values: Any, **options: Any) -> None:
        stream = _standard_stream(options.get("file"))
        # If the stream is a StringIO, the body has redirected it and wants the text there.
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

    # Libraries such as Numba look a builtin up by its own name and module, so ours must have those of `print`.
    routed_print.__name__ = routed_print.__qualname__ = "print"
    routed_print.__module__ = "builtins"
    patch.setattr(builtins, "print", routed_print)
    patch.setattr(logging.Logger, "callHandlers", routed_handlers)
