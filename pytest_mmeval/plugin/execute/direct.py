"""Reports an item whose body has run ahead, where its setup, call and teardown would have nothing left to do.

Those phases are a third of a quick run's time: each swaps the capture and the log handlers, and calls a dozen hooks.
"""

import functools
import time
from typing import Literal

import pytest

from pytest_mmeval.plugin import private

from . import outcomes
from .job import Job
from .wiring import wiring_of

_Keywords = dict[str, Literal[1]]

# Whoever else implements one of these expects to see every item pass through it.
_PHASE_HOOKS = (
    "pytest_runtest_protocol",
    "pytest_runtest_setup",
    "pytest_fixture_setup",
    "pytest_runtest_call",
    "pytest_pyfunc_call",
    "pytest_runtest_makereport",
    "pytest_runtest_teardown",
)
_REPORT_HOOKS = ("pytest_runtest_logreport", "pytest_report_teststatus")
_PROGRESS_HOOKS = ("pytest_runtest_logstart", "pytest_runtest_logfinish")
# anyio comes with our own dependencies, and its hooks act only on fixtures and tests that are async to pytest.
_KNOWN_PACKAGES = ("_pytest", "pytest_mmeval", "anyio")
_OPTIONS_THAT_WATCH = ("setupshow", "setuponly", "setupplan")
# With these, a failure may end the session. That item's teardown must then be real, since it ends every fixture.
_OPTIONS_THAT_STOP = ("maxfail", "stepwise")


class DirectReports:
    """Who else listens is decided once collection is over, by when every conftest has been loaded."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    @property
    def may_replace_loop(self) -> bool:
        """Whether we may go through the items in the place of pytest. Under xdist, a worker has a loop of its own."""
        loops = self._config.hook.pytest_runtestloop.get_hookimpls()
        has_another = any(_is_strangers(each.function) for each in loops if not (each.wrapper or each.hookwrapper))
        # Outside pytest's protocol, nothing would catch the warnings of another plugin's hooks.
        is_heard = self._has_strangers(*_REPORT_HOOKS, *_PROGRESS_HOOKS)
        return self._are_phases_unwatched and not (has_another or is_heard)

    def suit(self, item: pytest.Function, nextitem: pytest.Item | None, job: Job) -> bool:
        # The last item of a module or a class tears that down.
        if nextitem is None or nextitem.parent is not item.parent or not self._are_phases_unwatched:
            return False
        if not job.is_done or job.error or job.output is None or job.output.pieces:
            return False
        return not (wiring_of(item).has_users_fixtures or private.has_skipping_mark(item))

    def send(self, item: pytest.Function, job: Job, *, strict: bool) -> None:
        """Another plugin gets the same three reports as pytest would make.

        pytest's own plugins seldom have a use for a setup that passed, or for the keywords.
        """
        hook, nodeid, location = item.ihook, item.nodeid, item.location
        keywords: _Keywords = {}
        hook.pytest_runtest_logstart(nodeid=nodeid, location=location)
        if self._are_reports_watched:
            keywords = dict.fromkeys(item.keywords, 1)
            hook.pytest_runtest_logreport(report=_passed(item, "setup", keywords))
        report = _passed(item, "call", keywords)
        outcomes.settle(report, item, None, job, strict=strict)
        hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logreport(report=_passed(item, "teardown", keywords))
        hook.pytest_runtest_logfinish(nodeid=nodeid, location=location)
        private.forget_fixtures(item)

    @functools.cached_property
    def _are_phases_unwatched(self) -> bool:
        is_asked_for = any(self._config.getoption(name, False) for name in _OPTIONS_THAT_WATCH + _OPTIONS_THAT_STOP)
        return not (is_asked_for or self._has_strangers(*_PHASE_HOOKS))

    @functools.cached_property
    def _are_reports_watched(self) -> bool:
        # In that style, the terminal counts setups to find the end of a module.
        config = self._config
        shows_times = config.pluginmanager.has_plugin("terminal") and config.getini("console_output_style") == "times"
        return shows_times or self._has_strangers(*_REPORT_HOOKS)

    def _has_strangers(self, *hooks: str) -> bool:
        callers = [getattr(self._config.hook, name) for name in hooks]
        return any(_is_strangers(each.function) for caller in callers for each in caller.get_hookimpls())


def _is_strangers(hook: object) -> bool:
    """Whether it is of a plugin or a conftest that we do not know."""
    return str(getattr(hook, "__module__", "")).partition(".")[0] not in _KNOWN_PACKAGES


def _passed(item: pytest.Item, when: Literal["setup", "call", "teardown"], keywords: _Keywords) -> pytest.TestReport:
    now = time.time()
    return pytest.TestReport(
        private.id_for_report(item),
        item.location,
        keywords,
        "passed",
        None,
        when,
        start=now,
        stop=now,
        user_properties=item.user_properties,
    )
