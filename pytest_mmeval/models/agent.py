"""Python functions as models: the user's own agent, and a suite's oracle and baseline."""

import asyncio
import dataclasses
import functools
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ..data.audio import Audio
from ..data.sample import without_answer
from ..definition import Benchmark
from ..errors import SampleError, SetupError
from ..jsonio import dumps
from ..text import encodable
from .calls import Calls
from .functions import Function, call
from .hosted import encode
from .journal import Answer
from .reply import Question, Reply, ToolCall
from .tools import Tool, use_tool
from .trial import current_trial

_OFFERED = ("prompt", "audio", "image", "transcript", "media", "parts", "system", "params", "tools")


def as_reply(returned: Any, label: str) -> Reply:
    if isinstance(returned, Reply):
        return returned
    if isinstance(returned, list | dict):
        return Reply(dumps(returned).decode())
    if isinstance(returned, str | int | float):
        return Reply(encodable(str(returned)))
    raise SampleError(f"{label} returned {type(returned).__name__}, where a reply's text was expected")


def _offer(question: Question, params: Mapping[str, Any], used: list[ToolCall]) -> dict[str, Any]:
    media = [each for each in question.media if each.given]
    return {
        "prompt": question.text,
        "audio": next((each for each in media if each.kind == "audio"), None),
        "image": next((each for each in media if each.kind == "image"), None),
        "transcript": question.transcript,
        "media": media,
        "parts": list(question.parts),
        "system": question.system,
        "params": dict(params),
        "tools": {tool.name: _recorded(tool, used) for tool in question.tools},
    }


def _recorded(tool: Tool, used: list[ToolCall]) -> Callable[..., Any]:
    """A tool as an agent calls it: to await on the event loop, or plainly from a sync agent's thread."""
    loop = asyncio.get_running_loop()

    async def use(arguments: dict[str, Any]) -> str:
        used.append(outcome := await use_tool([tool], tool.name, arguments))
        return outcome.result

    def use_anywhere(*values: Any, **named: Any) -> str | Awaitable[str]:
        using = use({**dict(zip(tool.parameters.get("properties", ()), values, strict=False)), **named})
        try:
            if asyncio.get_running_loop() is loop:
                return using
        except RuntimeError:
            return asyncio.run_coroutine_threadsafe(using, loop).result()
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(using, loop))

    return use_anywhere


def _with_tool_calls(reply: Reply, used: list[ToolCall]) -> Reply:
    return dataclasses.replace(reply, tool_calls=tuple(used), turns=len(used) + 1) if used else reply


class Agent:
    """`identity` is what, beside the question, the journal knows this agent by."""

    def __init__(
        self, function: Callable[..., Any], role: str, identity: str, calls: Calls, params: Mapping[str, Any]
    ) -> None:
        offered = ("audio", "params") if role == "stt" else _OFFERED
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
        used: list[ToolCall] = []

        async def perform() -> Answer:
            async with self._calls.limiter(f"{self._role} {self._identity}"):
                self._calls.raise_if_stopped()
                start = time.perf_counter()
                try:
                    async with asyncio.timeout(self._calls.timeout) as deadline:
                        returned = await self._function(_offer(question, self._params, used))
                except TimeoutError:
                    if not deadline.expired():
                        raise
                    raise SampleError(
                        f"{self._identity} gave no reply in {self._calls.timeout:g} s (--request-timeout)"
                    ) from None
            reply = _with_tool_calls(as_reply(returned, self._identity), used)
            return Answer(dataclasses.asdict(reply), {}, round(time.perf_counter() - start, 4))

        parts = [p if isinstance(p, str) else {p.kind: p.given and p.digest} for p in question.parts]
        tools = [(tool.schema, tool.source) for tool in question.tools]
        request = [self._identity, parts, question.transcript, question.system, self._params, tools]
        answer = await self._calls.make(
            self._role, request, perform, usable=(lambda reply: usable(reply["text"])) if usable else None
        )
        tool_calls = tuple(ToolCall(**use) for use in answer.reply["tool_calls"])
        return Reply(**{**answer.reply, "tool_calls": tool_calls})


class SuiteMethod:
    """`oracle` or `baseline`: whatever the sample's own benchmark declares under that name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def check(self, benchmark: Benchmark) -> None:
        _declared(benchmark, self._name)

    async def answer(self, question: Question) -> Reply:
        trial = current_trial()
        used: list[ToolCall] = []
        sample = trial.sample if self._name == "oracle" else without_answer(trial.sample)
        returned = await _declared(trial.benchmark, self._name)({**_offer(question, {}, used), "sample": sample})
        return _with_tool_calls(as_reply(returned, self._name), used)


@functools.lru_cache(maxsize=64)
def _declared(benchmark: Benchmark, name: str) -> Function:
    async def stated_answer(sample: Any) -> Any:
        return sample[benchmark.answer[0]]

    function = (benchmark.oracle or stated_answer) if name == "oracle" else benchmark.baseline
    if function is None:
        raise SetupError(f"{benchmark.name} has no baseline. Declare one with @benchmark(…, baseline=…).")
    return Function(function, ("sample", *_OFFERED), f"{benchmark.name}'s {name}")
