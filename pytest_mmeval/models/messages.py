"""What goes to a model, in a form that belongs to no protocol."""

import contextlib
import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pytest_mmeval.jsonio import dumps
from pytest_mmeval.media.base import Media

from .parts import Part, text_of
from .reply import ToolCall
from .schema import Schema
from .tools import Tool

# The methods of `Model` that ask a backend.
Call = Literal["ask", "transcribe", "speak"]
Timestamps = Literal["segment", "word"]


@dataclass(frozen=True)
class ToolRequest:
    """A model's wish to use a tool. The name and the arguments are as it wrote them, and may be nonsense."""

    id: str | None
    name: Any
    arguments: Any
    # The request in its protocol's own form, which servers want to get back.
    native: Mapping[str, Any]

    @property
    def parsed_arguments(self) -> Any:
        """The arguments read as JSON, or as they came if they are no JSON."""
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            return json.loads(self.arguments)
        return self.arguments

    @property
    def arguments_to_send_back(self) -> str:
        """Always a JSON object. Servers parse the history, and would refuse all of it for the model's bad JSON."""
        parsed = self.parsed_arguments
        if not isinstance(parsed, dict):
            return "{}"
        return self.arguments if isinstance(self.arguments, str) else dumps(parsed).decode()


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    parts: Sequence[Part] = ()
    tool_requests: Sequence[ToolRequest] = ()
    # In a tool's message: the id of the request that it answers.
    request_id: str | None = None
    # In a message that a server wrote: its protocol's own form of it.
    native: Mapping[str, Any] | None = None
    # In a tool's message to a Python function, which makes no requests: what it called.
    tool_call: ToolCall | None = None
    # The words in its clips, for a backend that takes those beside the clips.
    transcript: str | None = None
    is_example: bool = False

    @property
    def text(self) -> str:
        return text_of(self.parts)

    @property
    def media(self) -> list[Media]:
        return [part for part in self.parts if not isinstance(part, str)]


@dataclass(frozen=True)
class Question:
    """A model's whole input: the messages so far, and the tools that it may use within `max_turns` replies."""

    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    max_turns: int = 1
    call: Call = "ask"
    # The language of a clip to transcribe.
    language: str | None = None
    # The voice in which to speak.
    voice: str | None = None
    # What the answer's JSON must fit. The last message says so too.
    schema: Schema | None = None
    # Whether a transcript must say who spoke, and for what it must give times.
    speakers: bool = False
    timestamps: Timestamps | None = None

    @property
    def has_unrun_tools(self) -> bool:
        return any(tool.function is None for tool in self.tools)

    @property
    def wants_segments(self) -> bool:
        return self.speakers or self.timestamps is not None

    @property
    def system(self) -> str | None:
        return next((message.text for message in self.messages if message.role == "system"), None)

    @property
    def latest(self) -> Message:
        """The user's last message."""
        return next(message for message in reversed(self.messages) if message.role == "user")

    @property
    def history(self) -> list[Message]:
        """The examples and the turns before the last message."""
        return [message for message in self.messages[:-1] if message.role != "system"]

    @property
    def media(self) -> list[Media]:
        return [media for message in self.messages for media in message.media]

    def followed_by(self, messages: Sequence[Message]) -> "Question":
        return dataclasses.replace(self, messages=[*self.messages, *messages])


def first_messages(parts: Sequence[Part], system: str | None = None) -> list[Message]:
    if system:
        return [Message("system", [system]), Message("user", parts)]
    return [Message("user", parts)]


def request_to_transcribe(language: str | None) -> str:
    named = f" (language: {language})" if language else ""
    return f"Transcribe this audio word for word{named}. Reply with the transcript alone."
