"""Calls into the parts of pytest and xdist that they do not promise to keep. docs/architecture.md lists the rest.

This loads in every pytest run. So it imports those parts only where it uses them, and the functions that a project
without benchmarks reaches do nothing if a part is gone.
"""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pytest

# What a run with benchmarks cannot do without, by module.
_NEEDED = {
    "_pytest.mark.expression": ("Expression",),
    "_pytest.skipping": ("evaluate_skip_marks", "evaluate_xfail_marks"),
    "_pytest.junitxml": ("xml_key",),
    "_pytest.fixtures": ("FuncFixtureInfo",),
}
_SKIPPING_MARKS = ("skip", "skipif", "xfail")


def missing_part() -> str | None:
    for module, names in _NEEDED.items():
        try:
            for name in names:
                getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError):
            return f"{module}.{name}"
    return None


def is_flag_taken(parser: pytest.Parser | None, flag: str) -> bool:
    """If pytest no longer tells, the flag counts as someone else's. Our long form still works then."""
    try:
        groups = [parser._anonymous, *parser._groups]  # type: ignore[union-attr]
        return any(flag in option.names() for group in groups for option in group.options)
    except (AttributeError, TypeError):
        return True


def parser_of(config: pytest.Config) -> pytest.Parser | None:
    return getattr(config, "_parser", None)


def unknown_ini_keys(config: pytest.Config) -> list[str]:
    """Those of the configuration file that no plugin has declared. pytest itself only warns of them."""
    return list(config._get_unknown_ini_keys())


def add_junit_property(config: pytest.Config, name: str, value: str) -> None:
    """To the test suite, as the fixture `record_testsuite_property` does."""
    from _pytest.junitxml import xml_key

    if xml := config.stash.get(xml_key, None):
        xml.add_global_property(name, value)


def value_counts(config: pytest.Config) -> dict[str, int | str]:
    """For each flag of pytest and its plugins, how many values it takes, as argparse's `nargs` says it."""
    parser: Any = parser_of(config)
    counts: dict[str, int | str] = {}
    try:
        options = [each for group in [parser._anonymous, *parser._groups] for each in group.options]
    except (AttributeError, TypeError):
        return counts
    for option in options:
        # pytest 8 has the arguments of `addoption` here, and pytest 9 the attributes of argparse's action.
        described = option.attrs()
        count, action = described.get("nargs"), described.get("action", "store")
        if count is None and isinstance(action, type):
            count = _count_of_action(action, option)
        elif count is None:
            count = int(action in ("store", "append", "extend"))
        counts |= dict.fromkeys(option.names(), count)
    return counts


def _count_of_action(action: type, option: Any) -> int | str:
    """A class such as that of -q sets its count as it is built."""
    try:
        count: int | str | None = action(option_strings=option.names(), dest=option.dest).nargs
    except TypeError:
        return 1
    return 1 if count is None else count


def ini_names(config: pytest.Config) -> list[str]:
    return list(getattr(parser_of(config), "_inidict", ()))


@contextlib.contextmanager
def without_assertion_rewriting(config: pytest.Config) -> Iterator[None]:
    """Around the import of our own modules. pytest would match the name of each against its patterns for test files."""
    hook: Any = getattr(config.pluginmanager, "rewrite_hook", None)
    if hook not in sys.meta_path:
        yield
        return
    place = sys.meta_path.index(hook)
    sys.meta_path.remove(hook)
    try:
        yield
    finally:
        sys.meta_path.insert(place, hook)


def exempt_from_assertion_rewriting(config: pytest.Config, package: str) -> None:
    """pytest rewrites all of an installed plugin, anew in each run where it cannot cache bytecode."""
    with contextlib.suppress(AttributeError):
        config.pluginmanager.rewrite_hook._must_rewrite.discard(package)  # type: ignore[attr-defined]


def compile_marker_expression(text: str) -> Callable[[Any], bool] | None:
    """A function of a matcher, which takes a marker's name and arguments. None leaves the error to pytest."""
    from _pytest.mark import expression

    try:
        return expression.Expression.compile(text).evaluate
    except getattr(expression, "ParseError", SyntaxError):  # SyntaxError from pytest 9
        return None


def node_id(path: str) -> Any:
    try:
        from _pytest.nodeid import NodeId
    except ImportError:  # before pytest 9.2
        return path
    return NodeId(path=path)


def id_for_report(item: pytest.Item) -> Any:
    """From pytest 9.2, a report that is given the text of a node id has to parse it again."""
    return getattr(item, "id", None) or item.nodeid


def fixture_definitions(item: pytest.Function) -> Mapping[str, Sequence[pytest.FixtureDef[Any]]]:
    """For each fixture that an item uses, its definitions, the one in force last."""
    return item._fixtureinfo.name2fixturedefs


def let_conftests_override(session: pytest.Session, names: Iterable[str]) -> None:
    """Put conftest files' fixtures of these names ahead of a plugin's that was registered after them.

    From pytest 9.1, the root conftest ranks with the plugins, where the last to be registered wins.
    """
    plugins = session.config.pluginmanager.list_name_plugin()
    defined = [each for name, plugin in plugins if name.endswith("conftest.py") for each in vars(plugin).values()]
    theirs = {each.__wrapped__ for each in defined if type(each).__name__ == "FixtureFunctionDefinition"}
    manager = getattr(session, "_fixturemanager", None)
    for name in names:
        # pytest 9.2 keeps the winner first, and earlier versions keep it last.
        winner_first = getattr(manager, "_arg2node2fixturedefs", {}).get(name, {}).get(session, [])
        winner_first.sort(key=lambda definition: definition.func not in theirs)
        winner_last = getattr(manager, "_arg2fixturedefs", {}).get(name, [])
        winner_last.sort(key=lambda definition: definition.func in theirs or bool(definition.baseid))


def planned_calls(metafunc: pytest.Metafunc) -> list[tuple[Mapping[str, Any], Sequence[str]]]:
    """For each item that a function is about to get, its parameters and the parts of its id."""
    return [(call.params, call._idlist) for call in metafunc._calls]


def rename_planned_call(metafunc: pytest.Metafunc, index: int, ids: list[str]) -> None:
    """Give one of `planned_calls` other parts for its id."""
    metafunc._calls[index] = dataclasses.replace(metafunc._calls[index], _idlist=ids)


def collect_everything_under_lf(config: pytest.Config) -> None:
    """--lf then narrows the items after they are collected and selected, so that we can tell what it left out."""
    for name in ("lfplugin-collwrapper", "lfplugin-collskip"):
        if config.pluginmanager.has_plugin(name):
            config.pluginmanager.unregister(name=name)


def set_location(item: pytest.Item, location: tuple[str, int | None, str]) -> None:
    """`Item.location` is a cached property, which pytest then need not compute."""
    vars(item)["location"] = location


def argument_names(item: pytest.Function) -> Sequence[str]:
    return item._fixtureinfo.argnames


def requested_fixtures(item: pytest.Function) -> Sequence[str]:
    """Its arguments and its autouse and `usefixtures` fixtures, without those that they ask for in turn."""
    return item._fixtureinfo.initialnames


def is_parameter(definition: pytest.FixtureDef[Any]) -> bool:
    """Whether this stands for a directly parametrized argument."""
    return definition.func.__name__ == "get_direct_param_fixture_func"


def forget_fixtures(item: pytest.Function) -> None:
    """As pytest does after an item's teardown, since the item itself stays to the end of the run."""
    vars(item).update(_request=False, funcargs=None)


def tear_down_all(session: pytest.Session) -> None:
    session._setupstate.teardown_exact(None)


def has_skipping_mark(item: pytest.Item) -> bool:
    for node in item.iter_parents():
        for mark in node.own_markers:
            if mark.name in _SKIPPING_MARKS:
                return True
    return False


def will_be_skipped(item: pytest.Item) -> bool:
    """By its marks. A mark that cannot be evaluated fails the item's setup, so that body never runs either."""
    if not has_skipping_mark(item):
        return False
    from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

    try:
        expected_failure = evaluate_xfail_marks(item)
        not_run = expected_failure and not expected_failure.run and not item.config.option.runxfail
        return bool(evaluate_skip_marks(item) or not_run)
    except (Exception, pytest.fail.Exception):
        return True


def terminal_of(config: pytest.Config) -> pytest.TerminalReporter | None:
    terminal: pytest.TerminalReporter | None = config.pluginmanager.get_plugin("terminalreporter")
    return terminal


def tell_sugar(config: pytest.Config, total: int) -> None:
    """pytest-sugar counts the items for itself, and would take the gates for more than 100%."""
    if hasattr(terminal := terminal_of(config), "tests_count"):
        vars(terminal)["tests_count"] = total


def is_on_screen(terminal: pytest.TerminalReporter) -> bool:
    isatty: Any = terminal.isatty
    return bool(isatty() if callable(isatty) else isatty)  # a plain bool in pytest 8.4.0


def is_within_bare_line(terminal: pytest.TerminalReporter) -> bool:
    """Whether a line of dots is open that `write_line` would not end, as under -q or xdist."""
    return terminal.currentfspath is None and bool(terminal.config.get_terminal_writer().width_of_current_line)


def capture_disabled(config: pytest.Config) -> contextlib.AbstractContextManager[Any]:
    capture = config.pluginmanager.get_plugin("capturemanager")
    return capture.global_and_fixture_disabled() if capture else contextlib.nullcontext()


def is_controller(config: pytest.Config) -> bool:
    return config.pluginmanager.has_plugin("dsession")


def worker_input(config: pytest.Config) -> dict[str, Any] | None:
    """What the controller gave this process, if it is a worker."""
    return getattr(config, "workerinput", None)


def distribution(config: pytest.Config) -> str:
    """The value of --dist. A worker's own option is reset to "no", but its arguments still tell."""
    return str(getattr(config.option if worker_input(config) is None else config.known_args_namespace, "dist", "no"))


def open_channel(node: Any, name: str) -> Any:
    """An execnet channel to a worker, which finds the other end under this name in its input."""
    try:
        channel = node.workerinput[name] = node.gateway.newchannel()
    except (AttributeError, TypeError):
        return None
    return channel


def is_load_scheduler(scheduler: object) -> bool:
    """Whether this is xdist's default scheduler, with the parts that ours builds on."""
    try:
        from xdist.scheduler.load import LoadScheduling
    except ImportError:
        return False
    parts = ("schedule", "check_schedule", "node2pending", "node2collection", "pending", "collection")
    return type(scheduler) is LoadScheduling and all(hasattr(scheduler, name) for name in parts)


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
