"""What comes before a message: worked examples, and the conversation that led to an earlier reply."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from .messages import Message
from .parts import Part, as_media
from .reply import Reply

# What is asked, in one part or several, and the answer to show for it.
Example = tuple[Part | Sequence[Part], str | float | Reply]


class Conversation(NamedTuple):
    """Messages as the model got them, so after `--blind` and `--stt`."""

    messages: tuple[Message, ...]
    # The model and the sample's calls that it belongs to. No others may follow it.
    owners: tuple[object, ...] = ()
    # The last reply's index in that sample's transcript.
    turn: int | None = None
    # A backend may give the reply in its protocol's own form, which holds more than its text, such as its reasoning.
    answer: Message | None = None


class _History:
    """Ties a conversation to the reply that ended it.

    It refers to the live model and sample, so a copy of the reply shares it, and a pickled reply leaves it behind.
    """

    def __init__(self, reply: Reply, conversation: Conversation) -> None:
        self.text, self.finish, self.conversation = reply.text, reply.finish, conversation

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()


def with_conversation(reply: Reply, conversation: Conversation) -> Reply:
    return dataclasses.replace(reply, _history=_History(reply, conversation))


def without_conversation(reply: Reply) -> Reply:
    return dataclasses.replace(reply, _history=None) if reply._history else reply


def conversation_of(reply: Reply) -> Conversation | None:
    """None for a reply that no model gave, which includes a copy whose text or finish was changed."""
    history = reply._history
    if isinstance(history, _History) and history.text == reply.text and history.finish == reply.finish:
        return history.conversation
    return None


def as_given(reply: Reply) -> Reply:
    """The reply as its backend gave it, with its wrappers."""
    found = reply._unwrapped
    if found is None or found.text != reply.text or reply.finish not in ("stop", "only_reasoning"):
        return reply
    return dataclasses.replace(reply, text=found.raw, finish="stop", partial="", _unwrapped=None)


def as_message(reply: Reply) -> Message:
    """What the model is told in a later turn that it said.

    That includes its thinking, since only its chat template knows whether it needs that. It is also part of what
    journals know the later request by.
    """
    reply = as_given(reply)
    conversation = conversation_of(reply)
    if conversation and conversation.answer:
        return conversation.answer
    if reply.finished:
        return Message("assistant", [reply.text])
    # After any other finish, `partial` holds the model's thinking or a server's complaint, and no part of an answer.
    if reply.finish == "cut_off" and reply.partial:
        return Message("assistant", [reply.partial])
    return Message("assistant", ["(no answer)"])


def checked_parts(parts: Sequence[object], taker: str) -> list[Part]:
    """`taker` names what the parts were given to, for the message."""
    checked: list[Part] = []
    for part in parts:
        sent = [part] if isinstance(part, str) else as_media(part)
        if not sent:
            hint = ". Unpack it with *" if taker == "model.ask" and isinstance(part, list | tuple) else ""
            raise TypeError(f"{taker} takes text, Audio, Image and Video, not {type(part).__name__}{hint}")
        checked += sent
    return checked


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
