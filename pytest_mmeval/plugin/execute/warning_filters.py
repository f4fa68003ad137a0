"""Keeps one set of warning filters in force while bodies run ahead.

For each item, pytest adds the filters again one by one, and takes them off afterwards. A body that warned meanwhile
would meet `error` without the `ignore` that follows it, or miss its own `filterwarnings` mark.
"""

import threading
import warnings
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import pytest


def filter_marks(item: pytest.Item) -> list[Any]:
    return [mark.args for mark in item.iter_markers("filterwarnings")]


def marks_that_matter(item: pytest.Item) -> list[Any]:
    """Bodies run together only if they are equal in these. A mark matters only where a warning can be an error."""
    marks = filter_marks(item)
    if not marks:
        return marks
    has_error = any(str(text).lstrip().startswith("e") for texts in marks for text in texts)
    return marks if has_error or any(action == "error" for action, *_ in warnings.filters) else []


class _Held(NamedTuple):
    marks: list[Any]
    filters: list[Any]
    # The list that is in force between items, and what it held before.
    between_items: list[Any]
    before: list[Any]


class SteadyFilters:
    """A plugin. The filters of a benchmark's item stay for the items after it, as long as those have the same marks."""

    def __init__(self, is_benchmark: Callable[[pytest.Item], bool]) -> None:
        self._is_benchmark = is_benchmark
        self._held: _Held | None = None
        self._between_items: Any = None
        self._patch = pytest.MonkeyPatch()

    def release(self) -> None:
        held, self._held = self._held, None
        if held:
            held.between_items[:] = held.before

    @pytest.hookimpl(wrapper=True, tryfirst=True, specname="pytest_runtest_protocol")
    def pytest_before_filters_are_added(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        self._between_items = warnings.filters
        if self._held and self._is_benchmark(item) and filter_marks(item) == self._held.marks:
            self._patch.setattr(warnings, "filterwarnings", _except_on_this_thread(warnings.filterwarnings))
        else:
            self.release()
        try:
            return (yield)
        finally:
            self._patch.undo()
            if self._held:
                # If a body was within `catch_warnings` as the item began, pytest has just put that body's list back.
                self._held.between_items[:] = self._held.filters
                warnings.filters = self._held.between_items

    @pytest.hookimpl(wrapper=True, trylast=True, specname="pytest_runtest_protocol")
    def pytest_after_filters_are_added(self, item: pytest.Item) -> Generator[None, object, object]:
        __tracebackhide__ = True
        self._patch.undo()
        # Under `-p no:warnings`, an item has no list of its own.
        if self._held is None and self._is_benchmark(item) and warnings.filters is not self._between_items:
            between_items = self._between_items
            self._held = _Held(filter_marks(item), list(warnings.filters), between_items, list(between_items))
            between_items[:] = warnings.filters
        return (yield)


def _except_on_this_thread(add_filter: Callable[..., None]) -> Callable[..., None]:
    thread = threading.get_ident()

    def add_on_other_threads(*args: Any, **kwargs: Any) -> None:
        if threading.get_ident() != thread:
            add_filter(*args, **kwargs)

    return add_on_other_threads
