"""What the terminal shows while data downloads."""

import time

import pytest

from pytest_mmeval.text import printable

from . import private

_SECONDS_BETWEEN_LINES = 10


class DownloadProgress:
    """A bar that redraws itself on a screen, and a line now and then in a log."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._next_line = 0.0

    def __call__(self, line: str, is_last: bool) -> None:
        terminal = private.terminal_of(self._config)
        if terminal is None or not (private.is_on_screen(terminal) or is_last or time.monotonic() >= self._next_line):
            return
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
        with private.capture_disabled(self._config):
            end = "" if private.is_on_screen(terminal) and not is_last else "\n"
            terminal.write(("\r" if private.is_on_screen(terminal) else "") + printable(line) + end, flush=True)
