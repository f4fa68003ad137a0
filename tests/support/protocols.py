"""What the shared tests in `models/test_protocols.py` need to know of each protocol. To add one, add a row."""

from collections.abc import Callable
from dataclasses import dataclass, field

from . import chat, responses
from .server import DROP, Stream, completion


@dataclass(frozen=True)
class Protocol:
    api: str
    # From the request: a reply that says "yes".
    answer: Callable
    # Asserts that a request fits the SDK's own types.
    check: Callable
    # By name: replies with status 200 that are no answer, and not the model's fault.
    broken: dict[str, Callable]
    # By the reply's `finish`: those in which the model gives no answer.
    misses: dict[str, Callable] = field(default_factory=dict)
    call: str = "ask"
    stream: bool = False
    counts_tokens: bool = True
    # Whether a request is the one that is paid for. Any other, such as one to open a session, gets the `answer`.
    is_question: Callable = lambda request: True


def _check_transcription(request):
    from openai.types.audio.transcription_create_params import TranscriptionCreateParamsNonStreaming as Params

    # pydantic has no check for the SDK's type of a file.
    assert {"file", "model"} <= request.form.keys() <= Params.__annotations__.keys()


def _transcript(request):
    from openai.types.audio import Transcription

    usage = {"type": "tokens", "input_tokens": 100, "output_tokens": 5, "total_tokens": 105}
    Transcription.model_validate(body := {"text": "yes", "usage": usage})
    return body


def _begun(*rest):
    return Stream([chat.opening(), chat.chunk(content="y"), *rest])


PROTOCOLS = {
    "chat": Protocol(
        "chat",
        lambda request: chat.whole("yes"),
        chat.checked_request,
        broken={"aborted": lambda: completion("y", "abort"), "empty": lambda: completion(None)},
        misses={"cut_off": lambda: chat.whole("y", "length"), "refused": lambda: chat.whole(None, refusal="No.")},
    ),
    "streamed chat": Protocol(
        "chat",
        lambda request: chat.streamed("yes"),
        chat.checked_request,
        broken={
            "dropped": lambda: _begun(DROP),
            "ended early": _begun,
            "done without a reason": lambda: _begun(chat.DONE),
            "cut in an event": lambda: _begun(b'data: {"choices": [{"delta": {"con'),
            "error event": lambda: _begun({"error": {"message": "overloaded"}}, chat.chunk("stop"), chat.DONE),
            "named error": lambda: _begun(b"event: error\ndata: no\n\n", chat.chunk("stop"), chat.DONE),
            "aborted": lambda: _begun({"choices": [{"delta": {}, "finish_reason": "abort"}]}, chat.DONE),
        },
        misses={
            "cut_off": lambda: chat.streamed("y", "length"),
            "refused": lambda: Stream([chat.chunk(refusal="No."), chat.chunk("stop"), chat.DONE]),
        },
        stream=True,
    ),
    "responses": Protocol(
        "responses",
        lambda request: responses.response("yes"),
        responses.checked_request,
        broken={"failed": lambda: responses.failed("server_error"), "empty": responses.response},
        misses={
            "cut_off": lambda: responses.response("y", status="incomplete", reason="max_output_tokens"),
            "refused": lambda: responses.response(responses.message("No.", refusal=True)),
        },
    ),
    "transcription": Protocol(
        "transcription", _transcript, _check_transcription, broken={"no text": dict}, call="transcribe"
    ),
}
