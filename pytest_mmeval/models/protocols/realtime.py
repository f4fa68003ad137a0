"""OpenAI's Realtime protocol. A request describes a whole conversation, and `realtime/` sends what the server lacks."""

import asyncio
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pybase64

from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.audio.pcm import as_wav
from pytest_mmeval.media.base import Media
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.messages import Message, Question, ToolRequest
from pytest_mmeval.models.providers import AudioDemand, Provider

from .protocol import EncodedMedia, Turn, WireProtocol, by_identity
from .realtime_session import RATE, SessionSettings, detects_turns
from .responses_output import read_response
from .usage import read_tokens

# The status of a turn in which the server, though alive, never began to answer.
UNANSWERED = "unanswered"


@dataclass(frozen=True)
class Speech:
    """A clip of the user's, which goes through the server's audio buffer."""

    pcm: bytes = field(repr=False)
    clip: Audio = field(compare=False)


# An entry in the server's conversation.
Item = dict[str, Any] | Speech


class Realtime(WireProtocol):
    """A request's fields are the `session`, the `items` that are history, and the `latest`, which are to be answered.

    A reply's body has the form of the Responses API, with the bare samples of its `audio` beside that.
    """

    form_name = "realtime"
    may_drop_media = True
    confirms = ("audio",)
    is_realtime = True
    audio_demands = frozenset({AudioDemand.PADDING})

    def __init__(self, remote: RemoteServer, provider: Provider, params: Mapping[str, Any]) -> None:
        super().__init__(remote, provider, params)
        self._settings = SessionSettings(remote, params)

    def formats(self, medium: str) -> Sequence[str]:
        """What a provider takes in chat says nothing of this protocol."""
        form = self._form(medium)
        return sorted(form.formats) if form else ()

    async def encode(self, media: Media) -> tuple[str, bytes]:
        if isinstance(media, Audio):
            return "pcm", await asyncio.to_thread(_bare_samples, media)
        return await super().encode(media)

    def check(self, question: Question) -> None:
        super().check(question)
        self._settings.check(question)

    def identity(self, question: Question) -> list[Any]:
        items = [item for message in question.messages for item in _items(message, _as_journalled)]
        return [self._remote.url, "realtime", self._remote.model, self._settings.session_for(question), items]

    def request(self, question: Question, encoded: EncodedMedia) -> Request:
        session, messages = self._settings.session_for(question), question.messages

        def user_items(message: Message) -> list[Item]:
            return self._user_items(message, encoded, is_speech_last=detects_turns(session))

        def items_of(some: Sequence[Message]) -> list[Item]:
            return [item for message in some for item in _items(message, user_items)]

        # The user's last message, or else the results of the tools that the model has just called.
        start = len(messages) - 1
        while messages[start].role == messages[start - 1].role == "tool":
            start -= 1
        fields = {"session": session, "items": items_of(messages[:start]), "latest": items_of(messages[start:])}
        return Request("/realtime", fields)

    def read(self, body: Any) -> tuple[dict[str, Any], Tokens]:
        return _kept(self._remote, body), read_tokens(body)

    def audio(self, question: Question, body: Any) -> bytes | None:
        if not body["audio"]:
            # Speech was begun, and has no sample.
            return b"" if body["is_spoken"] else None
        if len(body["audio"]) % 2:
            raise Transient("the server's audio breaks off within a sample")
        return as_wav(body["audio"], RATE)

    def turn(self, kept: Any) -> Turn:
        message = _as_message(kept)
        return Turn(
            kept["text"], kept["finish"], message if message.tool_requests else None, kept.get("unknown_reason")
        )

    def _user_items(self, message: Message, encoded: EncodedMedia, *, is_speech_last: bool) -> list[Item]:
        """A server that detects turns answers as soon as the speech ends, so all else must then come before it."""
        parts = [part for part in message.parts if isinstance(part, str) or id(part) in encoded]
        if is_speech_last:
            parts.sort(key=lambda part: isinstance(part, Audio))
        items: list[Item] = []
        for is_speech, run in itertools.groupby(parts, lambda part: isinstance(part, Audio)):
            if is_speech:
                items += [Speech(encoded[id(part)][1], part) for part in run if isinstance(part, Audio)]
            else:
                items.append(
                    {"type": "message", "role": "user", "content": [self._part(each, encoded) for each in run]}
                )
        return items

    def _part(self, part: str | Media, encoded: EncodedMedia) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "input_text", "text": part}
        format, content = encoded[id(part)]
        return part.wire_forms[self.form_name].part(format, pybase64.b64encode_as_string(content))


def items_in(remote: RemoteServer, body: Any) -> list[Item] | None:
    """A reply as a later request will have it in its history. None if it is no whole reply."""
    kept = _kept(remote, body)
    return list(_assistant_items(_as_message(kept))) if kept["finish"] == "stop" else None


def _kept(remote: RemoteServer, body: Any) -> dict[str, Any]:
    if body["status"] == UNANSWERED:
        return {"text": "It never began to answer the user's speech.", "finish": "silent"}
    return read_response(remote, body, None)


def _as_message(kept: Any) -> Message:
    requests = [
        ToolRequest(item.get("call_id"), item.get("name"), item.get("arguments"), item)
        for item in kept.get("items", ())
        if item["type"] == "function_call"
    ]
    return Message("assistant", [kept["text"]], requests)


def _items(message: Message, user_items: Callable[[Message], list[Item]]) -> Iterator[Item]:
    """A system message has none, as it is the session's instructions."""
    if message.role == "user":
        yield from user_items(message)
    elif message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.request_id, "output": message.text}
    elif message.role == "assistant":
        yield from _assistant_items(message)


def _assistant_items(message: Message) -> Iterator[Item]:
    # The protocol cannot give a model its own speech back, so its transcript stands in.
    if message.text or not message.tool_requests:
        yield {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": message.text}]}
    for call in message.tool_requests:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments_to_send_back}


def _as_journalled(message: Message) -> list[Item]:
    return [{"role": "user", "content": by_identity(message)}]


def _bare_samples(clip: Audio) -> bytes:
    import numpy

    return numpy.rint(clip.samples(RATE) * 32768).clip(-32768, 32767).astype("<i2").tobytes()
