"""One sample's dealings with models. Models are shared; they find the sample through a context variable."""

from __future__ import annotations

from collections import Counter
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from pytest_mmeval.data.sample import Sample, variant_of
from pytest_mmeval.errors import SetupError

from .reply import ToolCall

if TYPE_CHECKING:
    from .calls import Calls

_current: ContextVar[SampleCalls] = ContextVar("trial")


class SampleCalls:
    def __init__(self, sample: Sample, mode: str, calls: Calls) -> None:
        self.sample, self.calls = sample, calls
        self.benchmark = variant_of(sample).dataset.benchmark
        self.scope = f"{self.benchmark.name}/{sample.split}/{mode}/{sample.id}"
        self.transcript: list[dict[str, Any]] = []
        self.usage: dict[str, Counter[str]] = {}
        self.latency: float | None = None
        # Why a reply was no answer: refused, cut_off or out_of_turns.
        self.unfinished: str | None = None
        self.asked: Counter[str] = Counter()

    def enter(self) -> None:
        _current.set(self)

    def log(self, role: str, text: str, **details: Any) -> None:
        self.transcript.append({"role": role, "text": text, **{k: v for k, v in details.items() if v}})

    def log_tool_call(self, use: ToolCall) -> ToolCall:
        self.log("tool", use.result, name=use.name, arguments=use.arguments, refused=not use.ok)
        return use

    def count(self, role: str, tokens: dict[str, int], seconds: float) -> None:
        self.usage.setdefault(role, Counter()).update(tokens, calls=1)
        if role in ("model", "stt"):
            self.latency = (self.latency or 0.0) + seconds


def sample_calls() -> SampleCalls:
    try:
        return _current.get()
    except LookupError:
        raise SetupError("models can be asked only from the body of a @benchmark test") from None


def not_run(name: str, arguments: Any) -> ToolCall:
    """Record a tool call that came too late to be run."""
    return sample_calls().log_tool_call(ToolCall(name, arguments, "Not run: out of turns.", ok=False))
