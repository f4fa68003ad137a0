"""Python functions as models: the user's own agent, and a suite's oracle and baseline."""

import asyncio
import dataclasses
import functools
import time
from collections.abc import Callable, Mapping
from typing import Any

from pytest_mmeval.data.media.audio import Audio
from pytest_mmeval.data.sample import without_answer
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.calls import Calls
from pytest_mmeval.models.functions import Function, call
from pytest_mmeval.models.hosted import encode
from pytest_mmeval.models.journal import CallResult
from pytest_mmeval.models.reply import Question, Reply, ToolCall
from pytest_mmeval.models.sample_calls import sample_calls

from .agent_call import OFFERED, AgentCall


class Agent:
    """`identity` is what, beside the question, the journal knows this agent by."""

    def __init__(
        self, function: Callable[..., Any], role: str, identity: str, calls: Calls, params: Mapping[str, Any]
    ) -> None:
        offered = ("audio", "params") if role == "stt" else OFFERED
        self._function = Function(function, offered, identity)
        self._role, self._identity, self._calls, self._params = role, identity, calls, params

    @classmethod
    def of_object(cls, model: Any, role: str, identity: str, calls: Calls) -> "Agent":
        """For anything with an `ask(*parts)` method."""

        async def ask(parts: list[Any], tools: dict[str, Any]) -> Any:
            return await call(model.ask, *parts, **({"tools": tools} if tools else {}))

        return cls(ask, role, identity, calls, {})

    async def transcribe(self, clip: Audio) -> str:
        return (await self.answer(Question([clip]))).text

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        for media in question.media:
            if media.given or question.transcript is None:
                await encode(media, None)
        performed = False

        async def perform() -> CallResult:
            nonlocal performed
            performed = True
            async with self._calls.limiter(f"{self._role} {self._identity}"):
                self._calls.raise_if_stopped()
                start = time.perf_counter()
                try:
                    async with asyncio.timeout(self._calls.timeout) as deadline:
                        reply = await AgentCall(question).ask(self._function, self._identity, params=dict(self._params))
                except TimeoutError:
                    if not deadline.expired():
                        raise
                    raise SampleError(
                        f"{self._identity} gave no reply in {self._calls.timeout:g} s (--request-timeout)"
                    ) from None
            return CallResult(dataclasses.asdict(reply), {}, round(time.perf_counter() - start, 4))

        parts = [p if isinstance(p, str) else {p.kind: p.given and p.digest} for p in question.parts]
        tools = [(tool.schema, tool.source, question.max_turns) for tool in question.tools]
        request = [self._identity, parts, question.transcript, question.system, self._params, tools]
        answer = await self._calls.make(
            self._role, request, perform, usable=(lambda reply: usable(reply["text"])) if usable else None
        )
        tool_calls = tuple(ToolCall(**use) for use in answer.reply["tool_calls"])
        for use in () if performed else tool_calls:
            sample_calls().log_tool_call(use)
        return Reply(**{**answer.reply, "tool_calls": tool_calls})


class SuiteMethod:
    """`oracle` or `baseline`: whatever the sample's own benchmark declares under that name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def check(self, benchmark: Benchmark) -> None:
        _declared(benchmark, self._name)

    async def answer(self, question: Question) -> Reply:
        trial = sample_calls()
        sample = trial.sample if self._name == "oracle" else without_answer(trial.sample)
        return await AgentCall(question).ask(
            _declared(trial.benchmark, self._name), self._name, params={}, sample=sample
        )


@functools.lru_cache(maxsize=64)
def _declared(benchmark: Benchmark, name: str) -> Function:
    async def stated_answer(sample: Any) -> Any:
        return sample[benchmark.answer[0]]

    function = (benchmark.oracle or stated_answer) if name == "oracle" else benchmark.baseline
    if function is None:
        raise SetupError(f"{benchmark.name} has no baseline. Declare one with @benchmark(…, baseline=…).")
    return Function(function, ("sample", *OFFERED), f"{benchmark.name}'s {name}")
