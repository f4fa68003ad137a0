"""Holds a transcript to the speakers and times that were asked for."""

import dataclasses
from collections.abc import Sequence

from pytest_mmeval.errors import SetupError
from pytest_mmeval.segment import Segment, without_voids

from .messages import Question
from .reply import Reply

WHO_GIVES_SPEAKERS = (
    "Name a model that answers in diarized_json at the transcription endpoint, a py: function that returns segments, "
    "or a file of them, as in --model=file:output.rttm."
)
WHO_GIVES_TIMES = (
    "Name a model that answers in verbose_json at the transcription endpoint, an hf: recogniser such as "
    "hf:openai/whisper-base, or a py: function that returns segments."
)


def asked_for(question: Question) -> str:
    if question.speakers:
        return "speakers"
    return "the times of words" if question.timestamps == "word" else "times"


def who_gives(question: Question) -> str:
    return WHO_GIVES_SPEAKERS if question.speakers else WHO_GIVES_TIMES


def with_asked_segments(reply: Reply, question: Question, model: str, fix: str | None = None) -> Reply:
    """A reply without words has nothing to time. Any other that lacks what was asked for stops the run.

    A backend that knows the `fix` calls this first. What gets as far as `Model.transcribe` is a server's reply.
    """
    if not question.wants_segments:
        return reply
    if not reply.finished:
        return dataclasses.replace(reply, segments=(), words=())
    if lacking := what_is_lacking(reply, question):
        fix = fix or (
            "Not every model has them, and some servers ignore the fields that ask for them. "
            + (WHO_GIVES_SPEAKERS if lacking == "speakers" else WHO_GIVES_TIMES)
        )
        raise SetupError(f"{model} was asked for {lacking}, and gave a transcript without any. {fix}")
    return reply


def what_is_lacking(reply: Reply, question: Question) -> str | None:
    """Of the speakers and times that were asked for."""
    if not (reply.text.strip() or without_voids(reply.segments)):
        return None
    if question.speakers and not any(segment.label for segment in reply.segments):
        return "speakers"
    if question.timestamps == "word" and not _are_timed(reply.words):
        return "the times of words"
    if question.timestamps and not _are_timed(reply.segments):
        return "times"
    return None


def _are_timed(segments: Sequence[Segment]) -> bool:
    """A recogniser may give a short word no length. What came without times is at 0."""
    return any(each.end > 0 for each in segments)
