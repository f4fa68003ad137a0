"""One sample's calls. All samples share the models, which find the running one through a context variable."""

from collections import Counter
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from pytest_mmeval.data.sample import Sample, variant_of
from pytest_mmeval.errors import SetupError
from pytest_mmeval.hashing import digest

from .calls import Calls
from .journal import CallResult
from .reply import ToolCall

_current: ContextVar["SampleCalls"] = ContextVar("sample_calls")


class SampleCalls:
    """Makes a sample's calls, and keeps what its record says of them: the transcript, the usage and the latency."""

    def __init__(self, sample: Sample, mode: str, shared: Calls) -> None:
        self.sample, self.shared = sample, shared
        self.benchmark = variant_of(sample).dataset.benchmark
        self.scope = f"{self.benchmark.name}/{sample.split}/{mode}/{sample.id}"
        self.transcript: list[dict[str, Any]] = []
        self.usage: dict[str, Counter[str]] = {}
        self.latency: float | None = None
        # The `finish` of the model's last reply, if that was no answer.
        self.unfinished: str | None = None
        self._times_asked: Counter[str] = Counter()

    def enter(self) -> None:
        _current.set(self)

    async def make(
        self,
        role: str,
        request: Any,
        perform: Callable[[], Awaitable[CallResult]],
        *,
        usable: Callable[[Any], bool] | None = None,
        local: bool = False,
    ) -> CallResult:
        """Answer `request`, which holds all that could change the reply, from the journal or by `perform`.

        A reply that is not `usable` is counted but never reused. A `local` call may be made under --offline.
        """
        same = digest([role, request, self.sample.repeat])
        # A body that asks the same thing twice wants two replies.
        key = f"{same}.{self._times_asked[same]}"
        self._times_asked[same] += 1
        line = await self.shared.make(key, self.scope, role, perform, usable, local)
        if not line["usable"]:
            self._times_asked[same] -= 1
        self.usage.setdefault(role, Counter()).update(line["tokens"], calls=1)
        if role in ("model", "stt"):
            self.latency = (self.latency or 0.0) + line["seconds"]
        return CallResult(line["reply"], line["tokens"], line["seconds"])

    def log(self, role: str, text: str, **details: Any) -> None:
        self.transcript.append({"role": role, "text": text, **{k: v for k, v in details.items() if v}})

    def log_tool_call(self, use: ToolCall) -> ToolCall:
        self.log("tool", use.result, name=use.name, arguments=use.arguments, refused=not use.ok)
        return use

    def log_late_tool_call(self, name: str, arguments: Any) -> ToolCall:
        return self.log_tool_call(ToolCall(name, arguments, "Not run: out of turns.", ok=False))


def sample_calls() -> SampleCalls:
    """Those of the sample whose body is running."""
    try:
        return _current.get()
    except LookupError:
        raise SetupError("models can be asked only from the body of a @benchmark test") from None
