"""What comes back from a model."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pytest_mmeval.answers.box_tokens import BoxedText
from pytest_mmeval.answers.json_values import UnreadableJson, lies_in_json, read_json
from pytest_mmeval.answers.wrappers import Unwrapped
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.segment import Segment

from .schema import Schema
from .timing.times import Times

# Set by whoever runs a body, to be told of each use of `Reply.json`: why it gave nothing, or else None.
on_json_read: ContextVar[Callable[[str | None], None] | None] = ContextVar("on_json_read", default=None)


@dataclass(frozen=True)
class ToolCall:
    """One use of a tool. `ok` is False when the call was refused, and `result` then says why.

    A tool that is only a schema is not run, and its `result` is None. Such a call is `ok` if the tool was offered and
    the arguments are a JSON object.
    """

    name: str
    arguments: Any
    result: str | None = None
    ok: bool = True


@dataclass(frozen=True)
class Reply:
    """A model's answer. `text` is without thinking, special tokens or a recogniser's header, and `raw` is what came.

    `finish` is `stop`, or else `refused`, `cut_off`, `out_of_turns`, `bad_tool_call`, `only_reasoning` or `silent`. In
    those cases `text` is empty and `audio` is None, so that half an answer is never scored as a whole one, and
    `partial` holds the text that did come. `audio` is what the model said aloud, if it spoke.
    """

    text: str
    finish: str = "stop"
    partial: str = ""
    turns: int = 1
    tool_calls: tuple[ToolCall, ...] = ()
    # Where an answer that was made elsewhere came from.
    source: str | None = None
    audio: Audio | None = field(default=None, compare=False, kw_only=True)
    times: Times | None = field(default=None, compare=False, kw_only=True)
    # Of a transcript: its stretches and its single words, with their times. A `label` is a speaker.
    segments: Sequence[Segment] = field(default=(), kw_only=True)
    words: Sequence[Segment] = field(default=(), kw_only=True)
    # What `json` must fit.
    _schema: Schema | None = field(default=None, compare=False, kw_only=True, repr=False)
    # What led to this reply, for `after=`. Only conversation.py sets and reads it.
    _history: object = field(default=None, compare=False, kw_only=True, repr=False)
    # Only answering.py sets it, and only if there was something to take off.
    _unwrapped: Unwrapped | None = field(default=None, compare=False, kw_only=True, repr=False)

    @property
    def raw(self) -> str:
        """The text as the model sent it."""
        return self._unwrapped.raw if self._unwrapped else self.text or self.partial

    @property
    def final(self) -> str:
        """The part of `text` that the model set between its box tokens as its final answer, or else all of it."""
        found = self._unwrapped
        return found.boxed if found and found.boxed and found.text == self.text else self.text

    @property
    def json(self) -> Any:
        """The JSON in the text. None if it cannot be read, or does not fit the `schema` that was asked for."""
        value, problem = json_and_problem(self)
        if tell := on_json_read.get():
            tell(None if value is not None else problem or "is null")
        return value

    @property
    def unrun_calls(self) -> tuple[ToolCall, ...]:
        """The calls at which it ended, since their tools are only schemas. They are its answer."""
        return tuple(call for call in self.tool_calls if call.result is None)

    @property
    def is_blank(self) -> bool:
        """Whether it was finished, and holds nothing."""
        return self.finished and not (self.text.strip() or self.audio or self.segments or self.unrun_calls)

    @property
    def seconds(self) -> float | None:
        """The model's own time, without queueing, failed tries or `--stt`. A reused reply keeps its own.

        From a `@batched` function, it is the whole batch's time.
        """
        return self.times.seconds if self.times else None

    @property
    def own_seconds(self) -> float | None:
        """This reply's share of its batch's time, or else `seconds`. A sum of these counts each batch once."""
        return self.times.own_seconds if self.times else None

    @property
    def first_token(self) -> float | None:
        """Of a streamed reply, the part of `seconds` that passed before the answer's first text."""
        return self.times.first_token if self.times else None

    @property
    def first_audio(self) -> float | None:
        """Of a streamed reply, the part of `seconds` that passed before the first sound."""
        return self.times.first_audio if self.times else None

    @property
    def interrupted(self) -> bool:
        """Whether a Realtime server that detects turns cut in before the user's speech had ended."""
        return bool(self.times and self.times.interrupted)

    @property
    def finished(self) -> bool:
        return self.finish == "stop"

    def __str__(self) -> str:
        return self.text


def json_and_problem(reply: Reply) -> tuple[Any, str | None]:
    """The reply's JSON, and why there is none, to follow "the reply"."""
    text = reply.text
    # A model may set its box tokens around the whole answer, or around one value in it.
    if not (isinstance(text, BoxedText) and lies_in_json(text, len(text.box.before))):
        text = reply.final
    try:
        return reply._schema.read(text) if reply._schema else read_json(text), None
    except UnreadableJson as problem:
        return None, str(problem)
