"""Speech to text, for the cascade."""

from typing import Any

from pytest_mmeval.data.media.audio import Audio
from pytest_mmeval.models.hosted import Hosted, encode
from pytest_mmeval.models.http.faults import Transient, error_inside
from pytest_mmeval.models.journal import CallResult
from pytest_mmeval.models.providers import TRANSCRIPTION_AUDIO
from pytest_mmeval.text import encodable

from .chat import read_tokens


class Transcriber(Hosted):
    async def transcribe(self, clip: Audio) -> str:
        async def perform() -> CallResult:
            format, data = await encode(clip, TRANSCRIPTION_AUDIO)
            # Servers tell the format by the name's extension.
            form = {"body": {"model": self._spec.target}, "files": [("file", (f"audio.{format}", data))]}
            (text, tokens), seconds = await self._endpoint.post("/audio/transcriptions", lambda: form, self._read)
            return CallResult(text, tokens, seconds)

        answer = await self._calls.make("stt", [self._peer.url, self._spec.target, clip.digest], perform)
        return str(answer.reply)

    def _read(self, body: Any) -> tuple[str, dict[str, int]]:
        if not isinstance(body, dict) or body.get("error"):
            raise error_inside(self._peer, body)
        # An empty transcript is what a clip without speech gives.
        if not isinstance(body.get("text"), str):
            raise Transient(f"{self._peer.url} answered with no transcript")
        return encodable(body["text"].strip()), read_tokens(body)
