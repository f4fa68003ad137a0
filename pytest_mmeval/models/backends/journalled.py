"""How a question and its reply go into the journal, for a backend that has no wire format of its own to keep."""

import dataclasses
from collections.abc import Callable
from typing import Any

from pytest_mmeval.models.calls.journal import CallResult, Tokens
from pytest_mmeval.models.messages import Message, Question
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.timing.times import Times
from pytest_mmeval.segment import segments_from, stored_segments

from .backend import Setup


def identity_of(question: Question, setup: Setup) -> list[Any]:
    """All that could change the reply, with each piece of media as its digest.

    Journals hold the digest of this list, so it must not change for a question that a released version could ask.
    That is why the later items are there only where they apply.
    """
    latest = question.latest
    tools = [(tool.schema, tool.source, question.max_turns) for tool in question.tools]
    identity = [setup.spec.text, _parts_by_digest(latest), latest.transcript, question.system, setup.params, tools]
    if history := question.history:
        turns = [
            (turn.role, _parts_by_digest(turn), turn.transcript, turn.is_example, turn.tool_call) for turn in history
        ]
        identity.append({"history": turns})
    if (question.call != "ask" and setup.spec.role == "model") or question.language:
        identity.append({"call": question.call, "language": question.language})
    if question.voice:
        identity.append({"voice": question.voice})
    if schemas := [tool.name for tool in question.tools if tool.function is None]:
        identity.append({"unrun": schemas})
    if question.wants_segments:
        identity.append({"speakers": question.speakers, "timestamps": question.timestamps})
    if setup.revision:
        identity.append({"revision": setup.revision})
    if setup.stream:
        identity.append("streamed")
    return identity


def result_of(reply: Reply, tokens: Tokens, times: Times) -> CallResult:
    kept: dict[str, Any] = {
        "text": reply.text,
        "finish": reply.finish,
        "partial": reply.partial,
        "turns": reply.turns,
        "source": reply.source,
        "tool_calls": [dataclasses.asdict(use) for use in reply.tool_calls],
    }
    if reply.segments or reply.words:
        kept |= {"segments": stored_segments(reply.segments), "words": stored_segments(reply.words)}
    return CallResult(kept, tokens, times, reply.audio)


def reply_in(result: CallResult) -> Reply:
    """The reverse of `result_of`, for a result of this run or of an earlier one."""
    kept = result.reply
    return Reply(
        kept["text"],
        kept["finish"],
        kept["partial"],
        kept["turns"],
        tuple(ToolCall(**use) for use in kept["tool_calls"]),
        kept["source"],
        audio=result.audio,
        times=result.times,
        segments=segments_from(kept.get("segments", ())),
        words=segments_from(kept.get("words", ())),
    )


def may_be_reused(usable: Callable[[str], bool] | None, kept: Any) -> bool:
    """Applies the `usable` of `Backend.answer` to what `result_of` keeps."""
    return usable is None or (kept["finish"] == "stop" and usable(kept["text"]))


def _parts_by_digest(message: Message) -> list[Any]:
    return [part if isinstance(part, str) else {part.kind: part.given and part.identity} for part in message.parts]
