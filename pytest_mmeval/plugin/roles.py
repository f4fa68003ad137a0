"""Who does what. One process collects, executes and records; under xdist the controller alone records."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import orjson
import pytest

from pytest_mmeval import redaction
from pytest_mmeval.errors import SetupError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.models.journal import JournalLine
from pytest_mmeval.results.plan import Plan
from pytest_mmeval.text import printable

from . import private
from .collect.bundled import BundledSuites
from .collect.collector import Collector
from .execute.executor import Executor
from .fixtures import make_fixtures
from .options.values import RunOptions, read_options
from .record.progress import DownloadProgress
from .record.recorder import Recorder
from .xdist.channels import CHANNEL

if TYPE_CHECKING:
    from .xdist.channels import Channels

_HEARTBEAT_SECONDS = 0.5


@contextlib.contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise pytest.UsageError(printable(redaction.redact(str(error)))) from None


def choose_role(session: pytest.Session, channels: Channels | None) -> Role:
    redaction.hide_environment_keys()
    with as_usage_error():
        options = read_options(session.config)
        if channels:
            return Controller(session, options, channels)
        return (Worker if hasattr(session.config, "workerinput") else Alone)(session, options)


class _Running:
    """The part of a process that collects and executes."""

    def __init__(self, session: pytest.Session, options: RunOptions) -> None:
        self._session, self._options = session, options
        self._executor = Executor(session, options, self.tell)
        self._collector = Collector(session.config, options, self._executor.factory, self.show_download)
        for name, plugin in {
            "role": self,
            "suites": BundledSuites(session.config, options),
            "collector": self._collector,
            "executor": self._executor,
            "fixtures": make_fixtures(self._executor),
        }.items():
            session.config.pluginmanager.register(plugin, f"mmeval-{name}")

    def tell(self, event: str, *details: Any) -> None:
        """Pass an event to the recorder. Any thread may."""
        raise NotImplementedError

    def show_download(self, line: str, is_last: bool) -> None:
        raise NotImplementedError

    def announce(self, plan: Plan) -> None:
        raise NotImplementedError

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        with as_usage_error():
            if plan := self._collector.make_plan(session):
                self._executor.cases = self._collector.cases
                self.announce(plan)

    def finish(self) -> None:
        self._executor.close()


class Alone(_Running):
    def __init__(self, session: pytest.Session, options: RunOptions) -> None:
        self._show = DownloadProgress(session.config)
        self._recorder = Recorder(session, options, lambda grace: self._executor.stop(grace))
        super().__init__(session, options)
        session.config.pluginmanager.register(self._recorder, "mmeval-recorder")

    def tell(self, event: str, *details: Any) -> None:
        self._recorder.receive(event, *details)

    def show_download(self, line: str, is_last: bool) -> None:
        self._show(line, is_last)

    def announce(self, plan: Plan) -> None:
        if self._recorder.begin(plan):
            self._executor.begin(self._options.concurrency, True, *self._recorder.earlier_replies)

    def finish(self) -> None:
        try:
            super().finish()
        finally:
            self._recorder.finish()


class Worker(_Running):
    def __init__(self, session: pytest.Session, options: RunOptions) -> None:
        self._channel = vars(session.config)["workerinput"][CHANNEL]
        super().__init__(session, options)
        # If the controller dies, its workers must not go on paying for calls.
        self._channel.setcallback(self._receive, endmarker=("stop", b"[0]"))

    def tell(self, event: str, *details: Any) -> None:
        self._send(event, dumps(details))

    def show_download(self, line: str, is_last: bool) -> None:
        self._send("download", line, is_last)

    def announce(self, plan: Plan) -> None:
        # Under work stealing, a queued item may yet go to another worker.
        if self._options.distribution != "worksteal":
            self._executor.queued = private.worker_queue(self._session.config)
        self._send("plan", dumps(plan))

    def _send(self, *message: Any) -> None:
        try:
            self._channel.send(message)
        except OSError:
            self._executor.stop(0)

    def _receive(self, message: tuple[str, bytes]) -> None:
        getattr(self._executor, message[0])(*orjson.loads(message[1]))


class Controller:
    def __init__(self, session: pytest.Session, options: RunOptions, channels: Channels) -> None:
        self._options, self._channels = options, channels
        self._recorder = Recorder(session, options, self._stop)
        self._recording: bool | None = None
        self._replies: dict[Any, list[JournalLine]] = {}
        self._orphaned: list[JournalLine] = []
        self._stop_grace: float | None = None
        self._next_heartbeat: dict[str, float] = {}
        channels.controller = self
        session.config.pluginmanager.register(self._recorder, "mmeval-recorder")

    def welcome(self, node: Any, plan: bytes) -> None:
        """A worker has collected. The first one's plan is the run's; xdist checks that the others agree."""
        with as_usage_error():
            if self._recording is None:
                first = Plan.from_json(orjson.loads(plan))
                self._check_distribution(first)
                self._recording = self._recorder.begin(first)
        if not self._recording:
            return
        slot, workers = self._channels.slots.index(node), len(self._channels.slots)
        share = self._options.concurrency // workers + (slot < self._options.concurrency % workers)
        if scheduler := self._channels.scheduler:
            scheduler.shares[node] = share
            scheduler.reach = self._options.reach
        resumed, reused = self._recorder.earlier_replies
        self._channels.send(node, ("begin", dumps([share, slot == 0, resumed + self._orphaned, reused])))
        if self._stop_grace is not None:
            self._stop(self._stop_grace)

    def receive(self, node: Any, event: str, encoded: bytes) -> None:
        details = orjson.loads(encoded)
        if event == "reply":
            self._replies.setdefault(node, []).append(details[0])
            role, now = details[0]["role"], time.monotonic()
            if not details[1] and now > self._next_heartbeat.get(role, 0):
                self._next_heartbeat[role] = now + _HEARTBEAT_SECONDS
                self._channels.broadcast(("served_elsewhere", dumps([role])))
        self._recorder.receive(event, *details)

    def lost(self, node: Any) -> None:
        """Whoever inherits a crashed worker's items also gets the replies that it had paid for."""
        replies = self._replies.pop(node, [])
        self._orphaned += replies
        self._channels.broadcast(("know", dumps([replies])))

    def finish(self) -> None:
        self._stop(0)
        self._recorder.finish()

    def _stop(self, grace: float) -> None:
        self._stop_grace = grace
        if scheduler := self._channels.scheduler:
            scheduler.stopped = bool(self._recording)
        if self._recording:
            self._channels.broadcast(("stop", dumps([grace])))

    def _check_distribution(self, plan: Plan) -> None:
        workers, mode = len(self._channels.slots), self._options.distribution
        if plan.items and mode == "each":
            raise SetupError("--dist=each would ask every sample once for each worker. Use --repeats for that.")
        if plan.items and self._channels.scheduler is None and self._options.concurrency < workers:
            raise SetupError(f"--dist={mode} needs --concurrency of at least {workers}, one for each worker")


Role = Alone | Worker | Controller
