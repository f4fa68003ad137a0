"""Speech to text, for the cascade."""

from typing import Any

from ..data.audio import Audio
from ..text import encodable
from .completion import read_tokens
from .faults import Transient, error_inside
from .hosted import Hosted, encode
from .journal import Answer
from .providers import TRANSCRIPTION_AUDIO


class Transcriber(Hosted):
    async def transcribe(self, clip: Audio) -> str:
        async def perform() -> Answer:
            format, data = await encode(clip, TRANSCRIPTION_AUDIO)
            # Servers tell the format by the name's extension.
            form = {"body": {"model": self._spec.target}, "files": [("file", (f"audio.{format}", data))]}
            (text, tokens), seconds = await self._endpoint.post("/audio/transcriptions", lambda: form, self._read)
            return Answer(text, tokens, seconds)

        answer = await self._calls.make("stt", [self._peer.url, self._spec.target, clip.digest], perform)
        return str(answer.reply)

    def _read(self, body: Any) -> tuple[str, dict[str, int]]:
        if not isinstance(body, dict) or body.get("error"):
            raise error_inside(self._peer, body)
        # An empty transcript is what a clip without speech gives.
        if not isinstance(body.get("text"), str):
            raise Transient(f"{self._peer.url} answered with no transcript")
        return encodable(body["text"].strip()), read_tokens(body)
