"""What the shared tests in `models/test_protocols.py` need to know of each protocol. To add one, add a row."""

from collections.abc import Callable
from dataclasses import dataclass, field

from . import agents, chat, responses
from .media import wav
from .server import DROP, Response, Stream, completion, failure

# Each says 0.05 s of noise, as a file and as bare samples.
SPEECH, SAMPLES = wav(), wav(rate=24_000)[44:]
SILENCE = SPEECH[:44] + bytes(len(SPEECH) - 44)


@dataclass(frozen=True)
class Protocol:
    api: str
    # From the request: a reply that says "yes", or to `speak` 0.05 s of sound.
    answer: Callable
    # Asserts that a request fits the SDK's own types.
    check: Callable
    # By name: replies with status 200 that are no answer, and not the model's fault.
    broken: dict[str, Callable]
    # By the kind of miss: those in which the model gives no answer.
    misses: dict[str, Callable] = field(default_factory=dict)
    call: str = "ask"
    stream: bool = False
    counts_tokens: bool = True
    # Whether only NAME@URL reaches it, and whether it takes --param.
    is_agent: bool = False
    takes_params: bool = True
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


def _check_speech(request):
    from openai.types.audio import SpeechCreateParams

    chat.check_fields(SpeechCreateParams, request.json)


def _file(content):
    return Response(content, headers={"Content-Type": "audio/wav"})


def _file_in_pieces(*pieces):
    return Stream(pieces, headers={"Content-Type": "audio/wav"})


def _unbilled(reply):
    if isinstance(reply, Stream):
        return Stream([each for each in reply.body if not (isinstance(each, dict) and each["usage"])])
    return reply | {"usage": None}


def _begun(*rest):
    return Stream([chat.opening(), chat.chunk(content="y"), *rest])


def _unended(*rest):
    """All of the answer has come, but not the event that says so."""
    return Stream([*responses.streamed("y").body[:-1], *rest])


PROTOCOLS = {
    "chat": Protocol(
        "chat",
        lambda request: chat.whole("yes"),
        chat.checked_request,
        broken={"aborted": lambda: completion("y", "abort"), "empty": lambda: _unbilled(completion(None))},
        misses={
            "cut_off": lambda: chat.whole("y", "length"),
            "refused": lambda: chat.whole(None, refusal="No."),
            "empty": lambda: chat.whole(None),
            "bad_tool_call": lambda: chat.whole(None, "tool_calls"),
        },
    ),
    "streamed chat": Protocol(
        "chat",
        lambda request: chat.streamed("yes"),
        chat.checked_request,
        broken={
            "dropped": lambda: _begun(DROP),
            "ended early": _begun,
            "empty": lambda: _unbilled(chat.streamed("")),
            "done without a reason": lambda: _begun(chat.DONE),
            "cut in an event": lambda: _begun(b'data: {"choices": [{"delta": {"con'),
            "error event": lambda: _begun({"error": {"message": "overloaded"}}, chat.chunk("stop"), chat.DONE),
            "named error": lambda: _begun(b"event: error\ndata: no\n\n", chat.chunk("stop"), chat.DONE),
            "aborted": lambda: _begun({"choices": [{"delta": {}, "finish_reason": "abort"}]}, chat.DONE),
        },
        misses={
            "cut_off": lambda: chat.streamed("y", "length"),
            "empty": lambda: chat.streamed(""),
            "refused": lambda: Stream([chat.chunk(refusal="No."), chat.chunk("stop"), chat.DONE]),
        },
        stream=True,
    ),
    "responses": Protocol(
        "responses",
        lambda request: responses.response("yes"),
        responses.checked_request,
        broken={"failed": lambda: responses.failed("server_error"), "empty": lambda: responses.response(usage=None)},
        misses={
            "empty": responses.response,
            "cut_off": lambda: responses.response("y", status="incomplete", reason="max_output_tokens"),
            "refused": lambda: responses.response(responses.message("No.", refusal=True)),
        },
    ),
    "streamed responses": Protocol(
        "responses",
        lambda request: responses.streamed(responses.reasoning(), "yes"),
        responses.checked_request,
        broken={
            "dropped": lambda: _unended(DROP),
            "ended early": _unended,
            "done without a status": lambda: _unended(chat.DONE),
            "cut in an event": lambda: _unended(responses.streamed("y").body[-1][:-40]),
            "error event": lambda: _unended(responses.event("error", message="no"), responses.streamed("y").body[-1]),
            "failed": lambda: responses.streamed("y", status="failed", error={"code": "server_error", "message": "no"}),
            "failed, said once": lambda: _unended(responses.event("failed", response=responses.response("y"))),
        },
        misses={
            "cut_off": lambda: responses.streamed("y", status="incomplete", reason="max_output_tokens"),
            "refused": lambda: responses.streamed(responses.message("No.", refusal=True)),
            "empty": responses.streamed,
            "only_reasoning": lambda: responses.streamed(responses.reasoning()),
        },
        stream=True,
    ),
    "hermes": Protocol(
        "hermes",
        lambda request: chat.whole("yes"),
        chat.checked_request,
        broken={
            "its model is down": lambda: agents.hermes_trouble("HTTP 500: boom"),
            "its model broke off": lambda: agents.hermes_trouble("Response remained truncated", "length"),
            "unfinished": lambda: agents.hermes_trouble(None, "stop"),
            "no reply": lambda: _unbilled(chat.whole("⚠️ No reply: the model returned empty content")),
            "half a reply": lambda: chat.whole("yes\n\n⚠️ No reply: streaming stopped early"),
            "empty": lambda: _unbilled(chat.whole("(empty)")),
            "apology": lambda: chat.whole("I apologize, but I encountered repeated errors: boom"),
        },
        misses={
            "empty": lambda: chat.whole("(empty)"),
            "refused": lambda: agents.hermes_trouble("content_policy_blocked: no"),
            "bad_tool_call": lambda: agents.hermes_trouble("Model generated invalid tool call: add"),
        },
        is_agent=True,
        takes_params=False,
    ),
    "openclaw": Protocol(
        "openclaw",
        lambda request: chat.whole("yes"),
        chat.checked_request,
        broken={"no response": lambda: _unbilled(chat.whole("No response from OpenClaw."))},
        misses={
            "empty": lambda: chat.whole("No response from OpenClaw."),
            "cut_off": lambda: chat.whole("y", "length"),
        },
        is_agent=True,
    ),
    "eliza": Protocol(
        "eliza",
        agents.eliza,
        agents.check_eliza,
        broken={
            "no response": lambda: {"success": True, "agentResponse": None},
            "no success": lambda: agents.eliza_says("y") | {"success": False},
            "no text": lambda: agents.eliza_says(""),
            "only a draft": lambda: agents.eliza_says("Let me see.", simple=False),
            "a silent action": lambda: agents.eliza_says("Let me see.", simple=False, actions=["SEARCH"]),
            "an empty action": lambda: agents.eliza_says("Let me see.", simple=False, actionCallbacks={"text": ""}),
        },
        misses={"refused": lambda: agents.eliza_says("a draft", actions=["IGNORE"], simple=False)},
        counts_tokens=False,
        is_agent=True,
        takes_params=False,
        is_question=agents.is_eliza_message,
    ),
    "transcription": Protocol(
        "transcription", _transcript, _check_transcription, broken={"no text": dict}, call="transcribe"
    ),
    "spoken chat": Protocol(
        "chat",
        lambda request: chat.spoken("yes", SPEECH),
        chat.checked_request,
        broken={
            "empty": lambda: _unbilled(chat.spoken("yes", b"")),
            "not audio": lambda: chat.spoken("yes", b"no sound in this"),
            "not base64": lambda: completion(None, audio={"transcript": "yes", "data": "?"}),
        },
        misses={"cut_off": lambda: chat.spoken("y", SPEECH, "length"), "silent": lambda: chat.spoken("yes", SILENCE)},
        call="speak",
    ),
    "streamed spoken chat": Protocol(
        "chat",
        lambda request: chat.streamed_speech("yes", SAMPLES),
        chat.checked_request,
        broken={
            "empty": lambda: _unbilled(chat.streamed_speech("yes", b"")),
            "ended early": lambda: _begun(chat.audio_chunk(SAMPLES[:100])),
            "began with its expiry": lambda: Stream([chat.chunk(audio={"expires_at": 1}), chat.chunk(content="y")]),
            "ended with its text": lambda: _begun(chat.chunk("stop"), chat.audio_chunk(SAMPLES[:100])),
        },
        misses={"silent": lambda: chat.streamed_speech("yes", bytes(2400))},
        call="speak",
        stream=True,
    ),
    "speech": Protocol(
        "speech",
        lambda request: _file(SPEECH),
        _check_speech,
        broken={
            "empty": lambda: _file(b""),
            "only a header": lambda: _file(SPEECH[:44]),
            "half a file": lambda: _file(SPEECH[:800]),
            "not audio": lambda: _file(b"no sound in this"),
        },
        misses={"silent": lambda: _file(SILENCE), "refused": lambda: failure(400, code="content_policy_violation")},
        call="speak",
        counts_tokens=False,
    ),
    "streamed speech": Protocol(
        "speech",
        # The writer of a stream does not know its length.
        lambda request: _file_in_pieces(b"RIFF\xff\xff\xff\xff" + SPEECH[8:40] + b"\xff\xff\xff\xff", SPEECH[44:]),
        _check_speech,
        broken={"dropped": lambda: _file_in_pieces(SPEECH[:800], DROP), "empty": _file_in_pieces},
        call="speak",
        stream=True,
        counts_tokens=False,
    ),
}
