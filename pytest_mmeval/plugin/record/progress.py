"""What the terminal shows while the run goes on."""

import time
from collections import Counter

import pytest

from pytest_mmeval.metric import Metric
from pytest_mmeval.plugin import private
from pytest_mmeval.runs.plan import Plan
from pytest_mmeval.runs.record import Record, ResultKey
from pytest_mmeval.runs.result import Result
from pytest_mmeval.stats.estimators import RunningMean
from pytest_mmeval.stats.pooled import RunningPooled
from pytest_mmeval.text import count, printable

_FIRST_SECONDS = 1.0
# Lines come ever more slowly, down to one in this many seconds.
_SLOWEST_ON_SCREEN, _SLOWEST_IN_LOG = 10, 30


class RunProgress:
    """Now and then, a line with the count, the running scores and the time left."""

    def __init__(self, config: pytest.Config, plan: Plan) -> None:
        self._terminal = private.terminal_of(config) if config.get_verbosity() >= -1 else None
        self._plans = {result.key: result for result in plan.results}
        self._total = len(plan.items)
        self._running: dict[tuple[ResultKey, str], RunningMean | RunningPooled] = {}
        self._metrics: dict[tuple[ResultKey, str], Metric] = {}
        self._uncounted: dict[ResultKey, list[Record]] = {}
        self._outcomes: Counter[str] = Counter()
        self._start = self._first = time.monotonic()
        self._interval = _FIRST_SECONDS
        self._next = self._start + _FIRST_SECONDS

    def add(self, record: Record) -> None:
        if not self._outcomes:
            self._first = time.monotonic()
            self._next = max(self._next, self._first + _FIRST_SECONDS / 2)
        self._outcomes[record.outcome] += 1
        if self._terminal:
            self._uncounted.setdefault(record.result_key, []).append(record)

    def _count(self, result: Result) -> None:
        """Adds a result's newest records to its running score."""
        name = result.headline
        if name is None:
            return
        key, metric = (result.plan.key, name), result.metrics[name]
        for record in result.records:
            if (value := result.read(name, record)) is not None:
                if key not in self._running:
                    self._running[key] = metric.estimator.running()
                self._running[key].add(value)
        # An undeclared metric is a share only until some value is no truth value.
        if key not in self._metrics or not metric.is_share:
            self._metrics[key] = metric

    def show_if_due(self, done: int) -> None:
        now = time.monotonic()
        if self._terminal is None or now < self._next or not 1 < done < self._total:
            return
        self._interval = min(
            self._interval * 1.5, _SLOWEST_ON_SCREEN if private.is_on_screen(self._terminal) else _SLOWEST_IN_LOG
        )
        self._next = now + self._interval
        for result_key, records in self._uncounted.items():
            self._count(Result(self._plans[result_key], records))
        self._uncounted.clear()
        pieces = [f"{done:,}/{self._total:,}"]
        for (key, name), running in self._running.items():
            pieces.append(f"{self._plans[key].title} {name} {self._metrics[key, name].show(running.figure)}")
        if errors := self._outcomes["error"]:
            pieces.append(count(errors, "error"))
        pieces.append(f"about {_duration((now - self._first) / (done - 1) * (self._total - done))} left")
        if private.is_within_bare_line(self._terminal):
            self._terminal.line("")
        self._terminal.write_line(printable(" · ".join(pieces)), cyan=True)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
