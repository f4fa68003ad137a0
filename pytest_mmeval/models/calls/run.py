"""The calls of a whole run: the one way out to anything that costs time or money."""

import contextvars
import queue
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import pybase64

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.models.timing.times import Times

from .endpoint import Endpoint
from .faults import described, is_free
from .journal import (
    FINDING,
    CallResult,
    EarlierReplies,
    JournalLine,
    RequestId,
    Tokens,
    line_of,
    result_in,
    sealed,
)
from .resources import Resources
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

    `traffic` holds the limits on the calls that are really made, and `resources` what the backends keep open
    for the run. All of those are opened before the first such call, so that no call is timed while a model loads, and a
    run that only replays opens none.
    """

    def __init__(self, traffic: Traffic, listener: CallListener, *, offline: bool, workers: int = 1) -> None:
        self.traffic, self.listener, self.offline = traffic, listener, offline
        # How many processes make the run's calls. Each opens its own resources.
        self.workers = workers
        # Lines about a resource that is slow to open, each with whether it is the last. pytest's thread shows them.
        self.progress: queue.SimpleQueue[tuple[str, bool]] = queue.SimpleQueue()
        self.earlier = EarlierReplies()
        # They belong to no one sample, so they are not opened in the context of the first.
        self.resources = Resources(listener.note, contextvars.Context())
        # The resources of each sample that has any and has not closed them yet.
        self.resources_of_samples: set[Resources] = set()
        self._endpoints: dict[tuple[str, str, str | None], Endpoint] = {}

    def endpoint(self, role: str, address: str, model: str | None = None) -> Endpoint:
        key = role, address, model
        if key not in self._endpoints:
            self._endpoints[key] = Endpoint(role, address, self.traffic)
        return self._endpoints[key]

    async def make(
        self,
        request: RequestId,
        perform: Callable[[], Awaitable[CallResult]],
        usable: Callable[[Any], bool] | None,
        local: bool,
        still_holds: Callable[[Any], bool] | None = None,
    ) -> tuple[JournalLine, CallResult]:
        earlier = self.earlier.find(request)
        result = None
        if earlier and (still_holds is None or still_holds(earlier["reply"])):
            result = await self._recall(earlier)
        if result:
            # This shows that the setup works, so a request that is rejected later does not stop the run.
            self.traffic.served[request.role] += 1
        elif self.offline and not local:
            raise NoEarlierReply(f"--offline, and there is no earlier reply to this {request.role} request")
        else:
            if self.resources.has_unopened and not (self.offline or self.traffic.stopped):
                await self.resources.open_all()
            self.traffic.raise_if_stopped()
            earlier, result = None, await perform()
        line = line_of(request, result, usable=usable is None or usable(result.reply))
        if earlier and earlier.get("reused"):
            line["reused"] = True
        if result.audio:
            line["audio"], line["base64"] = stored_name(result.audio), pybase64.b64encode_as_string(result.audio.data)
        self.listener.add_reply(sealed(line), earlier is not None)
        return line, result

    def add_failure(self, request: RequestId, fault: BaseException, tokens: Tokens) -> JournalLine:
        """Journal a try that gave no reply. `tokens` are those that the server counted all the same."""
        line = line_of(request, CallResult(None, tokens, Times(0)), usable=False)
        line["fault"] = described(fault)
        line["free"] = is_free(fault) and not any(tokens.values())
        self.listener.add_reply(line, False)
        return line

    def add_finding(self, sample: str, finding: dict[str, Any]) -> None:
        """Journal what a check for dropped media found, so that a run which replays the replies knows it too."""
        request = RequestId(FINDING, finding, sample, 0)
        self.listener.add_reply(line_of(request, CallResult(finding, {}, Times(0)), usable=True), False)

    async def _recall(self, line: JournalLine) -> CallResult | None:
        """None if the reply's audio is lost."""
        result = result_in(line)
        if "audio" not in line:
            return result
        content = await self.listener.earlier_audio(line["audio"])
        return result._replace(audio=Audio(content)) if content else None

    async def close(self) -> None:
        """A sample's connection may rest on a session of the run, so the samples' resources go first."""
        while self.resources_of_samples:
            await self.resources_of_samples.pop().close()
        await self.resources.close()
