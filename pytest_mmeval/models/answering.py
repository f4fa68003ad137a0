"""The one place where what a backend gives becomes an answer, for the model, the recogniser and the judge alike.

Journals keep what came, so a replayed reply passes through here just as a new one does.
"""

import dataclasses
from collections.abc import Callable

from pytest_mmeval.answers.wrappers import Unwrapped, unwrap

from .backends.backend import Backend
from .messages import Question
from .reply import Reply
from .reply_size import check_text_size


async def answer_from(backend: Backend, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
    """`usable` is as for `Backend.answer`, but is given the answer alone."""

    def is_usable(raw: str) -> bool:
        found = unwrap(raw)
        return usable is not None and not _is_only_thinking(found, question) and usable(found.text)

    reply = await backend.answer(question, is_usable if usable else None)
    check_text_size(reply.raw, backend.name)
    # A `model` fixture may pass on the reply of the model that it wraps, which has been here already.
    if not reply.finished or (reply._unwrapped and reply._unwrapped.text == reply.text):
        return reply
    found = unwrap(reply.text)
    if found.text == found.raw:
        return reply
    if _is_only_thinking(found, question) and not (reply.audio or reply.unrun_calls):
        return dataclasses.replace(reply, text="", finish="only_reasoning", partial=found.raw, _unwrapped=found)
    return dataclasses.replace(reply, text=found.text, _unwrapped=found)


def raw_if_wrapped(reply: Reply) -> str | None:
    """For a turn of the record, which has `raw` only where something was taken off."""
    return reply._unwrapped.raw if reply._unwrapped else None


def _is_only_thinking(found: Unwrapped, question: Question) -> bool:
    if found.text:
        return False
    # A recogniser may think, and then rightly write nothing for a clip without speech.
    return found.is_still_thinking if question.call == "transcribe" else found.has_thought
