"""Speech to text: one clip in, its transcript out."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from pytest_mmeval.answers.language_codes import find_language
from pytest_mmeval.data.segments.values import transcript_in
from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.complaints import error_inside
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.providers import Provider
from pytest_mmeval.models.timed_transcripts import asked_for, who_gives
from pytest_mmeval.segment import segments_from, stored_segments
from pytest_mmeval.text import encodable

from .protocol import EncodedMedia, Turn, WireProtocol
from .usage import read_tokens, was_billed

_FORMATS = {"wav", "mp3", "flac", "ogg", "m4a", "webm"}
# OpenAI's models that answer only in the format json, and the one that names speakers.
_ONLY_TEXT = re.compile(r"gpt-(4o-(mini-)?)?transcribe(?!-diarize)")
_DIARIZES = "gpt-4o-transcribe-diarize"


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

    def check(self, question: Question) -> None:
        if question.wants_segments and (reason := self._why_no_segments(question)):
            raise SetupError(f"this benchmark asks for {reason}")

    def _why_no_segments(self, question: Question) -> str | None:
        """What is known before any call, and the fix."""
        model, wanted = self._remote.model or "", asked_for(question)
        if "response_format" in self._params:
            if self._params["response_format"] != "text":
                return None
            return f"{wanted}, and plain text has none. Leave out {self._remote.params_option}=response_format."
        # A server of one's own may give any model the name whisper-1.
        if _ONLY_TEXT.match(model) or (question.speakers and model == "whisper-1" and not self._provider.direct):
            return f"{wanted}, and {model} gives none. {who_gives(question)}"
        if model.startswith(_DIARIZES) and question.timestamps == "word":
            return f'the times of words, and {model} times only segments. Leave out timestamps="word".'
        if model.startswith(_DIARIZES) and self._fields(question).get("prompt"):
            return f"{wanted} with a prompt, and {model} takes none. Leave out the prompt."
        return None

    def identity(self, question: Question) -> list[Any]:
        (clip,) = question.media
        identity: list[Any] = [self._remote.url, self._remote.model, clip.identity]
        if fields := self._fields(question):
            identity.append(fields)
        # The same fields could be set by hand when journals kept only the text.
        if question.wants_segments:
            identity.append("timed")
        return identity

    def request(self, question: Question, encoded: EncodedMedia) -> Request:
        ((format, content),) = encoded.values()
        fields = {"model": self._remote.model, **self._fields(question)}
        # Servers tell the format by the name's extension.
        files = {"file": (f"audio.{format}", content)}
        return Request("/audio/transcriptions", fields, files=files, wants_text=fields.get("response_format") == "text")

    def read(self, body: Any) -> tuple[Any, Tokens]:
        """Keeps the text alone, unless there are `segments` or `words` too."""
        if not isinstance(body, dict) or body.get("error"):
            raise error_inside(self._remote, body)
        text = body.get("text")
        # Some servers give null for a clip without speech.
        if "text" in body and text is None and was_billed(body):
            text = ""
        try:
            whole, segments, words = transcript_in({**body, "text": text}, mends_order=True)
        except ValueError as error:
            if not isinstance(text, str):
                raise Transient(f"{self._remote.url} answered with no transcript: {error}") from None
            # That matters only to a benchmark that asked for segments.
            return {"text": encodable(text.strip()), "finish": "stop", "unread": str(error)}, read_tokens(body)
        if segments:
            timed = {"segments": stored_segments(segments), "words": stored_segments(words)}
            said = encodable(body["text"]) if isinstance(body.get("text"), str) else whole
            return {"text": said.strip(), "finish": "stop", **timed}, read_tokens(body)
        if not isinstance(text, str):
            raise Transient(f"{self._remote.url} answered with no transcript")
        return encodable(text.strip()), read_tokens(body)

    def turn(self, kept: Any) -> Turn:
        if not isinstance(kept, dict):
            return Turn(str(kept))
        segments, words = (segments_from(kept.get(name, ())) for name in ("segments", "words"))
        return Turn(kept["text"], kept["finish"], segments=segments, words=words, unread=kept.get("unread"))

    def _fields(self, question: Question) -> dict[str, Any]:
        """Those beside the model and the clip. The user's parameters come last, and one that is null drops a field."""
        code = question.language and _two_letters(question.language)
        language: dict[str, Any] = {"language": code}
        if (self._remote.model or "").startswith("gpt-transcribe") or "languages" in self._params:
            is_given = code and "language" not in self._params
            language = {"languages": [code] if is_given else None}
        fields = {**language, "prompt": question.latest.text or None, **self._for_segments(question), **self._params}
        return {name: value for name, value in fields.items() if value is not None}

    def _for_segments(self, question: Question) -> dict[str, Any]:
        if not question.wants_segments:
            return {}
        diarizes = question.speakers or (self._remote.model or "").startswith(_DIARIZES)
        format = self._params.get("response_format") or ("diarized_json" if diarizes else "verbose_json")
        fields: dict[str, Any] = {"response_format": format}
        if format == "diarized_json":
            # Without it, OpenAI refuses a clip of over 30 s.
            fields["chunking_strategy"] = "auto"
        # Asked for words alone, a server leaves out the segments.
        if question.timestamps == "word":
            fields["timestamp_granularities"] = ["word", "segment"]
        elif format == "verbose_json":
            fields["timestamp_granularities"] = ["segment"]
        return fields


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
