"""Messages as a checkpoint's chat template takes them, with proof that it leaves none of them out."""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.base import Media
from pytest_mmeval.models.calls.faults import described
from pytest_mmeval.models.messages import Message
from pytest_mmeval.models.parts import Part, text_of

Turns = list[dict[str, Any]]
# From turns to the prompt's text.
Render = Callable[[Turns], str]
# Stands for a clip or a picture in a trial. A template must put its own token there, and never print this.
_MEDIA_MARK = "mmeval-media"


class Template:
    """A template is free to skip a role or a kind of media, so each conversation is first tried with marks in it."""

    def __init__(self, name: str, render: Render, *, takes_parts: bool, note: Callable[[str], None]) -> None:
        """A model for text takes each message as a string, and any other `takes_parts`, as a list."""
        self._name, self._render, self._takes_parts, self._note = name, render, takes_parts, note

    def turns(self, messages: Sequence[Message], content_of: Callable[[Media], Any]) -> Turns:
        """Raises SetupError if the model would not get all of them."""
        problem = self._problem(messages)
        if problem and messages[0].role == "system":
            system, first, *rest = messages
            messages = [dataclasses.replace(first, parts=[*system.parts, *first.parts]), *rest]
            problem = self._problem(messages)
            if not problem:
                self._note(f"{self._name} has no system role, so the system prompt began the user's first message.")
        if problem:
            raise SetupError(f"The chat template of {self._name} {problem}")
        return self._as_turns(messages, content_of)

    def _as_turns(self, messages: Sequence[Message], content_of: Callable[[Media], Any]) -> Turns:
        if not self._takes_parts:
            return [{"role": message.role, "content": message.text} for message in messages]
        turns = []
        for message in messages:
            content = [
                {"type": "text", "text": part}
                if isinstance(part, str)
                else {"type": part.kind, part.kind: content_of(part)}
                for part in _with_texts_joined(message.parts)
            ]
            turns.append({"role": message.role, "content": content})
        return turns

    def _problem(self, messages: Sequence[Message]) -> str | None:
        numbers = itertools.count()
        marked = []
        for message in messages:
            parts = _with_texts_joined(message.parts)
            marks = [f"mmeval-{next(numbers)}-text" if isinstance(part, str) else part for part in parts]
            marked.append(Message(message.role, marks))
        try:
            return self._first_loss(marked)
        except Exception as error:
            return f"refuses the conversation: {described(error)}"

    def _first_loss(self, messages: list[Message]) -> str | None:
        prompt = self._tried(messages)
        if _MEDIA_MARK in prompt or "'type': 'text'" in prompt:
            return "takes only plain text, and cannot place a clip or a picture."
        for index, message in enumerate(messages):
            for place, part in enumerate(message.parts):
                if isinstance(part, str):
                    if part not in prompt:
                        return f"leaves out text of the {message.role}."
                    continue
                if _without_spaces(self._tried(_without(messages, index, place))) == _without_spaces(prompt):
                    return f"leaves out a {part.noun}, so the model would answer without it."
        return None

    def _tried(self, messages: Sequence[Message]) -> str:
        return self._render(self._as_turns(messages, lambda media: _MEDIA_MARK))


def _without(messages: list[Message], index: int, place: int) -> list[Message]:
    """An empty text takes that part's place, since some templates fail on a message with no parts."""
    parts = list(messages[index].parts)
    parts[place] = ""
    return [*messages[:index], Message(messages[index].role, parts), *messages[index + 1 :]]


def _without_spaces(prompt: str) -> str:
    """A template that skips a picture may still space its text differently for it."""
    return "".join(prompt.split())


def _with_texts_joined(parts: Sequence[Part]) -> list[Part]:
    """Templates put nothing between two texts in a row."""
    joined: list[Part] = []
    for is_text, run in itertools.groupby(parts, key=lambda part: isinstance(part, str)):
        in_a_row = list(run)
        joined += [text_of(in_a_row)] if is_text else in_a_row
    return joined
