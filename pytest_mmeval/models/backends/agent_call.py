"""Puts a question to a Python function: what it is offered, and the tools that it may use."""

import asyncio
import copy
import dataclasses
import functools
from collections.abc import Awaitable, Callable
from typing import Any

from pytest_mmeval.errors import RunStopped
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.functions import Function, call
from pytest_mmeval.models.messages import Message, Question
from pytest_mmeval.models.parts import Part, transcript_as_text
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.timing.clock import CallClock
from pytest_mmeval.models.timing.loops import run_on
from pytest_mmeval.models.timing.times import DIGITS, Times
from pytest_mmeval.models.timing.wrapped import WrappedCalls
from pytest_mmeval.models.tool_calls import NOT_RUN, calls_in, unrun_call
from pytest_mmeval.models.tools import Tool, use_tool

from .agent_stream import AgentStream
from .returned import reply_from, with_checked_audio

# Only some calls have a value for these parameters. In the others, a function keeps its own default.
OCCASIONAL = ("language", "history", "voice", "schema", "tool_schemas", "speakers", "timestamps")


def offered_names() -> tuple[str, ...]:
    """The parameters that an agent may name. Each kind of media is one of them."""
    return ("prompt", *KINDS, "transcript", "media", "parts", "system", "params", "tools", "call", *OCCASIONAL)


class AgentCall:
    """One question to one function. An async function awaits its tools, and a sync one calls them plainly."""

    def __init__(self, question: Question, clock: CallClock, *, needs_history: bool = True) -> None:
        """With `needs_history`, a function that has no `history` parameter gets the earlier turns in its prompt."""
        self._question, self._needs_history = question, needs_history
        self.clock = clock
        self._used: list[ToolCall] = []
        self._turns = 1
        self._out_of_turns = False
        self._outage: BaseException | None = None
        # Once it has answered: its times, without our checks of the reply.
        self.times = Times(0.0)
        self.wrapped = WrappedCalls(clock)

    async def ask(self, function: Function, label: str, **extra: Any) -> Reply:
        question = self._question
        is_written_out = self._needs_history and question.history and "history" not in function.wanted
        message = _written_out(question) if is_written_out else question.latest
        # In `def recognise(clip)` the one argument is the clip, as it is under --stt.
        lacks_clip = question.call == "transcribe" and {"audio", "media", "parts"}.isdisjoint(function.wanted)
        work = function.given(
            lambda name: extra[name] if name in extra else self._argument(name, message),
            "audio" if lacks_clip else None,
        )
        stream = AgentStream(label, self.clock.now)
        try:
            returned = await self.clock.within_limit(call(work, self.clock, stream))
            if stream.times:
                gathered = await stream.reply()
                # Its text may spell out calls.
                returned = gathered.text if question.has_unrun_tools and not gathered.audio else gathered
            reply = reply_from(returned, question, label)
        except _OutOfTurns:
            reply = Reply("")
        except AssertionError as error:
            # In a body it would be a failed test; here it means that there is no answer.
            raise RuntimeError(f"an assertion failed in {label}") from error
        finally:
            stream.is_abandoned = True
            # Agents tend to catch a tool's exception and answer anyway, which would score the outage.
            if self._outage:
                raise self._outage
        self.times = stream.times or Times(round(self.clock.now(), DIGITS))
        if self._out_of_turns:
            reply = Reply("", "out_of_turns", reply.text)
        reply = await with_checked_audio(reply, question, label)
        if reply.tool_calls:
            reply = dataclasses.replace(reply, tool_calls=calls_in(reply.tool_calls, question.tools, label))
        if not self._used:
            return reply
        return dataclasses.replace(reply, tool_calls=(*self._used, *reply.unrun_calls), turns=self._turns)

    def _argument(self, name: str, message: Message) -> Any:
        """The value of one of `offered_names`. `message` is the one that the function is to answer."""
        question = self._question
        match name:
            case "prompt":
                return message.text
            case "transcript":
                return _last_with("audio", question).transcript
            case "media":
                return [each for each in message.media if each.given]
            case "parts":
                return list(message.parts)
            case "history":
                return [_as_turn(each) for each in question.history]
            case "tools":
                return self._tools()
            case "schema":
                return copy.deepcopy(question.schema.definition) if question.schema else None
            case "tool_schemas":
                return [copy.deepcopy(tool.definition) for tool in question.tools]
            case "system" | "call" | "language" | "voice" | "speakers" | "timestamps":
                return getattr(question, name)
            case _:
                return _latest_piece(KINDS[name].kind, question)

    def _tools(self) -> dict[str, Any]:
        tools = {tool.name: functools.partial(self._use_anywhere, tool) for tool in self._question.tools}
        if not self._question.has_unrun_tools:
            return tools
        return _AnyTool(tools, lambda name: lambda *values, **named: self._note_unrun(name, named))

    def _note_unrun(self, name: Any, arguments: dict[str, Any]) -> str | Awaitable[str]:
        """At once, so that the call counts even if an async function does not await it."""
        self._used.append(unrun_call(self._question.tools, name, arguments))
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return NOT_RUN
        return asyncio.sleep(0, NOT_RUN)

    def _use_anywhere(self, tool: Tool, /, *values: Any, **named: Any) -> str | Awaitable[str]:
        arguments = dict(zip(tool.parameters.get("properties", ()), values, strict=False)) | named
        if tool.function is None:
            return self._note_unrun(tool.name, arguments)
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            with self.clock.waiting_for_tool():
                return asyncio.run_coroutine_threadsafe(self._use(tool, arguments), self.clock.home).result()
        return self._use_from_loop(tool, arguments)

    async def _use_from_loop(self, tool: Tool, arguments: dict[str, Any]) -> str:
        """The clock goes on, as the function may be at other work meanwhile."""
        with self.clock.running(self.clock.home):
            if asyncio.get_running_loop() is self.clock.home:
                return await self._use(tool, arguments)
            return await run_on(self.clock.home, lambda: self._use(tool, arguments))

    async def _use(self, tool: Tool, arguments: dict[str, Any]) -> str:
        """Each use takes a turn, and the answer takes the last."""
        if self._turns >= self._question.max_turns:
            self._out_of_turns = True
            self._used.append(sample_calls().log_late_tool_call(tool.name, arguments))
            raise _OutOfTurns("there is no turn left for a tool")
        self._turns += 1
        try:
            self._used.append(outcome := await use_tool([tool], tool.name, arguments))
        except (Exception, RunStopped) as outage:
            self._outage = outage
            raise
        return outcome.result or ""


def _last_with(kind: str, question: Question) -> Message:
    """A follow-up is about the last clip or picture that was sent, but never about an example's."""
    for message in reversed(question.messages):
        if not message.is_example and any(each.kind == kind for each in message.media):
            return message
    return question.latest


def _latest_piece(kind: str, question: Question) -> Media | None:
    """The first piece of this kind in the last message that has any."""
    return next((each for each in _last_with(kind, question).media if each.given and each.kind == kind), None)


def _as_turn(message: Message) -> dict[str, Any]:
    use = message.tool_call
    return {
        "role": message.role,
        "text": message.text,
        "parts": list(message.parts),
        "media": [each for each in message.media if each.given],
        "transcript": message.transcript,
        "example": message.is_example,
        **({"name": use.name, "arguments": use.arguments} if use else {}),
    }


def _written_out(question: Question) -> Message:
    """The whole conversation as one message."""
    parts: list[Part] = []
    for message in (*question.history, question.latest):
        use = message.tool_call
        speaker = f"Tool {use.name}({dumps(use.arguments).decode()})" if use else message.role.capitalize()
        if message.is_example:
            speaker += " (example)"
        parts += [f"{speaker}:", *message.parts]
        if message.transcript is not None and message is not question.latest:
            parts.append(transcript_as_text(message.transcript))
    return Message("user", parts)


class _AnyTool(dict[str, Any]):
    """An agent may pass on its model's call of a tool that was not offered. That is a wrong call, and no error."""

    def __init__(self, offered: dict[str, Any], stand_in: Callable[[Any], Any]) -> None:
        super().__init__(offered)
        self._stand_in = stand_in

    def __missing__(self, name: Any) -> Any:
        return self._stand_in(name)


class _OutOfTurns(Exception):
    pass
