"""Reports an item whose body has run ahead, where its setup, call and teardown would have nothing left to do.

Those phases are a third of a quick run's time: each swaps the capture and the log handlers, and calls a dozen hooks.
"""

import time
from collections.abc import Callable
from typing import Any, Literal

import pytest

from pytest_mmeval.plugin import private

from .job import Job
from .wiring import wiring_of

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
# anyio comes with our own dependencies, and its hooks act only on fixtures and tests that are async to pytest.
_KNOWN_PACKAGES = ("_pytest", "pytest_mmeval", "anyio")
_OPTIONS_THAT_WATCH = ("setupshow", "setuponly", "setupplan")
# With these, a failure may end the session. That item's teardown must then be real, since it ends every fixture.
_OPTIONS_THAT_STOP = ("maxfail", "stepwise")


class DirectReports:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._is_unwatched: bool | None = None

    def suit(self, item: pytest.Function, nextitem: pytest.Item | None, job: Job) -> bool:
        # The last item of a module or a class tears that down.
        if nextitem is None or nextitem.parent is not item.parent:
            return False
        if not job.done.is_set() or job.error or job.output is None or job.output.pieces:
            return False
        return not (wiring_of(item).has_users_fixtures or private.has_skipping_mark(item)) and self._nobody_watches()

    def send(self, item: pytest.Function, settle: Callable[[pytest.TestReport], None]) -> None:
        """The same three reports as pytest would make. `settle` completes that of the call."""
        hook, location = item.ihook, item.location
        keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)

        def passed(when: Literal["setup", "call", "teardown"]) -> pytest.TestReport:
            now = time.time()
            details: dict[str, Any] = {"start": now, "stop": now, "user_properties": item.user_properties}
            return pytest.TestReport(item.nodeid, location, keywords, "passed", None, when, **details)

        hook.pytest_runtest_logstart(nodeid=item.nodeid, location=location)
        hook.pytest_runtest_logreport(report=passed("setup"))
        settle(report := passed("call"))
        hook.pytest_runtest_logreport(report=report)
        hook.pytest_runtest_logreport(report=passed("teardown"))
        hook.pytest_runtest_logfinish(nodeid=item.nodeid, location=location)
        private.forget_fixtures(item)

    def _nobody_watches(self) -> bool:
        """Decided when items are running, by when every conftest has been loaded."""
        if self._is_unwatched is None:
            hooks = (getattr(self._config.hook, name) for name in _PHASE_HOOKS)
            modules = {getattr(each.function, "__module__", "") for hook in hooks for each in hook.get_hookimpls()}
            has_strangers = any(str(module).partition(".")[0] not in _KNOWN_PACKAGES for module in modules)
            is_asked_for = any(self._config.getoption(name, False) for name in _OPTIONS_THAT_WATCH + _OPTIONS_THAT_STOP)
            self._is_unwatched = not (has_strangers or is_asked_for)
        return self._is_unwatched
