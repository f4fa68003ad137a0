"""Speech to text: one clip in, its transcript out."""

from collections.abc import Collection
from typing import Any

from pytest_mmeval.models.http.complaints import error_inside
from pytest_mmeval.models.http.faults import Transient
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.journal import Tokens
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.providers import TRANSCRIPTION_AUDIO
from pytest_mmeval.text import encodable

from .protocol import EncodedMedia, Turn, WireProtocol
from .usage import read_tokens


class Transcriptions(WireProtocol):
    def formats(self, medium: str) -> Collection[str]:
        return TRANSCRIPTION_AUDIO if medium == "audio" else ()

    def most_bytes(self, medium: str) -> int | None:
        return self._provider.most_transcription_bytes

    def identity(self, question: Question) -> list[Any]:
        (clip,) = question.media
        return [self._peer.url, self._peer.model, clip.digest]

    def request(self, question: Question, encoded: EncodedMedia) -> Request:
        ((format, content),) = encoded.values()
        # Servers tell the format by the name's extension.
        return Request(
            "/audio/transcriptions", {"model": self._peer.model}, files={"file": (f"audio.{format}", content)}
        )

    def read(self, body: Any) -> tuple[str, Tokens]:
        if not isinstance(body, dict) or body.get("error"):
            raise error_inside(self._peer, body)
        # An empty transcript is what a clip without speech gives.
        if not isinstance(body.get("text"), str):
            raise Transient(f"{self._peer.url} answered with no transcript")
        return encodable(body["text"].strip()), read_tokens(body)

    def turn(self, kept: Any) -> Turn:
        return Turn(str(kept))
