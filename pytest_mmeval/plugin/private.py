"""Every use of pytest's and xdist's private parts. tests/test_private.py checks each of them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import pytest
from _pytest.mark.expression import Expression
from _pytest.nodeid import NodeId
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks


def registered_flags(parser: pytest.Parser) -> Collection[str]:
    return parser.optparser._option_string_actions


def parser_of(config: pytest.Config) -> pytest.Parser:
    return config._parser


def exempt_from_assertion_rewriting(config: pytest.Config, package: str) -> None:
    """pytest rewrites all of an installed plugin, anew in each run where it cannot cache bytecode."""
    getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", set()).discard(package)


def compile_marker_expression(text: str) -> Callable[[Any], bool] | None:
    """A function of a matcher, which takes a marker's name and arguments. None leaves the error to pytest."""
    try:
        return Expression.compile(text).evaluate
    except SyntaxError:
        return None


def node_id(path: str) -> Any:
    return NodeId(path=path)


def fixture_definitions(item: pytest.Function) -> Mapping[str, Sequence[pytest.FixtureDef[Any]]]:
    """For each fixture that an item uses, its definitions, the one in force last."""
    return item._fixtureinfo.name2fixturedefs


def argument_names(item: pytest.Function) -> Sequence[str]:
    return item._fixtureinfo.argnames


def is_parameter(definition: pytest.FixtureDef[Any]) -> bool:
    """Whether this stands for a directly parametrized argument."""
    return definition.func.__name__ == "get_direct_param_fixture_func"


def will_be_skipped(item: pytest.Item) -> bool:
    """By its marks. A mark that cannot be evaluated fails the item's setup, so that body never runs either."""
    try:
        expected_failure = evaluate_xfail_marks(item)
        not_run = expected_failure and not expected_failure.run and not item.config.option.runxfail
        return bool(evaluate_skip_marks(item) or not_run)
    except (Exception, pytest.fail.Exception):
        return True


def worker_queue(config: pytest.Config) -> Callable[[int, int], list[int]]:
    """In an xdist worker: a function that gives a slice of the indexes of the items to come."""
    plugins = config.pluginmanager.get_plugins()
    worker: Any = next(plugin for plugin in plugins if type(plugin).__name__ == "WorkerInteractor")

    def queued(start: int, stop: int) -> list[int]:
        with worker.torun.lock() as queue:
            coming = itertools.islice(itertools.chain([worker.nextitem_index], queue), start, stop)
            return list(itertools.takewhile(lambda index: isinstance(index, int), coming))

    return queued


def deal(scheduler: Any, node: Any, indexes: list[int]) -> None:
    """Give items to one of an xdist scheduler's workers."""
    scheduler.node2pending[node].extend(indexes)
    node.send_runtest_some(indexes)


def collections_agree(scheduler: Any) -> bool:
    return bool(scheduler._check_nodes_have_same_collection())
