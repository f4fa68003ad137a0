"""The user's own Python function as a model, a judge or a transcriber."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pytest_mmeval.doubts import HELD_TIMES
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.metric import STREAM_METRICS
from pytest_mmeval.models import functions
from pytest_mmeval.models.batching import is_batched
from pytest_mmeval.models.calls.journal import CallResult
from pytest_mmeval.models.calls.sample import noting_failures, sample_calls, wrapping
from pytest_mmeval.models.calls.traffic import Traffic
from pytest_mmeval.models.first_call import FirstCall
from pytest_mmeval.models.messages import Call, Message, Question
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.timing.clock import CallClock
from pytest_mmeval.models.timing.time_limit import OutOfTime

from .agent_call import OCCASIONAL, OFFERED, AgentCall
from .backend import Backend, Capabilities, cannot_stream

_METHOD_ARGUMENTS = {"transcribe": ("audio", "language"), "speak": ("text", "voice")}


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
        stream: bool = False,
    ) -> None:
        offered = ("audio", "params", "language") if role == "stt" else OFFERED
        self._function = functions.Function(function, offered, identity.name, OCCASIONAL)
        self._role, self._identity, self._traffic, self._params = role, identity, traffic, params
        self._stream, self._given = stream, function
        # Batches go one at a time anyway, and a lone request would keep the first from filling.
        self._first_call = None if is_batched(function) else FirstCall(identity.name, traffic)
        # The model inside transcribes the clip, which should not be paid for twice.
        if identity.wraps and {"transcript", "history"}.isdisjoint(self._function.wanted):
            self.capabilities = Capabilities()

    @classmethod
    def of_object(cls, model: Any, role: str, identity: AgentIdentity, traffic: Traffic, stream: bool) -> "Agent":
        """For anything with one or more of the methods `ask(*parts)`, `transcribe(audio)` and `speak(text)`."""

        def ask(
            parts: list[Any], prompt: str, tools: dict[str, Any], call: str, audio: Any, language: Any, voice: Any
        ) -> Any:
            if call in _METHOD_ARGUMENTS and hasattr(model, call):
                method = functions.Function(getattr(model, call), _METHOD_ARGUMENTS[call], identity.name, OCCASIONAL)
                return method.given({"audio": audio, "language": language, "text": prompt, "voice": voice})()
            if call == "speak" or not hasattr(model, "ask"):
                raise SetupError(f"this benchmark calls model.{call}, and {identity.name} has no `{call}` method")
            return model.ask(*parts, **({"tools": tools} if tools else {}))

        return cls(ask, role, identity, traffic, {}, stream)

    def is_bare(self, call: Call) -> bool:
        return call == "speak"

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
                reply, call = await self._call(question)
            firsts = {name: wait for name in STREAM_METRICS if (wait := getattr(reply, name)) is not None}
            doubts = self._doubts(call, firsts)
            if call.wrapped.was_asked:
                calls.add_latency(call.clock.now() - call.wrapped.seconds)
                for text in doubts.values():
                    calls.doubt(HELD_TIMES, text)
                raise _PassedOn(reply, call, self._stream)
            kept = {name: getattr(reply, name) for name in ("text", "finish", "partial", "turns", "source")}
            kept["tool_calls"] = [dataclasses.asdict(use) for use in reply.tool_calls]
            if for_others := round(call.clock.seconds_for_others, 6):
                kept["seconds_for_others"] = for_others
            kept |= {"asked_wrapped": False} if wraps else {}
            return CallResult(
                kept,
                {},
                call.seconds,
                firsts if self._stream and call.was_streamed else None,
                reply.audio,
                doubts=doubts,
            )

        request = self._request(question)
        try:
            result = await calls.make(
                self._role,
                [*request, parameters] if parameters else request,
                perform,
                usable=lambda reply: not failures and (usable is None or usable(reply["text"])),
                local=bool(wraps),
                still_holds=lambda reply: not wraps or reply.get("asked_wrapped") is False,
            )
        except _PassedOn as passed:
            return passed.reply
        kept = {name: value for name, value in result.reply.items() if name != "asked_wrapped"}
        kept["tool_calls"] = tuple(ToolCall(**use) for use in kept["tool_calls"])
        for use in () if performed else kept["tool_calls"]:
            calls.log_tool_call(use)
        if self._stream and result.firsts is None:
            calls.note(cannot_stream(name, "returns its reply and does not yield it"))
        kept.update(result.firsts or {})
        return Reply(**kept, seconds=result.seconds, audio=result.audio)

    def _request(self, question: Question) -> list[Any]:
        name, latest = self._identity.name, question.latest
        tools = [(tool.schema, tool.source, question.max_turns) for tool in question.tools]
        request = [name, _by_digest(latest), latest.transcript, question.system, self._params, tools]
        if history := question.history:
            turns = [(m.role, _by_digest(m), m.transcript, m.is_example, m.tool_call) for m in history]
            request.append({"history": turns})
        if (question.call != "ask" and self._role == "model") or question.language:
            request.append({"call": question.call, "language": question.language})
        return request + [{"voice": question.voice}] * bool(question.voice) + ["streamed"] * self._stream

    @functools.cached_property
    def _is_apart(self) -> bool:
        """Decided at the first call, when all the run's agents have been imported."""
        return functions.can_run_apart(self._given)

    async def _call(self, question: Question) -> tuple[Reply, AgentCall]:
        name, timeout = self._identity.name, self._traffic.timeout
        label = f"{self._role} {name}"
        call = AgentCall(question, CallClock(label, timeout, is_apart=self._is_apart))
        turn = self._first_call.in_turn(question.call, call.clock) if self._first_call else contextlib.nullcontext()
        try:
            async with turn, self._traffic.limiter(label):
                self._traffic.raise_if_stopped()
                with wrapping(call.wrapped) if self._identity.wraps else contextlib.nullcontext():
                    return await call.ask(self._function, name, params=dict(self._params)), call
        except OutOfTime:
            raise SampleError(f"{name} gave no reply in {timeout:g} s (--request-timeout)") from None

    def _doubts(self, call: AgentCall, firsts: Mapping[str, float]) -> dict[str, str]:
        if not call.clock.was_held(*(firsts.values() if self._stream else ())):
            return {}
        return {HELD_TIMES.name: f"Code that did not await held up {self._identity.name} while it was being timed."}


class _PassedOn(Exception):
    """Leaves `Calls.make` without a journal line, when a fixture's function has asked the model that it wraps.

    Those calls are journalled, counted and timed already, and the function runs again whenever they are reused.
    """

    def __init__(self, reply: Reply, call: AgentCall, stream: bool) -> None:
        # One that yields has been timed like any other. One that returns is taken to pass the model's stream on.
        is_timed = stream and call.was_streamed
        firsts: Any = {} if is_timed else {name: call.wrapped.firsts.get(name) for name in STREAM_METRICS}
        self.reply = dataclasses.replace(
            reply, seconds=call.seconds, seconds_for_others=call.clock.seconds_for_others, **firsts
        )


def _by_digest(message: Message) -> list[Any]:
    return [part if isinstance(part, str) else {part.kind: part.given and part.identity} for part in message.parts]
