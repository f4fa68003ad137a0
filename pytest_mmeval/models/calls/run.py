"""The one way out to anything that costs time or money."""

import traceback
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import pybase64

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.timing.times import Times
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .endpoint import Endpoint
from .journal import (
    FINDING,
    CallResult,
    EarlierReplies,
    FailedTry,
    JournalLine,
    RequestId,
    line_of,
    result_in,
    sealed,
)
from .sent_media import stored_name
from .traffic import Traffic


class NoEarlierReply(SampleError):
    pass


class CallListener(Protocol):
    def add_reply(self, line: JournalLine, reused: bool) -> None: ...

    def note(self, text: str) -> None:
        """Something for the user to know, which changes no figure."""

    def doubt(self, kind: str, text: str) -> None:
        """Something against the whole run. `SampleCalls.doubt` is for what touches one sample."""

    async def earlier_audio(self, file: str) -> bytes | None:
        """That of an earlier reply. It is fetched when it is needed, as hours of speech would fill the memory."""


class Calls:
    """What the calls of all samples in one process share.

    Every call to a model, a judge, a transcriber or a tool goes through `make`. That takes the reply from
    `earlier` if the run resumes or reuses one, and otherwise performs the call. Either way the `listener` gets a
    journal line at once, so a run that is killed loses only the calls in flight. A try that fails has a line too,
    which is counted and never reused.

    `traffic` holds the limits on the calls that are really made, and each server has one `Endpoint` here.
    """

    def __init__(self, traffic: Traffic, listener: CallListener, *, offline: bool) -> None:
        self.traffic, self.listener, self.offline = traffic, listener, offline
        self.earlier = EarlierReplies()
        self._endpoints: dict[RemoteServer, Endpoint] = {}

    def endpoint(self, remote: RemoteServer) -> Endpoint:
        if remote not in self._endpoints:
            self._endpoints[remote] = Endpoint(remote, self.traffic)
        return self._endpoints[remote]

    async def make(
        self,
        request: RequestId,
        perform: Callable[[], Awaitable[CallResult]],
        usable: Callable[[Any], bool] | None,
        local: bool,
        still_holds: Callable[[Any], bool] | None = None,
    ) -> tuple[JournalLine, CallResult]:
        role, earlier = request.role, self.earlier.find(request)
        result = await self._recall(earlier) if earlier and (not still_holds or still_holds(earlier["reply"])) else None
        if result:
            # The setup has worked before, so what is rejected now is rejected for its own sake.
            self.traffic.served[role] += 1
        elif self.offline and not local:
            raise NoEarlierReply(f"--offline, and there is no earlier reply to this {role} request")
        else:
            self.traffic.raise_if_stopped()
            earlier, result = None, await perform()
        line = line_of(request, result, usable=usable is None or usable(result.reply))
        if earlier and earlier.get("reused"):
            line["reused"] = True
        if result.audio:
            line["audio"], line["base64"] = stored_name(result.audio), pybase64.b64encode_as_string(result.audio.data)
        self.listener.add_reply(sealed(line), earlier is not None)
        return line, result

    def add_failure(self, request: RequestId, failed: FailedTry) -> JournalLine:
        line = line_of(request, CallResult(None, failed.tokens, Times(0)), usable=False)
        line["fault"], line["free"] = _described(failed.fault), failed.is_free
        self.listener.add_reply(line, False)
        return line

    def add_finding(self, sample: str, finding: dict[str, Any]) -> None:
        """It goes wherever the replies go, so a run that replays them knows it too."""
        request = RequestId(FINDING, finding, sample, 0)
        self.listener.add_reply(line_of(request, CallResult(finding, {}, Times(0)), usable=True), False)

    async def _recall(self, line: JournalLine) -> CallResult | None:
        result = result_in(line)
        if "audio" not in line:
            return result
        content = await self.listener.earlier_audio(line["audio"])
        return result._replace(audio=Audio(content)) if content else None

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()


def _described(fault: BaseException) -> str:
    """By the traceback's own means, as the text of an agent's exception may itself fail."""
    said = traceback.TracebackException(type(fault), fault, None, compact=True)
    is_ours = type(fault).__module__.startswith("pytest_mmeval.")
    return one_line(redact(str(said) if is_ours else f"{type(fault).__name__}: {said}".removesuffix(": ")), 400)
