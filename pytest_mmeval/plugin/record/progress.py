"""What the terminal shows while data downloads and while the run goes on."""

import contextlib
import time
from collections import Counter

import pytest

from pytest_mmeval.metric import UNBOUNDED, Metric
from pytest_mmeval.results.plan import Plan
from pytest_mmeval.results.record import Record, ResultKey
from pytest_mmeval.text import count, printable

_FIRST_SECONDS = 1.0
# Lines come ever more slowly, down to one in this many seconds.
_SLOWEST_ON_SCREEN, _SLOWEST_IN_LOG = 10, 30


def terminal_of(config: pytest.Config) -> pytest.TerminalReporter | None:
    terminal: pytest.TerminalReporter | None = config.pluginmanager.get_plugin("terminalreporter")
    return terminal


class DownloadProgress:
    """A bar that redraws itself on a screen, and a line now and then in a log."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._next_line = 0.0

    def __call__(self, line: str, is_last: bool) -> None:
        terminal = terminal_of(self._config)
        if terminal is None or not (terminal.isatty() or is_last or time.monotonic() >= self._next_line):
            return
        self._next_line = time.monotonic() + _SLOWEST_ON_SCREEN
        capture = self._config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
            end = "" if terminal.isatty() and not is_last else "\n"
            terminal.write(("\r" if terminal.isatty() else "") + printable(line) + end, flush=True)


class RunProgress:
    """Now and then, a line with the count, the running scores and the time left."""

    def __init__(self, config: pytest.Config, plan: Plan) -> None:
        self._terminal = terminal_of(config) if config.get_verbosity() >= -1 else None
        self._plans = {result.key: result for result in plan.results}
        self._total = len(plan.items)
        self._sums: dict[tuple[ResultKey, str], list[float]] = {}
        self._truths: dict[tuple[ResultKey, str], bool] = {}
        self._outcomes: Counter[str] = Counter()
        self._start = self._first = time.monotonic()
        self._interval = _FIRST_SECONDS
        self._next = self._start + _FIRST_SECONDS

    def add(self, record: Record) -> None:
        if not self._outcomes:
            self._first = time.monotonic()
            self._next = max(self._next, self._first + _FIRST_SECONDS / 2)
        self._outcomes[record.outcome] += 1
        preferred = self._plans[record.result_key].headline or [record.asserted or "", *record.scores]
        if name := next((name for name in preferred if name in record.scores), None):
            key, value = (record.result_key, name), record.scores[name]
            total, n = self._sums.get(key, (0, 0))
            self._sums[key] = [total + value, n + 1]
            self._truths[key] = self._truths.get(key, True) and type(value) is int

    def show_if_due(self, done: int) -> None:
        now = time.monotonic()
        if self._terminal is None or now < self._next or not 1 < done < self._total:
            return
        self._interval = min(self._interval * 1.5, _SLOWEST_ON_SCREEN if self._terminal.isatty() else _SLOWEST_IN_LOG)
        self._next = now + self._interval
        pieces = [f"{done:,}/{self._total:,}"]
        for (key, name), (total, n) in self._sums.items():
            plan = self._plans[key]
            metric = plan.metrics.get(name) or (Metric() if self._truths[key, name] else UNBOUNDED)
            pieces.append(f"{plan.title} {name} {metric.show(total / n)}")
        if errors := self._outcomes["error"]:
            pieces.append(count(errors, "error"))
        pieces.append(f"about {_duration((now - self._first) / (done - 1) * (self._total - done))} left")
        if self._terminal.currentfspath is None and self._terminal.config.get_terminal_writer().width_of_current_line:
            self._terminal.line("")
        self._terminal.write_line(printable(" · ".join(pieces)), cyan=True)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
