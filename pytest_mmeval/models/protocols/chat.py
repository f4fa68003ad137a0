"""Chat completions. No field of a reply is trusted to be there."""

from collections.abc import Callable
from typing import Any

from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.complaints import error_inside
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.http.stream import StreamReader
from pytest_mmeval.models.messages import Message, Question, ToolRequest
from pytest_mmeval.models.providers import DEFAULT_VOICE
from pytest_mmeval.text import encodable, one_line

from .chat_stream import ChatStream
from .endings import BROKEN, CALLS_TOOLS, meaning_of
from .protocol import EncodedMedia, Turn, WireProtocol, blobs_of, by_identity
from .returned_audio import as_file, decoded
from .usage import as_object, has_thought, read_tokens, was_billed

_REASONING = ("reasoning_content", "reasoning", "reasoning_details")
# Servers that put these on a message with tool calls want them back.
_ECHOED = (*_REASONING, "extra_content")


class ChatCompletions(WireProtocol):
    form_name = "chat"
    may_drop_media = True
    can_stream = True

    def identity(self, question: Question) -> list[Any]:
        return [self._remote.url, self._fields(question, by_identity)]

    def request(self, question: Question, encoded: EncodedMedia) -> Request:
        fields = self._fields(question, lambda message: self._content(message, encoded, "text"))
        blobs = blobs_of(question, encoded)
        return Request("/chat/completions", fields, blobs, is_bulky="audio" in fields or "modalities" in fields)

    def streamed(self, request: Request) -> tuple[Request, ChatStream]:
        fields = {"stream_options": {"include_usage": True}, **request.fields, "stream": True}
        # For a server that refuses the field: --param=stream_options=null.
        if fields["stream_options"] is None:
            del fields["stream_options"]
        # OpenAI streams only bare samples, of which we make a WAV.
        if (audio := as_object(fields.get("audio"))).get("format") == "wav":
            fields["audio"] = audio = {**audio, "format": "pcm16"}
        return request._replace(fields=fields), ChatStream(self._remote, audio.get("format"))

    def read(self, body: Any) -> tuple[dict[str, Any], Tokens]:
        """Keeps `text` and `finish`, the `message` to echo if it calls tools, and any `unknown_reason`."""
        if not isinstance(body, dict) or body.get("error"):
            raise error_inside(self._remote, body)
        choice = _choice(body)
        if choice is None:
            raise Transient(f"{self._remote.url} answered with no choices")
        if choice.get("error"):
            raise error_inside(self._remote, {"error": choice["error"]})
        reason = str(choice.get("finish_reason") or "")
        kept = self._read_message(as_object(choice.get("message")), reason, body)
        unknown = {} if meaning_of(reason) else {"unknown_reason": one_line(reason, 60)}
        return {**kept, "text": encodable(kept["text"]), **unknown}, read_tokens(body)

    def audio(self, question: Question, body: Any) -> bytes | None:
        audio = as_object(as_object(as_object(_choice(body)).get("message")).get("audio"))
        wanted = self._settings(question).get("audio")
        # A stream's reader has made the `file` already.
        content = audio.get("file")
        if not isinstance(content, bytes):
            if audio.get("data") is None:
                return None
            content = as_file(decoded(self._remote, audio["data"]), as_object(wanted).get("format"))
        return content if content or wanted else None

    def billed_so_far(self, reader: StreamReader) -> Tokens:
        assert isinstance(reader, ChatStream)
        return read_tokens({"usage": reader.usage})

    def _read_message(self, message: dict[str, Any], reason: str, body: dict[str, Any]) -> dict[str, Any]:
        url, text, finish = self._remote.url, _text(message), meaning_of(reason) or "stop"
        if finish == BROKEN:
            raise Transient(f"{url} broke off its reply (finish_reason {one_line(reason, 60)!r})")
        if refusal := message.get("refusal"):
            return {"text": str(refusal), "finish": "refused"}
        if finish != "stop":
            return {"text": text or "", "finish": finish}
        # A reply that was finished and billed is the model's own. A retry would give it a second chance.
        is_models_own = bool(reason) and was_billed(body)
        if calls := message.get("tool_calls"):
            if not isinstance(calls, list) or not all(as_object(as_object(call).get("function")) for call in calls):
                if is_models_own:
                    return {"text": "It made a malformed tool call.", "finish": "bad_tool_call"}
                raise Transient(f"{url} answered with a malformed tool call")
            echoed = {name: message[name] for name in _ECHOED if message.get(name)}
            native = {"role": "assistant", "content": text, "tool_calls": calls, **echoed}
            return {"text": text or "", "finish": "stop", "message": native}
        if reason.lower() in CALLS_TOOLS:
            if is_models_own:
                return {"text": text or "It ended to call a tool, and made no call.", "finish": "bad_tool_call"}
            raise Transient(f"{url} said that the model calls a tool, and sent no call")
        audio = as_object(message.get("audio"))
        if (text and text.strip()) or audio.get("data") or audio.get("file"):
            return {"text": text or "", "finish": "stop"}
        thinking = next((str(message[name]) for name in _REASONING if message.get(name)), "")
        if reason and (thinking or has_thought(body)):
            return {"text": thinking, "finish": "only_reasoning"}
        if not is_models_own and (text is None or not reason or not meaning_of(reason)):
            raise Transient(f"{url} answered with no content (finish_reason {one_line(reason, 60) or 'missing'})")
        return {"text": text or "", "finish": "stop"}

    def turn(self, kept: Any) -> Turn:
        native = kept.get("message")
        if not native:
            return Turn(kept["text"], kept["finish"], unknown_reason=kept.get("unknown_reason"))
        requests = [
            ToolRequest(call.get("id"), call["function"].get("name"), call["function"].get("arguments"), call)
            for call in native["tool_calls"]
        ]
        message = Message("assistant", [kept["text"]], requests, native=native)
        return Turn(kept["text"], kept["finish"], message, kept.get("unknown_reason"))

    def _fields(self, question: Question, user_content: Callable[[Message], Any]) -> dict[str, Any]:
        messages = [_message(message, user_content) for message in question.messages]
        tools = {"tools": [tool.schema for tool in question.tools]} if question.tools else {}
        return {"model": self._remote.model, "messages": messages, **tools, **self._settings(question)}

    def _settings(self, question: Question) -> dict[str, Any]:
        """The user's parameters. For model.speak they gain the fields that ask for speech, unless those are null."""
        if question.schema:
            return self._with_response_format(question)
        if question.call != "speak":
            return self._params
        audio = {"voice": question.voice or DEFAULT_VOICE, "format": "wav"}
        fields = {"modalities": ["text", "audio"], "audio": audio, **self._params}
        if isinstance(fields["audio"], dict):
            fields["audio"] = audio | fields["audio"]
        return {name: value for name, value in fields.items() if value is not None}

    def _with_response_format(self, question: Question) -> dict[str, Any]:
        fields = dict(self._params)
        if schema := self._json_schema(question):
            fields["response_format"] = {"type": "json_schema", "json_schema": schema}
        if fields.get("response_format") is None:
            fields.pop("response_format", None)
        return fields


def _choice(body: dict[str, Any]) -> dict[str, Any] | None:
    """The first. vLLM-Omni gives the text and its speech as two choices, which are one reply."""
    choices = body.get("choices")
    if not isinstance(choices, list) or not choices or not isinstance(choices[0], dict):
        return None
    spoken = next(filter(_is_speech_alone, choices), None)
    written = next((each for each in choices if isinstance(each, dict) and not _audio_of(each)), None)
    if spoken is None or written is None:
        return choices[0]
    merged = {**written, "message": {**as_object(written.get("message")), "audio": _audio_of(spoken)}}
    # The speech may have been cut off, or have failed, though the text is whole.
    if written.get("finish_reason") == "stop" and spoken.get("finish_reason"):
        merged["finish_reason"] = spoken["finish_reason"]
    return merged


def _audio_of(choice: Any) -> dict[str, Any]:
    audio = as_object(as_object(as_object(choice).get("message")).get("audio"))
    return audio if audio.get("data") is not None else {}


def _is_speech_alone(choice: Any) -> bool:
    return bool(_audio_of(choice)) and not choice["message"].get("content")


def _message(message: Message, user_content: Callable[[Message], Any]) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.request_id, "content": message.text}
    if message.native:
        return {**message.native, "tool_calls": [_tool_call(request) for request in message.tool_requests]}
    return {"role": message.role, "content": user_content(message) if message.role == "user" else message.text}


def _tool_call(request: ToolRequest) -> dict[str, Any]:
    call = request.native
    function = {**call["function"], "arguments": request.arguments_to_send_back}
    return {**call, "id": request.id, "type": call.get("type") or "function", "function": function}


def _text(message: dict[str, Any]) -> str | None:
    content = message.get("content")
    if isinstance(content, list):
        texts = [part["text"] for part in map(as_object, content) if isinstance(part.get("text"), str)]
        return "".join(texts) if texts else None
    spoken = as_object(message.get("audio")).get("transcript")
    if isinstance(spoken, str) and not (content and isinstance(content, str)):
        return spoken
    return content if isinstance(content, str) else None
