"""The controller's channel to each xdist worker.

This loads in every run with workers, since only they can tell whether there is a benchmark. Until one says so,
it imports nothing more of ours and changes nothing.
"""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, Protocol

import pytest

from pytest_mmeval.plugin import private

if TYPE_CHECKING:
    from .messages import AudioWanted, FromController, FromWorker, Packet, RunEvent
    from .scheduler import LoadScheduling

CHANNEL = "mmeval_channel"


class WorkerListener(Protocol):
    def welcome(self, node: Any, plan: Any) -> None: ...

    def receive(self, node: Any, event: RunEvent | AudioWanted) -> None: ...

    def lost(self, node: Any) -> None: ...


class Channels:
    """`activate` gives the listener, and is first called once a worker has planned a run."""

    def __init__(self, activate: Callable[[], WorkerListener]) -> None:
        self._activate = activate
        self._channels: dict[Any, Any] = {}
        self._plans: dict[Any, Any] = {}
        self._problem: str | None = None
        self._receiving = threading.Lock()
        self._listener: WorkerListener | None = None
        self._show_download: Callable[[str, bool], None] | None = None
        self.scheduler: LoadScheduling | None = None
        # A worker's place here decides its share of --concurrency. A crashed worker's place goes to its replacement.
        self.slots: list[Any] = []

    def send(self, node: Any, message: FromController) -> None:
        from .messages import pack

        with contextlib.suppress(OSError):  # the worker has gone already
            self._channels[node].send(pack(message))

    def broadcast(self, message: FromController) -> None:
        for node in filter(None, list(self.slots)):
            self.send(node, message)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = private.open_channel(node, CHANNEL)
        if channel is None:
            return
        self._channels[node] = channel
        channel.setcallback(functools.partial(self._receive, node))
        if None in self.slots:
            self.slots[self.slots.index(None)] = node
        else:
            self.slots.append(node)

    @pytest.hookimpl(wrapper=True, optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Generator[None, Any, Any]:
        chosen = yield
        if private.is_load_scheduler(chosen):
            from .scheduler import LoadScheduling

            chosen = self.scheduler = LoadScheduling(config, log)
        return chosen

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        if self._problem:
            raise pytest.UsageError(self._problem)
        if plan := self._plans.pop(node, None):
            self._listener = self._activate()
            self._listener.welcome(node, plan)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error and node in self.slots:
            self.slots[self.slots.index(node)] = None
            if self._listener:
                self._listener.lost(node)

    def _receive(self, node: Any, packet: Packet) -> None:
        """Runs on one of execnet's threads, before the worker's later reports reach the main thread."""
        from pytest_mmeval.plugin.downloads import DownloadProgress

        from .messages import Downloading, Planned, Refused, unpack

        message: FromWorker = unpack(packet)
        with self._receiving:
            if isinstance(message, Planned):
                self._plans[node] = message.plan
            elif isinstance(message, Refused):
                self._problem = message.problem
            elif isinstance(message, Downloading):
                self._show_download = self._show_download or DownloadProgress(node.config)
                self._show_download(message.line, message.is_last)
            elif self._listener:
                self._listener.receive(node, message)
