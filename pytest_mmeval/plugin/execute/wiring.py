"""How a benchmark's function gets its arguments. It is worked out once, since all its items share their fixtures."""

import enum
from typing import Any

import pytest

from pytest_mmeval.definition import benchmark_of
from pytest_mmeval.plugin import private
from pytest_mmeval.plugin.case import Definitions, find_override, is_ours, needed_by, takes_stt
from pytest_mmeval.text import listing

IGNORED_FIXTURES = pytest.StashKey[frozenset[str]]()
_WIRINGS = pytest.StashKey[dict[int, "Wiring"]]()


class Origin(enum.Enum):
    """Where an argument's value comes from."""

    PARAMETER = enum.auto()
    OUR_FIXTURE = enum.auto()
    USERS_FIXTURE = enum.auto()


class Wiring:
    def __init__(self, item: pytest.Function) -> None:
        definitions = private.fixture_definitions(item)
        self.origins = {name: _origin(definitions.get(name)) for name in private.argument_names(item)}
        self.has_users_fixtures = any(_origin(found) is Origin.USERS_FIXTURE for found in definitions.values())
        self.takes_stt = takes_stt(item)
        self.overrides = {name: override for name in ("model", "judge") if (override := find_override(item, name))}
        # The user's class, module and session fixtures that the function needs.
        self.wider_fixtures: list[pytest.FixtureDef[Any]] = []
        # Why its bodies cannot start before their turn, if they cannot.
        self.obstacle = self._find_obstacle(item)

    def _find_obstacle(self, item: pytest.Function) -> str | None:
        benchmark = benchmark_of(item.function)
        if benchmark and getattr(item.function, "__wrapped__", None) is not benchmark.body:
            return "a decorator stands above @benchmark"
        if "request" in self.origins:
            return "it uses the fixture 'request'"
        definitions = private.fixture_definitions(item)
        ignored = item.config.stash.get(IGNORED_FIXTURES, frozenset()) - set(self.origins)
        wider = {}
        in_the_way: dict[str, None] = {}
        for root in private.requested_fixtures(item):
            for name, found in needed_by(root, definitions, ignored).items():
                if name == "request":
                    continue
                if not found:
                    return f"the fixture {name!r} is missing"
                if _origin(found) is Origin.USERS_FIXTURE:
                    wider[name] = found[-1]
                    if found[-1].scope == "function":
                        in_the_way[root] = None
        if not in_the_way:
            self.wider_fixtures = list(wider.values())
            return None
        obstacle = f"it uses the function-scoped fixture {listing(map(repr, in_the_way))}"
        if in_the_way.keys().isdisjoint(self.origins):
            obstacle += ". If the body does not depend on that, name it in the ini key mmeval_ignore_fixtures"
        return obstacle


def wiring_of(item: pytest.Function) -> Wiring:
    function = id(private.fixture_definitions(item))
    try:
        return item.session.stash[_WIRINGS][function]
    except KeyError:
        wiring = item.session.stash.setdefault(_WIRINGS, {})[function] = Wiring(item)
        return wiring


def _origin(definitions: Definitions | None) -> Origin:
    if definitions and private.is_parameter(definitions[-1]):
        return Origin.PARAMETER
    if definitions and is_ours(definitions[-1]):
        return Origin.OUR_FIXTURE
    return Origin.USERS_FIXTURE
