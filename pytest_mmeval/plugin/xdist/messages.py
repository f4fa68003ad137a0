"""What a worker and the controller say to each other."""

import asyncio
import queue
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple, assert_never, get_args

import pybase64

from pytest_mmeval.jsonio import dumps, loads
from pytest_mmeval.models.calls.journal import JournalLine
from pytest_mmeval.plugin.listener import ExecutorSettings, RunListener
from pytest_mmeval.redaction import redact


class Planned(NamedTuple):
    """The worker has collected. `plan` is a Plan as JSON."""

    plan: Any


class Refused(NamedTuple):
    """The worker has collected, and found a mistake. Before 3.9, xdist would lose a usage error that it raised."""

    problem: str


class Downloading(NamedTuple):
    line: str
    is_last: bool


class Replied(NamedTuple):
    line: JournalLine
    reused: bool


class Doubted(NamedTuple):
    kind: str
    text: str


class Noted(NamedTuple):
    text: str


class Halted(NamedTuple):
    reason: str


class Started(NamedTuple):
    bodies: int


class AudioWanted(NamedTuple):
    """That of an earlier reply. A worker may be on another machine, without the run folders."""

    file: str


class AudioSent(NamedTuple):
    # Empty if the file is gone.
    base64: str


class Inherit(NamedTuple):
    """The replies that a crashed worker had paid for."""

    replies: list[JournalLine]


class ServedElsewhere(NamedTuple):
    role: str


class Stop(NamedTuple):
    grace: float


RunEvent = Replied | Doubted | Noted | Halted | Started
FromWorker = Planned | Refused | Downloading | AudioWanted | RunEvent
FromController = ExecutorSettings | AudioSent | Inherit | ServedElsewhere | Stop

# execnet carries only built-in types, so a message travels as its place in this list and its fields as JSON.
_TYPES = get_args(FromWorker | FromController)
Packet = tuple[int, bytes]


def pack(message: FromWorker | FromController) -> Packet:
    return _TYPES.index(type(message)), dumps(list(message))


def unpack(packet: Packet) -> Any:
    return _TYPES[packet[0]](*loads(packet[1]))


class RemoteRecorder:
    """The recorder, as a worker sees it. `replay` makes the same calls at the other end.

    Messages lose their secrets here, since the controller has not met those that a fixture brought.
    """

    def __init__(self, send: Callable[[FromWorker], None]) -> None:
        self._send = send
        self._awaited: queue.SimpleQueue[Future[str]] = queue.SimpleQueue()

    async def earlier_audio(self, file: str) -> bytes | None:
        """Only the event loop's thread asks, and the controller answers in order."""
        answer: Future[str] = Future()
        # Once running, it cannot be cancelled before its turn.
        answer.set_running_or_notify_cancel()
        self._awaited.put(answer)
        self._send(AudioWanted(file))
        return pybase64.b64decode(await asyncio.wrap_future(answer)) or None

    def take_audio(self, sent: AudioSent) -> None:
        self._awaited.get_nowait().set_result(sent.base64)

    def add_reply(self, line: JournalLine, reused: bool) -> None:
        self._send(Replied(line, reused))

    def doubt(self, kind: str, text: str) -> None:
        self._send(Doubted(kind, redact(text)))

    def note(self, text: str) -> None:
        self._send(Noted(redact(text)))

    def halt(self, reason: str) -> None:
        self._send(Halted(redact(reason)))

    def count_started(self, bodies: int) -> None:
        self._send(Started(bodies))


def replay(event: RunEvent, recorder: RunListener) -> None:
    match event:
        case Replied(line, reused):
            recorder.add_reply(line, reused)
        case Doubted(kind, text):
            recorder.doubt(kind, text)
        case Noted(text):
            recorder.note(text)
        case Halted(reason):
            recorder.halt(reason)
        case Started(bodies):
            recorder.count_started(bodies)
        case _:
            assert_never(event)
