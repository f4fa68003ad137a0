"""Who does what. One process collects, executes and records. Under xdist, the controller alone records."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, assert_never

import msgspec
import pybase64
import pytest

from pytest_mmeval import redaction
from pytest_mmeval.data.cache import ShowProgress
from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.journal import JournalLine
from pytest_mmeval.runs.plan import Plan
from pytest_mmeval.text import printable

from . import private
from .collect.bundled import BundledSuites
from .collect.collector import Collector
from .downloads import DownloadProgress
from .execute.executor import Executor
from .fixtures import make_fixtures
from .listener import ExecutorSettings, RunListener
from .options.values import RunOptions, read_options
from .record.recorder import Recorder
from .secrets import hide_secrets
from .signals import interrupt_on_sigterm
from .xdist.channels import CHANNEL, Channels
from .xdist.messages import (
    AudioSent,
    AudioWanted,
    Downloading,
    FromController,
    FromWorker,
    Inherit,
    Packet,
    Planned,
    Refused,
    RemoteRecorder,
    Replied,
    RunEvent,
    ServedElsewhere,
    Stop,
    pack,
    replay,
    unpack,
)

_HEARTBEAT_SECONDS = 0.5


@contextlib.contextmanager
def as_usage_error() -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise pytest.UsageError(printable(redaction.redact(str(error)))) from None


def choose_role(session: pytest.Session, channels: Channels | None) -> "Role":
    hide_secrets(session.config)
    interrupt_on_sigterm(session.config)
    with as_usage_error():
        if part := private.missing_part():
            raise SetupError(
                f"pytest-mmeval needs {part}, which pytest {pytest.__version__} lacks. Upgrade pytest-mmeval."
            )
        options = read_options(session.config)
        if channels:
            return Controller(session, options, channels)
        return (Alone if private.worker_input(session.config) is None else Worker)(session, options)


class _Running(ABC):
    """The part of a process that collects and executes."""

    def __init__(self, session: pytest.Session, options: RunOptions, recorder: RunListener, show: ShowProgress) -> None:
        self._session, self._options = session, options
        self._executor = Executor(session, options, recorder, show)
        # Python warns of a docstring in that library whenever it was installed without bytecode, as uv does.
        session.config.addinivalue_line("filterwarnings", "ignore:.*invalid escape sequence::.*whisper_normalizer")
        self._collector = Collector(session.config, options, self._executor.factory, show)
        fixtures = make_fixtures(self._executor)
        for name, plugin in {
            "role": self,
            "suites": BundledSuites(session.config, options),
            "collector": self._collector,
            "labels": self._collector.labels,
            "executor": self._executor,
            "warning-filters": self._executor.warning_filters,
            "fixtures": fixtures,
        }.items():
            session.config.pluginmanager.register(plugin, f"mmeval-{name}")
        private.let_conftests_override(session, vars(fixtures))

    @abstractmethod
    def announce(self, plan: Plan) -> None:
        """Give the plan to the recorder."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        try:
            with as_usage_error():
                if plan := self._collector.make_plan(session):
                    self._executor.cases = self._collector.cases
                    self.announce(plan)
        except pytest.UsageError as error:
            self.refuse(error)

    def refuse(self, error: pytest.UsageError) -> None:
        raise error

    def finish(self) -> None:
        self._executor.close()


class Alone(_Running):
    def __init__(self, session: pytest.Session, options: RunOptions) -> None:
        self._recorder = Recorder(session, options, lambda grace: self._executor.stop(grace))
        super().__init__(session, options, self._recorder, DownloadProgress(session.config))
        session.config.pluginmanager.register(self._recorder, "mmeval-recorder")

    def announce(self, plan: Plan) -> None:
        if executor_settings := self._recorder.begin(plan):
            self._executor.begin(executor_settings)

    def finish(self) -> None:
        try:
            super().finish()
        finally:
            self._recorder.finish()


class Worker(_Running):
    def __init__(self, session: pytest.Session, options: RunOptions) -> None:
        self._channel: Any = (private.worker_input(session.config) or {}).get(CHANNEL)
        if self._channel is None:
            raise SetupError("pytest-mmeval cannot reach this version of xdist's controller. Upgrade it, or pass -n 0.")
        self._recorder = RemoteRecorder(self._send)
        super().__init__(session, options, self._recorder, self._show_download)
        # If the controller dies, its workers must not go on paying for calls.
        self._channel.setcallback(self._receive, endmarker=pack(Stop(0)))

    def announce(self, plan: Plan) -> None:
        # Under work stealing, a queued item may yet go to another worker.
        if self._options.distribution != "worksteal":
            self._executor.queued = private.worker_queue(self._session.config)
        self._send(Planned(plan))

    def refuse(self, error: pytest.UsageError) -> None:
        self._executor.stop(0)
        self._send(Refused(str(error)))

    def _show_download(self, line: str, is_last: bool) -> None:
        self._send(Downloading(line, is_last))

    def _send(self, message: FromWorker) -> None:
        try:
            self._channel.send(pack(message))
        except OSError:
            self._executor.stop(0)

    def _receive(self, packet: Packet) -> None:
        message: FromController = unpack(packet)
        match message:
            case ExecutorSettings():
                self._executor.begin(message)
            case AudioSent():
                self._recorder.take_audio(message)
            case Inherit(replies):
                self._executor.inherit(replies)
            case ServedElsewhere(role):
                self._executor.served_elsewhere(role)
            case Stop(grace):
                self._executor.stop(grace)
            case _:
                assert_never(message)


class Controller:
    """Records what the workers execute. It collects nothing itself, so the first worker's plan is the run's."""

    def __init__(self, session: pytest.Session, options: RunOptions, channels: Channels) -> None:
        self._options, self._channels = options, channels
        self._recorder = Recorder(session, options, self._stop)
        self._has_plan = False
        # None while nothing is being recorded.
        self._executor_settings: ExecutorSettings | None = None
        self._replies: dict[Any, list[JournalLine]] = {}
        self._orphaned: list[JournalLine] = []
        self._stop_grace: float | None = None
        self._next_heartbeat: dict[str, float] = {}
        session.config.pluginmanager.register(self._recorder, "mmeval-recorder")

    def welcome(self, node: Any, plan: Any) -> None:
        """A worker has collected. xdist checks that all of them found the same items."""
        with as_usage_error():
            if not self._has_plan:
                first = msgspec.convert(plan, Plan)
                self._check_distribution(first)
                self._executor_settings, self._has_plan = self._recorder.begin(first), True
        if not self._executor_settings:
            return
        slot, workers = self._channels.slots.index(node), len(self._channels.slots)
        share, remainder = divmod(self._options.concurrency, workers)
        if slot < remainder:
            share += 1
        if scheduler := self._channels.scheduler:
            scheduler.shares[node] = share
            scheduler.reach = self._options.reach
        resumed = self._executor_settings.resumed + self._orphaned
        self._channels.send(node, self._executor_settings._replace(concurrency=share, resumed=resumed))
        if self._stop_grace is not None:
            self._stop(self._stop_grace)

    def receive(self, node: Any, event: RunEvent | AudioWanted) -> None:
        if isinstance(event, AudioWanted):
            content = self._recorder.stored_audio(event.file) or b""
            self._channels.send(node, AudioSent(pybase64.b64encode_as_string(content)))
            return
        if isinstance(event, Replied):
            # Keep each reply in case its worker crashes, but not its audio, which is in the run folder.
            kept = event.line.copy()
            kept.pop("base64", None)
            self._replies.setdefault(node, []).append(kept)
            role, now = event.line["role"], time.monotonic()
            if not event.reused and "fault" not in event.line and now > self._next_heartbeat.get(role, 0):
                self._next_heartbeat[role] = now + _HEARTBEAT_SECONDS
                self._channels.broadcast(ServedElsewhere(role))
        replay(event, self._recorder)

    def lost(self, node: Any) -> None:
        """Whoever inherits a crashed worker's items also gets the replies that it had paid for."""
        replies = self._replies.pop(node, [])
        self._orphaned += replies
        self._channels.broadcast(Inherit(replies))

    def finish(self) -> None:
        self._stop(0)
        self._recorder.finish()

    def _stop(self, grace: float) -> None:
        self._stop_grace = grace
        if scheduler := self._channels.scheduler:
            scheduler.stopped = bool(self._executor_settings)
        if self._executor_settings:
            self._channels.broadcast(Stop(grace))

    def _check_distribution(self, plan: Plan) -> None:
        workers, mode = len(self._channels.slots), self._options.distribution
        if plan.items and mode == "each":
            raise SetupError("--dist=each would ask every sample once for each worker. Use --repeats for that.")
        if plan.items and self._channels.scheduler is None and self._options.concurrency < workers:
            raise SetupError(f"--dist={mode} needs --concurrency of at least {workers}, one for each worker")


Role = Alone | Worker | Controller
