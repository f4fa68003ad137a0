"""What comes before a message: worked examples, and the conversation that led to an earlier reply."""

import copy
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pytest_mmeval.media.base import Media

from .messages import Message
from .parts import Part
from .reply import Reply

# What is asked, in one part or several, and the answer to show for it.
Example = tuple[Part | Sequence[Part], str | float | Reply]


class Conversation(NamedTuple):
    """Messages as the model got them, so after `--blind` and `--stt`."""

    messages: tuple[Message, ...]
    # The model and the sample's calls that it belongs to, and the last reply's place in that sample's transcript.
    owners: tuple[object, ...] = ()
    turn: int | None = None
    # From a backend: the reply itself in its protocol's own form, such as with its reasoning.
    answer: Message | None = None


def with_conversation(reply: Reply, conversation: Conversation) -> Reply:
    reply = copy.copy(reply)
    object.__setattr__(reply, "_conversation", conversation)
    return reply


def conversation_of(reply: Reply) -> Conversation | None:
    return getattr(reply, "_conversation", None)


def as_message(reply: Reply) -> Message:
    """What the model is later told that it said. Other `partial`s are its thinking or a server's words."""
    if (kept := conversation_of(reply)) and kept.answer:
        return kept.answer
    if reply.finished:
        return Message("assistant", [reply.text])
    return Message("assistant", [(reply.finish == "cut_off" and reply.partial) or "(no answer)"])


def checked_parts(parts: Sequence[object], taker: str) -> list[Part]:
    if strays := [part for part in parts if not isinstance(part, str | Media)]:
        hint = ". Unpack it with *" if taker == "model.ask" and isinstance(strays[0], list | tuple) else ""
        raise TypeError(f"{taker} takes text, Audio and Image, not {type(strays[0]).__name__}{hint}")
    return [part for part in parts if isinstance(part, str | Media)]


def checked_examples(examples: Iterable[Example]) -> list[tuple[list[Part], str]]:
    checked = []
    for number, example in enumerate(examples, 1):
        name = f"example {number} of model.ask"
        if not isinstance(example, tuple | list) or len(example) != 2:
            raise TypeError(f'{name} must be a pair of what is asked and its answer, as in ((photo, "Who?"), "Ada")')
        asked, answer = example
        parts = checked_parts(asked if isinstance(asked, tuple | list) else [asked], name)
        if not parts:
            raise ValueError(f"{name} asks nothing")
        if not isinstance(answer, str | int | float | Reply):
            raise TypeError(f"{name} needs text as its answer, not {type(answer).__name__}")
        checked.append((parts, str(answer)))
    return checked
