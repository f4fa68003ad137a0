"""Chat replies and chunks, each checked against the `openai` SDK's types, and the same check for requests."""

import base64

from .responses import _adapter, _listed
from .server import Stream, completion

DONE = b"data: [DONE]\n\n"


def whole(text, finish="stop", **message):
    from openai.types.chat import ChatCompletion

    ChatCompletion.model_validate(body := completion(text, finish, **message))
    return body


def spoken(text, content, finish="stop"):
    audio = {"id": "audio_1", "expires_at": 1, "transcript": text, "data": base64.b64encode(content).decode()}
    return whole(None, finish, audio=audio)


def chunk(finish=None, *, usage=None, **delta):
    from openai.types.chat import ChatCompletionChunk

    choices = [] if usage else [{"index": 0, "delta": delta, "finish_reason": finish}]
    body = {"id": "1", "object": "chat.completion.chunk", "created": 0, "model": "m", "choices": choices}
    ChatCompletionChunk.model_validate(body := body | {"usage": usage})
    return body


def opening():
    return chunk(role="assistant", content="")


def closing():
    return [chunk(usage=completion("")["usage"]), DONE]


def streamed(text, finish="stop"):
    """A character in each chunk."""
    return Stream([opening(), *(chunk(content=each) for each in text), chunk(finish), *closing()])


def audio_chunk(samples):
    return chunk(audio={"id": "audio_1", "data": base64.b64encode(samples).decode()})


def streamed_speech(text, samples):
    """As OpenAI's: it ends with the expiry, and has no finish_reason."""
    pieces = [audio_chunk(samples[start : start + 1000]) for start in range(0, len(samples) or 1, 1000)]
    return Stream([opening(), chunk(audio={"transcript": text}), *pieces, chunk(audio={"expires_at": 1}), *closing()])


def check_fields(kind, fields):
    """The SDK's types drop a field that they do not know, so what they leave must be all of it."""
    assert _listed(_adapter(kind).validate_python(fields)) == fields
    return fields


def checked_request(request):
    from openai.types.chat import completion_create_params as params

    is_streamed = request.json.get("stream")
    kind = params.CompletionCreateParamsStreaming if is_streamed else params.CompletionCreateParamsNonStreaming
    return check_fields(kind, request.json)
