"""Holds a transcript to the speakers and times that were asked for."""

import dataclasses

from pytest_mmeval.errors import SetupError

from .messages import Question
from .reply import Reply


def with_asked_segments(reply: Reply, question: Question, model: str) -> Reply:
    """A reply without words has nothing to time. Any other that lacks what was asked for stops the run."""
    if not question.wants_segments:
        return reply
    if not reply.finished:
        return dataclasses.replace(reply, segments=(), words=())
    if lacking := _lacking(reply, question):
        raise SetupError(f"{model} was asked for {lacking}, and gave a transcript without any.")
    return reply


def _lacking(reply: Reply, question: Question) -> str | None:
    if not (reply.text.strip() or reply.segments):
        return None
    if question.speakers and not any(segment.label for segment in reply.segments):
        return "speakers"
    if question.timestamps == "word":
        return None if reply.words else "the times of words"
    return None if reply.segments else "times"
