"""Makes a reply of what a Python function returned."""

import asyncio
import contextlib
import dataclasses
from typing import Any

from pytest_mmeval.answers.json_values import structure_in
from pytest_mmeval.data.segments.values import transcript_in
from pytest_mmeval.doubts import UNREAD_RESULT
from pytest_mmeval.errors import SampleError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.reply_size import MOST_BULKY_BYTES, check_text_size
from pytest_mmeval.models.speech import checked_speech
from pytest_mmeval.models.timed_transcripts import with_asked_segments
from pytest_mmeval.models.tool_calls import calls_in
from pytest_mmeval.text import encodable, one_line

# Keys by which a dictionary looks like a library's whole result.
_RESULT_KEYS = ("error", "text", "generated_text", "content", "choices")
_RETURN_SEGMENTS = (
    'Return a list such as [Segment(0, 1.5, "A", text="Hello.")], or a dictionary with `segments` and `words`.'
)


def reply_from(returned: Any, question: Question, label: str) -> Reply:
    if question.has_unrun_tools and (reply := _reply_with_calls(returned, question, label)):
        return reply
    if question.wants_segments:
        return with_asked_segments(_timed_reply(returned, label), question, label, _RETURN_SEGMENTS)
    reply = as_reply(_unpacked(returned, question, label), label)
    if question.call == "transcribe" and isinstance(returned, dict):
        # They were not asked for, so it is no fault if they cannot be read.
        with contextlib.suppress(ValueError):
            _, segments, words = transcript_in(returned)
            reply = dataclasses.replace(reply, segments=tuple(segments), words=tuple(words))
    return reply


def _reply_with_calls(returned: Any, question: Question, label: str) -> Reply | None:
    """None if it is an answer of another kind. Calls that were taken for text would pass wherever none is expected."""
    written = _structure_in_text(returned, label) if isinstance(returned, str) else returned
    if not isinstance(written, list | tuple | dict | ToolCall):
        return None
    # A message as chat completions write it.
    if isinstance(written, dict) and ("tool_calls" in written or _is_plain_message(written)):
        text = as_reply(written.get("content") or "", label).text
        return Reply(text, tool_calls=calls_in(written.get("tool_calls"), question.tools, label))
    listed = list(written) if isinstance(written, list | tuple) else [written]
    # Text may be a model's own. But code that names a tool in another form means a call, and gets an error.
    is_from_code = not isinstance(returned, str) and not question.schema
    if _is_calls(listed, question) or (is_from_code and _names_a_tool(listed, question)):
        return Reply("", tool_calls=calls_in(listed, question.tools, label))
    return None


def _structure_in_text(text: str, label: str) -> Any:
    check_text_size(text, label)
    with contextlib.suppress(ValueError):
        return structure_in(text)
    return None


def _is_plain_message(fields: dict[str, Any]) -> bool:
    return fields.get("role") == "assistant" and isinstance(fields.get("content"), str) and len(fields) == 2


def _names_a_tool(listed: list[Any], question: Question) -> bool:
    written = dumps(listed).decode()
    return any(f'"{tool.name}"' in written for tool in question.tools if tool.function is None)


def _timed_reply(returned: Any, label: str) -> Reply:
    if isinstance(returned, str | Audio) or (isinstance(returned, Reply) and not returned.finished):
        return as_reply(returned, label)
    try:
        text, segments, words = transcript_in(returned)
    except ValueError as error:
        raise SampleError(f"{label} returned {type(returned).__name__}, which is no transcript: {error}") from None
    check_text_size("".join(each.label + each.text for each in (*segments, *words)), label)
    reply = returned if isinstance(returned, Reply) else Reply("")
    return as_reply(dataclasses.replace(reply, text=text, segments=tuple(segments), words=tuple(words)), label)


def as_reply(returned: Any, label: str) -> Reply:
    """A text that is too large is refused here, before it is searched for secrets and journalled."""
    if isinstance(returned, Reply):
        check_text_size(returned.text + returned.partial, label)
        return returned
    if isinstance(returned, Audio):
        return Reply("", audio=returned)
    if not isinstance(returned, list | dict | str | int | float):
        raise SampleError(f"{label} returned {type(returned).__name__}, where a reply's text or an Audio was expected")
    text = dumps(returned).decode() if isinstance(returned, list | dict) else str(returned)
    check_text_size(text, label)
    return Reply(encodable(text))


def _unpacked(returned: Any, question: Question, label: str) -> Any:
    """A list or a dictionary is scored as JSON, which is rarely meant when it is a library's whole result."""
    if question.call == "transcribe" and isinstance(returned, list | dict):
        if isinstance(returned, dict) and isinstance(returned.get("text"), str) and not returned.get("error"):
            return returned["text"]
        check_text_size(shown := repr(returned), label)
        raise SampleError(f"{label} returned {one_line(shown, 120)}, where a transcript was expected")
    if question.schema:
        return returned
    first = returned[0] if isinstance(returned, list) and len(returned) == 1 else returned
    keys = [key for key in _RESULT_KEYS if key in first] if isinstance(first, dict) else []
    if keys:
        sample_calls().doubt(
            UNREAD_RESULT,
            f"{label} returned a dictionary with {keys[0]!r}, and all of it was scored as the reply.",
        )
    return returned


def _is_calls(listed: list[Any], question: Question) -> bool:
    return bool(listed) and all(isinstance(each, ToolCall) or _is_written_call(each, question) for each in listed)


def _is_written_call(item: Any, question: Question) -> bool:
    fields = item.get("function", item) if isinstance(item, dict) else None
    if not isinstance(fields, dict):
        return False
    return {"name", "arguments"} <= fields.keys() or any(fields == {"name": tool.name} for tool in question.tools)


async def with_checked_audio(reply: Reply, question: Question, label: str) -> Reply:
    if reply.audio is None:
        if question.call == "speak" and reply.finished:
            raise SampleError(f"{label} gave no audio, and model.speak needs an Audio")
        return reply
    if not isinstance(reply.audio, Audio):
        raise SampleError(f"{label} gave {type(reply.audio).__name__} as its audio, where an Audio was expected")
    try:
        return dataclasses.replace(reply, audio=await asyncio.to_thread(_checked_audio, reply.audio))
    except SampleError as damage:
        raise SampleError(f"{label} gave audio that cannot be played ({damage})") from None


def _checked_audio(audio: Audio) -> Audio:
    if len(audio.data) > MOST_BULKY_BYTES:
        raise SampleError(f"it is over the limit of {MOST_BULKY_BYTES >> 20} MiB")
    return checked_speech(audio)
