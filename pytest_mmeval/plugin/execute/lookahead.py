"""Which bodies may start before their turn."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pytest

from pytest_mmeval.definition import benchmark_of
from pytest_mmeval.plugin import private

from .warning_filters import marks_that_matter
from .wiring import wiring_of


class Needs(NamedTuple):
    # Why the body must run in place, if it must.
    obstacle: str | None
    # Stands for the item's class, module and session fixtures. Neighbours with equal values get the same objects.
    shared: object
    warning_filters: object = None


def needs_of(item: pytest.Item) -> Needs:
    if not isinstance(item, pytest.Function) or benchmark_of(item.function) is None:
        return Needs("it is no benchmark", None)
    wiring = wiring_of(item)
    wider = wiring.wider_fixtures
    if not wider:
        return Needs(wiring.obstacle, (), marks_that_matter(item))
    params = getattr(getattr(item, "callspec", None), "params", {})
    home = item.parent if any(each.scope != "session" for each in wider) else None
    # Under --versus, a fixture that asks for the model is made again for each one.
    model = id(params.get("model")) if any("model" in each.argnames for each in wider) else None
    fixtures = frozenset((each, id(params.get(each.argname))) for each in wider)
    return Needs(wiring.obstacle, (home, model, fixtures), marks_that_matter(item))


class Lookahead:
    """Walks the items to come, as far as they need nothing beyond what the current one has set up."""

    def __init__(
        self,
        coming: Callable[[pytest.Item, int, int], Sequence[pytest.Item]],
        reach: int | None,
        note_obstacle: Callable[[pytest.Function, str], None],
    ) -> None:
        """`coming(item, start, stop)` gives a slice of the items after `item`."""
        self._coming, self._reach, self._note_obstacle = coming, reach, note_obstacle
        self._seen: deque[pytest.Item] = deque()
        self._seen_set: set[pytest.Item] = set()
        self._blocked = False

    def arrive(self, item: pytest.Item) -> None:
        """It is this item's turn."""
        if item not in self._seen_set:
            self._seen.clear()
            self._seen_set.clear()
            self._blocked = False
        while item in self._seen_set:
            self._seen_set.remove(self._seen.popleft())

    def startable(self, current: pytest.Function, most: int) -> Iterator[pytest.Item]:
        """Of the next `most` items that have not been seen yet, those that may start now."""
        if self._blocked:
            return
        needs, stop = needs_of(current), len(self._seen) + most
        for item in self._coming(current, len(self._seen), min(stop, self._reach or stop)):
            if (its_needs := needs_of(item)) != needs:
                self._blocked = True
                is_sibling = getattr(item, "function", None) is current.function
                if is_sibling and its_needs.warning_filters != needs.warning_filters:
                    self._note_obstacle(current, "its parameters have different filterwarnings marks")
                return
            self._seen.append(item)
            self._seen_set.add(item)
            if not private.will_be_skipped(item):
                yield item
