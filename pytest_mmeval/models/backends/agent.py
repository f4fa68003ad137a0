"""The user's own Python function as a model, a judge or a transcriber."""

import asyncio
import dataclasses
import time
from collections.abc import Callable, Mapping
from typing import Any

from pytest_mmeval.errors import SampleError
from pytest_mmeval.models.functions import Function, call
from pytest_mmeval.models.http.traffic import Traffic
from pytest_mmeval.models.journal import CallResult
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.sample_calls import sample_calls

from .agent_call import OFFERED, AgentCall
from .backend import Backend, Capabilities


class Agent(Backend):
    """`identity` is what, beside the question, the journal knows this agent by."""

    capabilities = Capabilities(reads_media=True, takes_transcript_beside_clip=True)

    def __init__(
        self, function: Callable[..., Any], role: str, identity: str, traffic: Traffic, params: Mapping[str, Any]
    ) -> None:
        offered = ("audio", "params") if role == "stt" else OFFERED
        self._function = Function(function, offered, identity)
        self._role, self._identity, self._traffic, self._params = role, identity, traffic, params

    @classmethod
    def of_object(cls, model: Any, role: str, identity: str, traffic: Traffic) -> "Agent":
        """For anything with an `ask(*parts)` method."""

        async def ask(parts: list[Any], tools: dict[str, Any]) -> Any:
            return await call(model.ask, *parts, **({"tools": tools} if tools else {}))

        return cls(ask, role, identity, traffic, {})

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        for media in question.media:
            if media.given or question.transcript is None:
                await media.encode()
        performed = False

        async def perform() -> CallResult:
            nonlocal performed
            performed = True
            async with self._traffic.limiter(f"{self._role} {self._identity}"):
                self._traffic.raise_if_stopped()
                start = time.perf_counter()
                try:
                    async with asyncio.timeout(self._traffic.timeout) as deadline:
                        reply = await AgentCall(question).ask(self._function, self._identity, params=dict(self._params))
                except TimeoutError:
                    if not deadline.expired():
                        raise
                    raise SampleError(
                        f"{self._identity} gave no reply in {self._traffic.timeout:g} s (--request-timeout)"
                    ) from None
            return CallResult(dataclasses.asdict(reply), {}, round(time.perf_counter() - start, 4))

        parts = [p if isinstance(p, str) else {p.kind: p.given and p.digest} for p in question.latest.parts]
        tools = [(tool.schema, tool.source, question.max_turns) for tool in question.tools]
        request = [self._identity, parts, question.transcript, question.system, self._params, tools]
        result = await sample_calls().make(
            self._role, request, perform, usable=(lambda reply: usable(reply["text"])) if usable else None
        )
        tool_calls = tuple(ToolCall(**use) for use in result.reply["tool_calls"])
        for use in () if performed else tool_calls:
            sample_calls().log_tool_call(use)
        return Reply(**{**result.reply, "tool_calls": tool_calls})
