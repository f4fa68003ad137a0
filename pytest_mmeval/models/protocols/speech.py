"""Text to speech: one text in, a clip out."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.metric import FIRST_AUDIO
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.complaints import error_inside
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.http.stream import StreamReader
from pytest_mmeval.models.http.transport import is_file
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.providers import DEFAULT_VOICE, Provider

from .protocol import EncodedMedia, Turn, WireProtocol
from .returned_audio import as_file, has_samples

_COMPRESSED = re.compile("mpeg|mp[34]|aac|ogg|opus|flac|webm")


class Speech(WireProtocol):
    form_name = "speech"
    is_bare = True
    can_stream = True

    def __init__(self, remote: RemoteServer, provider: Provider, params: Mapping[str, Any]) -> None:
        super().__init__(remote, provider, params)
        if "input" in params or params.get("stream_format") not in (None, "audio"):
            raise SetupError(f"{remote.params_option} cannot set 'input' or 'stream_format' at the speech endpoint")
        self._format = params.get("response_format", "wav")

    def identity(self, question: Question) -> list[Any]:
        return [self._remote.url, "speech", self._fields(question)]

    def request(self, question: Question, encoded: EncodedMedia) -> Request:
        return Request("/audio/speech", self._fields(question), wants_file=True, is_bulky=True)

    def streamed(self, request: Request) -> tuple[Request, StreamReader]:
        """The endpoint always sends the file as it is made, so only the reading differs."""
        if self._format not in ("wav", "pcm"):
            raise SetupError(
                f"--stream needs the response_format wav or pcm. In {self._format}, a header that is sent at once "
                "would pass for the first audio."
            )
        return request, _SpeechStream(self._remote)

    def read(self, body: Any) -> tuple[dict[str, Any], Tokens]:
        if not isinstance(body, bytes):
            raise error_inside(self._remote, body)
        return {"text": "", "finish": "stop"}, {}

    def audio(self, question: Question, body: Any) -> bytes:
        return as_file(body, self._format)

    def turn(self, kept: Any) -> Turn:
        return Turn(kept["text"], kept["finish"])

    def _fields(self, question: Question) -> dict[str, Any]:
        """The user's parameters come last, and one that is null drops a field."""
        own = {"input": question.latest.text, "voice": question.voice or DEFAULT_VOICE, "response_format": "wav"}
        fields = {"model": self._remote.model, **own, **self._params}
        return {name: value for name, value in fields.items() if value is not None}


class _SpeechStream(StreamReader):
    """The file has no mark at its end. It is HTTP, or else its header, that tells whether it broke off."""

    def __init__(self, remote: RemoteServer) -> None:
        super().__init__(remote)
        self._content = bytearray()

    def is_stream(self, content_type: str, opening: bytes) -> bool:
        return is_file(content_type) and not _COMPRESSED.search(content_type)

    def feed(self, piece: bytes) -> Collection[str]:
        self._content += piece
        return [FIRST_AUDIO] if has_samples(self._content) else []

    def body(self) -> bytes:
        return bytes(self._content)
