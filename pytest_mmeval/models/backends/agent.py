"""The user's own Python function as a model, a judge or a transcriber."""

import asyncio
import dataclasses
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models import functions
from pytest_mmeval.models.http.traffic import Traffic
from pytest_mmeval.models.journal import CallResult
from pytest_mmeval.models.messages import Message, Question
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.sample_calls import noting_failures, sample_calls

from .agent_call import OCCASIONAL, OFFERED, AgentCall
from .backend import Backend, Capabilities


class AgentIdentity(NamedTuple):
    """What, beside the question, the journal knows an agent by."""

    name: str
    # The test's parameters that a fixture's agent depends on.
    parameters: str = ""
    # The model that such a fixture wraps.
    wraps: str | None = None


class Agent(Backend):
    capabilities = Capabilities(reads_media=True, takes_transcript_beside_clip=True)

    def __init__(
        self,
        function: Callable[..., Any],
        role: str,
        identity: AgentIdentity,
        traffic: Traffic,
        params: Mapping[str, Any],
    ) -> None:
        offered = ("audio", "params") if role == "stt" else OFFERED
        self._function = functions.Function(function, offered, identity.name, OCCASIONAL)
        self._role, self._identity, self._traffic, self._params = role, identity, traffic, params

    @classmethod
    def of_object(cls, model: Any, role: str, identity: AgentIdentity, traffic: Traffic) -> "Agent":
        """For anything with an `ask(*parts)` method, a `transcribe(audio)` method, or both."""

        async def ask(parts: list[Any], tools: dict[str, Any], call: str, audio: Any, language: str | None) -> Any:
            if call == "transcribe" and hasattr(model, "transcribe"):
                method = functions.Function(model.transcribe, ("audio", "language"), identity.name, OCCASIONAL)
                return await method({"audio": audio, "language": language})
            if not hasattr(model, "ask"):
                raise SetupError(f"this benchmark calls model.{call}, and {identity.name} has no `{call}` method")
            return await functions.call(model.ask, *parts, **({"tools": tools} if tools else {}))

        return cls(ask, role, identity, traffic, {})

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        for message in question.messages:
            for media in message.media:
                if media.given or message.transcript is None:
                    await media.examine()
                    await media.encode()
        calls, (name, parameters, wraps) = sample_calls(), self._identity
        performed = False
        failures: list[BaseException] = []

        async def perform() -> CallResult:
            nonlocal performed
            performed = True
            with noting_failures(failures):
                reply, seconds = await self._call(question)
            kept = {name: getattr(reply, name) for name in ("text", "finish", "partial", "turns", "source")}
            kept["tool_calls"] = [dataclasses.asdict(use) for use in reply.tool_calls]
            return CallResult(kept | ({"asked_wrapped": wraps in calls.models} if wraps else {}), {}, seconds)

        tools = [(tool.schema, tool.source, question.max_turns) for tool in question.tools]
        request = [name, _by_digest(question.latest), question.latest.transcript, question.system, self._params, tools]
        if history := question.history:
            turns = [(m.role, _by_digest(m), m.transcript, m.is_example, m.tool_call) for m in history]
            request.append({"history": turns})
        if question.call != "ask" and self._role == "model":
            request.append({"call": question.call, "language": question.language})
        result = await calls.make(
            self._role,
            [*request, parameters] if parameters else request,
            perform,
            usable=lambda reply: not failures and (usable is None or usable(reply["text"])),
            former_request=request if parameters else None,
        )
        kept = dict(result.reply)
        if kept.pop("asked_wrapped", True) and wraps:
            calls.models[wraps] = None
        tool_calls = tuple(ToolCall(**use) for use in kept["tool_calls"])
        for use in () if performed else tool_calls:
            calls.log_tool_call(use)
        return Reply(**{**kept, "tool_calls": tool_calls}, seconds=result.seconds)

    async def _call(self, question: Question) -> tuple[Reply, float]:
        name, timeout = self._identity.name, self._traffic.timeout
        async with self._traffic.limiter(f"{self._role} {name}"):
            self._traffic.raise_if_stopped()
            start = time.perf_counter()
            try:
                async with asyncio.timeout(timeout) as deadline:
                    reply = await AgentCall(question).ask(self._function, name, params=dict(self._params))
            except TimeoutError:
                if not deadline.expired():
                    raise
                raise SampleError(f"{name} gave no reply in {timeout:g} s (--request-timeout)") from None
        return reply, round(time.perf_counter() - start, 4)


def _by_digest(message: Message) -> list[Any]:
    return [part if isinstance(part, str) else {part.kind: part.given and part.identity} for part in message.parts]
