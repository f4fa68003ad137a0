"""Spares pytest work that it would repeat for each item. With a quick model, that work is much of a run's time."""

from collections.abc import Mapping
from typing import Any

import pytest

from pytest_mmeval.plugin import private

from .wiring import Origin, wiring_of


class Shortcuts:
    def __init__(self) -> None:
        # For each test function: its file, its line, and the names of the classes around it.
        self._places: dict[object, tuple[str, int | None, str]] = {}

    def set_location(self, item: pytest.Function) -> None:
        """pytest would look up the function's file and line again for each of its items."""
        function = item.parent, item.originalname
        if function not in self._places:
            path, line, name = item.location
            self._places[function] = path, line, name.removesuffix(item.name)
        path, line, classes = self._places[function]
        private.set_location(item, (path, line, classes + item.name))

    def set_arguments(self, item: pytest.Function, arguments: Mapping[str, Any]) -> None:
        """The body has started with these. Its sample and our own fixtures need no setting up or tearing down."""
        if item.funcargs is None:
            return  # it is being run again
        origins = wiring_of(item).origins
        for name, value in arguments.items():
            if name == "sample" or origins[name] is Origin.OUR_FIXTURE:
                item.funcargs[name] = value
