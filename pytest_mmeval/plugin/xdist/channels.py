"""The controller's line to each xdist worker. It stays idle unless a worker finds a benchmark."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from pytest_mmeval.plugin.roles import Controller

    from .scheduler import LoadScheduling

CHANNEL = "mmeval_channel"


class Channels:
    def __init__(self, activate: Callable[[], Controller]) -> None:
        self._activate = activate
        self._channels: dict[Any, Any] = {}
        self._plans: dict[Any, bytes] = {}
        self._receiving = threading.Lock()
        self.controller: Controller | None = None
        self.scheduler: LoadScheduling | None = None
        # Workers in the order of their slots. A crashed worker's slot goes to its replacement.
        self.slots: list[Any] = []
        self.show_progress: Callable[[str, bool], None] | None = None

    def send(self, node: Any, message: tuple[Any, ...]) -> None:
        with contextlib.suppress(OSError):  # it has gone already
            self._channels[node].send(message)

    def broadcast(self, message: tuple[Any, ...]) -> None:
        for node in filter(None, list(self.slots)):
            self.send(node, message)

    @pytest.hookimpl
    def pytest_configure_node(self, node: Any) -> None:
        channel = self._channels[node] = node.workerinput[CHANNEL] = node.gateway.newchannel()
        channel.setcallback(functools.partial(self._receive, node))
        if None in self.slots:
            self.slots[self.slots.index(None)] = node
        else:
            self.slots.append(node)

    @pytest.hookimpl(wrapper=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Generator[None, Any, Any]:
        from xdist.scheduler import load

        from .scheduler import LoadScheduling

        chosen = yield
        if type(chosen) is load.LoadScheduling:
            chosen = self.scheduler = LoadScheduling(config, log)
        return chosen

    @pytest.hookimpl
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        if plan := self._plans.pop(node, None):
            self._activate().welcome(node, plan)

    @pytest.hookimpl
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error and node in self.slots:
            self.slots[self.slots.index(node)] = None
            if self.controller:
                self.controller.lost(node)

    def _receive(self, node: Any, message: tuple[Any, ...]) -> None:
        """Runs on one of execnet's threads, before the worker's later events reach the main one."""
        with self._receiving:
            if message[0] == "plan":
                self._plans[node] = message[1]
            elif message[0] == "download":
                from pytest_mmeval.plugin.record.progress import DownloadProgress

                self.show_progress = self.show_progress or DownloadProgress(node.config)
                self.show_progress(*message[1:])
            elif self.controller:
                self.controller.receive(node, *message)
