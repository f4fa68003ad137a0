"""What comes back from a model."""

from dataclasses import dataclass, field
from typing import Any

from pytest_mmeval.media.audio import Audio


@dataclass(frozen=True)
class ToolCall:
    """One use of a tool. `ok` is False when the call was refused, and `result` then says why."""

    name: str
    arguments: Any
    result: str
    ok: bool = True


@dataclass(frozen=True)
class Reply:
    """A model's answer.

    `finish` is `stop`, or else `refused`, `cut_off`, `out_of_turns`, `bad_tool_call`, `only_reasoning` or `silent`. In
    those cases `text` is empty and `audio` is None, so that half an answer is never scored as a whole one, and
    `partial` holds the text that did come. `audio` is what the model said aloud, if it spoke.

    `seconds` is the model's own time, without queueing, failed tries or `--stt`. A reused reply keeps its own.
    Under `--stream`, `first_token` and `first_audio` are the part of it that passed before any came.
    From a `@batched` function, `seconds` is the whole batch's time, and `own_seconds` this reply's share of it.
    """

    # What led to it, for `after=`. It is no field, so that a reply stays plain data to `vars`, `copy` and JSON.
    __slots__ = ("__dict__", "__weakref__", "_conversation")

    text: str
    finish: str = "stop"
    partial: str = ""
    turns: int = 1
    tool_calls: tuple[ToolCall, ...] = ()
    # Where an answer that was made elsewhere came from.
    source: str | None = None
    seconds: float | None = field(default=None, compare=False)
    first_token: float | None = field(default=None, compare=False)
    first_audio: float | None = field(default=None, compare=False)
    audio: Audio | None = field(default=None, compare=False)
    # The part of `seconds` that falls to the other replies of its batch.
    seconds_for_others: float = field(default=0.0, compare=False, repr=False)

    @property
    def own_seconds(self) -> float | None:
        """Add these up for the model's time, as a sum of `seconds` would count a batch once for each reply."""
        return None if self.seconds is None else max(0.0, self.seconds - self.seconds_for_others)

    @property
    def finished(self) -> bool:
        return self.finish == "stop"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __str__(self) -> str:
        return self.text
