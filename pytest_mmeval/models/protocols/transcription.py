"""Speech to text: one clip in, its transcript out."""

from collections.abc import Collection, Mapping
from typing import Any

from pytest_mmeval.answers.language_codes import find_language
from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.complaints import error_inside
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.providers import Provider
from pytest_mmeval.text import encodable

from .protocol import EncodedMedia, Turn, WireProtocol
from .usage import read_tokens, was_billed

_FORMATS = {"wav", "mp3", "flac", "ogg", "m4a", "webm"}


class Transcriptions(WireProtocol):
    """The clip goes as a file in a form, and not as a part of a message."""

    form_name = "transcription"
    is_bare = True

    def __init__(self, remote: RemoteServer, provider: Provider, params: Mapping[str, Any]) -> None:
        super().__init__(remote, provider, params)
        if "file" in params:
            raise SetupError(f"{remote.params_option} cannot set 'file'")
        if (format := params.get("response_format")) in ("srt", "vtt"):
            raise SetupError(
                f"{remote.params_option}=response_format={format}: the times in subtitles would count as words. "
                "Use json, verbose_json or text."
            )

    def formats(self, medium: str) -> Collection[str]:
        return _FORMATS if medium == "audio" else ()

    def most_bytes(self, medium: str) -> int | None:
        return self._provider.most_transcription_bytes

    def identity(self, question: Question) -> list[Any]:
        (clip,) = question.media
        identity: list[Any] = [self._remote.url, self._remote.model, clip.identity]
        if fields := self._fields(question):
            identity.append(fields)
        return identity

    def request(self, question: Question, encoded: EncodedMedia) -> Request:
        ((format, content),) = encoded.values()
        fields = {"model": self._remote.model, **self._fields(question)}
        # Servers tell the format by the name's extension.
        files = {"file": (f"audio.{format}", content)}
        return Request("/audio/transcriptions", fields, files=files, wants_text=fields.get("response_format") == "text")

    def read(self, body: Any) -> tuple[str, Tokens]:
        if not isinstance(body, dict) or body.get("error"):
            raise error_inside(self._remote, body)
        text = body.get("text")
        # Some servers give null for a clip without speech.
        if "text" in body and text is None and was_billed(body):
            text = ""
        if not isinstance(text, str):
            raise Transient(f"{self._remote.url} answered with no transcript")
        return encodable(text.strip()), read_tokens(body)

    def turn(self, kept: Any) -> Turn:
        return Turn(kept["text"], kept["finish"]) if isinstance(kept, dict) else Turn(str(kept))

    def _fields(self, question: Question) -> dict[str, Any]:
        """Those beside the model and the clip. The user's parameters come last, and one that is null drops a field."""
        code = question.language and _two_letters(question.language)
        language: dict[str, Any] = {"language": code}
        if (self._remote.model or "").startswith("gpt-transcribe") or "languages" in self._params:
            is_given = code and "language" not in self._params
            language = {"languages": [code] if is_given else None}
        fields = {**language, "prompt": question.latest.text or None, **self._params}
        return {name: value for name, value in fields.items() if value is not None}


def _two_letters(language: str) -> str:
    """The ISO 639-1 code, which the endpoint wants, if the language is known and has one."""
    # Such a code stays, even if retired: Whisper knows Javanese only as `jw`.
    if len(language) == 2:
        return language.lower()
    try:
        found = find_language(language)
    except SetupError:
        return language
    # Whisper has Cantonese as a language of its own.
    return found.code if len(found.code) == 2 or found.code == "yue" or len(found.family) > 2 else found.family
