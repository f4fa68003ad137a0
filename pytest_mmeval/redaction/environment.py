"""Finds the secrets among environment variables, whenever they are set."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from .known import hide_secrets_in


@contextlib.contextmanager
def watch_environment() -> Iterator[None]:
    """A fixture or an agent may set a variable and take it back before its error is written, so each is seen as set."""
    put = os.putenv

    def put_and_see(name: Any, value: Any, /) -> None:
        put(name, value)
        _see(os.fsdecode(name), os.fsdecode(value))

    for name, value in os.environ.copy().items():
        _see(name, value)
    # `os.environ` sets each variable through this function.
    os.putenv = put_and_see
    try:
        yield
    finally:
        os.putenv = put


def _see(name: str, value: str) -> None:
    # pytest sets this one three times for each sample.
    if name != "PYTEST_CURRENT_TEST":
        hide_secrets_in({name: value})
