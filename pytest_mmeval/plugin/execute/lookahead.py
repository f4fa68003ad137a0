"""Which bodies may start before their turn."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import pytest

from pytest_mmeval.definition import benchmark_of
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.case import is_ours, needed_by
from pytest_mmeval.text import listing


class Needs(NamedTuple):
    # Why the body must run in place, if it must.
    obstacle: str | None
    # Stands for the item's class, module and session fixtures. Neighbours with equal values get the same objects.
    shared: object


IGNORED_FIXTURES = pytest.StashKey[frozenset[str]]()
_FIXTURES = pytest.StashKey[dict[int, tuple[str | None, list[pytest.FixtureDef[Any]]]]]()


def needs_of(item: pytest.Item) -> Needs:
    if not isinstance(item, pytest.Function) or benchmark_of(item.function) is None:
        return Needs("it is no benchmark", None)
    definitions = private.fixture_definitions(item)
    # One function's items share their definitions.
    known = item.session.stash.setdefault(_FIXTURES, {})
    if id(definitions) not in known:
        known[id(definitions)] = _sort_fixtures(item)
    obstacle, wider = known[id(definitions)]
    if not wider:
        return Needs(obstacle, ())
    params = getattr(getattr(item, "callspec", None), "params", {})
    home = item.parent if any(each.scope != "session" for each in wider) else None
    return Needs(obstacle, (home, frozenset((each, id(params.get(each.argname))) for each in wider)))


def _sort_fixtures(item: pytest.Function) -> tuple[str | None, list[pytest.FixtureDef[Any]]]:
    """What keeps a function's bodies in place, and the wider-scoped fixtures that are not ours."""
    benchmark = benchmark_of(item.function)
    if benchmark and getattr(item.function, "__wrapped__", None) is not benchmark.body:
        return "a decorator stands above @benchmark", []
    if "request" in private.argument_names(item):
        return "it uses the fixture 'request'", []
    definitions = private.fixture_definitions(item)
    ignored = item.config.stash.get(IGNORED_FIXTURES, frozenset()) - set(private.argument_names(item))
    wider = {}
    in_the_way: dict[str, None] = {}
    for root in (name for name in private.requested_fixtures(item) if name not in ignored):
        for name, found in needed_by(root, definitions, ignored).items():
            if not found and name != "request":
                return f"the fixture {name!r} is missing", []
            if found and not is_ours(found[-1]) and not private.is_parameter(found[-1]):
                wider[name] = found[-1]
                if found[-1].scope == "function":
                    in_the_way[root] = None
    if not in_the_way:
        return None, list(wider.values())
    obstacle = f"it uses the function-scoped fixture {listing(map(repr, in_the_way))}"
    if not in_the_way.keys() & set(private.argument_names(item)):
        obstacle += ". If the body does not depend on that, name it in the ini key mmeval_ignore_fixtures"
    return obstacle, []


class Lookahead:
    """Walks the items to come, as far as they need nothing beyond what the current one has set up."""

    def __init__(self, coming: Callable[[pytest.Item, int, int], Sequence[pytest.Item]], reach: int | None) -> None:
        """`coming(item, start, stop)` gives a slice of the items after `item`."""
        self._coming, self._reach = coming, reach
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

    def startable(self, current: pytest.Item, most: int) -> Iterator[pytest.Item]:
        """Of the next `most` items that have not been seen yet, those that may start now."""
        if self._blocked:
            return
        needs, stop = needs_of(current), len(self._seen) + most
        for item in self._coming(current, len(self._seen), min(stop, self._reach or stop)):
            if needs_of(item) != needs:
                self._blocked = True
                return
            self._seen.append(item)
            self._seen_set.add(item)
            if not private.will_be_skipped(item):
                yield item
