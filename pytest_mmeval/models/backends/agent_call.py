"""Puts a question to a Python function: what it is offered, the tools that it may use, and what it returns."""

import asyncio
import dataclasses
import functools
from collections.abc import Awaitable
from typing import Any

from pytest_mmeval.doubts import UNREAD_RESULT
from pytest_mmeval.errors import RunStopped, SampleError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.functions import Function, call
from pytest_mmeval.models.messages import Message, Question
from pytest_mmeval.models.parts import Part, transcript_as_text
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.reply_size import MOST_BULKY_BYTES, check_text_size
from pytest_mmeval.models.speech import checked_speech
from pytest_mmeval.models.timing.clock import CallClock
from pytest_mmeval.models.timing.loops import run_on
from pytest_mmeval.models.timing.times import DIGITS, Times
from pytest_mmeval.models.timing.wrapped import WrappedCalls
from pytest_mmeval.models.tools import Tool, use_tool
from pytest_mmeval.text import encodable, one_line

from .agent_stream import AgentStream

# Only some calls have a value for these parameters. In the others, a function keeps its own default.
OCCASIONAL = ("language", "history", "voice")
# Keys by which a dictionary looks like a library's whole result.
_RESULT_KEYS = ("error", "text", "generated_text", "content", "choices")


def offered_names() -> tuple[str, ...]:
    """The parameters that an agent may name. Each kind of media is one of them."""
    return ("prompt", *KINDS, "transcript", "media", "parts", "system", "params", "tools", "call", *OCCASIONAL)


def as_reply(returned: Any, label: str) -> Reply:
    """A text that is too large is refused here, before it is searched for secrets and journalled."""
    if isinstance(returned, Reply):
        check_text_size(returned.text + returned.partial, label)
        return returned
    if isinstance(returned, Audio):
        return Reply("", audio=returned)
    if not isinstance(returned, list | dict | str | int | float):
        raise SampleError(f"{label} returned {type(returned).__name__}, where a reply's text or an Audio was expected")
    text = dumps(returned).decode() if isinstance(returned, list | dict) else str(returned)
    check_text_size(text, label)
    return Reply(encodable(text))


def _unpacked(returned: Any, question: Question, label: str) -> Any:
    """A list or a dictionary is scored as JSON, which is rarely meant when it is a library's whole result."""
    if question.call == "transcribe" and isinstance(returned, list | dict):
        if isinstance(returned, dict) and isinstance(returned.get("text"), str) and not returned.get("error"):
            return returned["text"]
        check_text_size(shown := repr(returned), label)
        raise SampleError(f"{label} returned {one_line(shown, 120)}, where a transcript was expected")
    first = returned[0] if isinstance(returned, list) and len(returned) == 1 else returned
    keys = [key for key in _RESULT_KEYS if key in first] if isinstance(first, dict) else []
    if keys:
        sample_calls().doubt(
            UNREAD_RESULT,
            f"{label} returned a dictionary with {keys[0]!r}, and all of it was scored as the reply.",
        )
    return returned


async def with_checked_audio(reply: Reply, question: Question, label: str) -> Reply:
    if reply.audio is None:
        if question.call == "speak" and reply.finished:
            raise SampleError(f"{label} gave no audio, and model.speak needs an Audio")
        return reply
    if not isinstance(reply.audio, Audio):
        raise SampleError(f"{label} gave {type(reply.audio).__name__} as its audio, where an Audio was expected")
    try:
        return dataclasses.replace(reply, audio=await asyncio.to_thread(_checked_audio, reply.audio))
    except SampleError as damage:
        raise SampleError(f"{label} gave audio that cannot be played ({damage})") from None


def _checked_audio(audio: Audio) -> Audio:
    if len(audio.data) > MOST_BULKY_BYTES:
        raise SampleError(f"it is over the limit of {MOST_BULKY_BYTES >> 20} MiB")
    return checked_speech(audio)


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
        offer = {
            "prompt": message.text,
            **{kind: _latest_piece(kind, question) for kind in KINDS},
            "transcript": _last_with("audio", question).transcript,
            "media": [each for each in message.media if each.given],
            "parts": list(message.parts),
            "history": [_as_turn(each) for each in question.history],
            "system": question.system,
            "tools": {tool.name: functools.partial(self._use_anywhere, tool) for tool in question.tools},
            "call": question.call,
            "language": question.language,
            "voice": question.voice,
            **extra,
        }
        # In `def recognise(clip)` the one argument is the clip, as it is under --stt.
        lacks_clip = question.call == "transcribe" and {"audio", "media", "parts"}.isdisjoint(function.wanted)
        work, stream = function.given(offer, "audio" if lacks_clip else None), AgentStream(label, self.clock.now)
        try:
            async with self.clock.limited():
                returned = await call(work, self.clock, stream)
            if stream.times:
                returned = await stream.reply()
            reply = as_reply(_unpacked(returned, question, label), label)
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
        return dataclasses.replace(reply, tool_calls=tuple(self._used), turns=self._turns) if self._used else reply

    def _use_anywhere(self, tool: Tool, /, *values: Any, **named: Any) -> str | Awaitable[str]:
        arguments = dict(zip(tool.parameters.get("properties", ()), values, strict=False)) | named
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
        return outcome.result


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


class _OutOfTurns(Exception):
    pass
