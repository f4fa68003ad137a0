"""The `model` fixture."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_mmeval.data.media.audio import Audio, silence
from pytest_mmeval.data.media.base import Media

from .backends.backend import Backend
from .messages import Message, Part, Question, first_messages
from .reply import Reply
from .sample_calls import sample_calls
from .tools import Tool

_TRANSCRIBE = "Transcribe this audio word for word{language}. Reply with the transcript alone."


@dataclass(frozen=True, eq=False)
class Model:
    """What is being evaluated. `kind` is `chat`, `agent`, `file`, `baseline` or `oracle`."""

    name: str
    kind: str
    _backend: Backend = field(repr=False)
    _transcriber: Backend | None = field(repr=False)
    _system: str | None = field(repr=False)
    _blind: bool = field(repr=False)
    _silence: bool = field(repr=False)

    async def ask(self, *parts: Part, tools: Iterable[Tool | Callable[..., Any]] = (), max_turns: int = 10) -> Reply:
        """Send text, clips and pictures, in this order, as one message.

        With `tools`, the model has `max_turns` replies in which to use them and answer.
        """
        __tracebackhide__ = True
        if strays := [part for part in parts if not isinstance(part, str | Media)]:
            raise TypeError(f"model.ask takes text, Audio and Image, not {type(strays[0]).__name__}")
        if not parts or max_turns < 1:
            raise ValueError("model.ask needs something to send, and at least one turn")
        described = [tool if isinstance(tool, Tool) else Tool(tool) for tool in tools]
        if len({tool.name for tool in described}) < len(described):
            raise ValueError("model.ask was given two tools of the same name")
        calls = sample_calls()
        calls.models[self.name] = None
        sent = self._blinded(parts) if self._blind else [p if isinstance(p, str) else p.for_model() for p in parts]
        if self._system:
            calls.log("system", self._system)
        turn = calls.log("user", Message("user", sent).text)
        with calls.watching():
            sent, transcript = await self._with_transcripts(sent)
            question = Question(first_messages(sent, self._system), described, max_turns, transcript)
            with calls.sending(turn, question.media if self._backend.capabilities.reads_media else ()):
                reply = await self._backend.answer(question)
        if reply.finished and not reply.text.strip():
            calls.tallies["blank_replies"] += 1
        return _noted(reply)

    async def transcribe(self, audio: Audio, language: str | None = None, prompt: str | None = None) -> Reply:
        """What the model itself hears in a clip: neither `--stt` nor the row's transcript has a part in it.

        In chat, `prompt` replaces our request to transcribe. The transcription endpoint takes it as context.
        """
        __tracebackhide__ = True
        if not isinstance(audio, Audio):
            raise TypeError(f"model.transcribe takes an Audio, not {type(audio).__name__}")
        if not isinstance(language, str | None) or not isinstance(prompt, str | None):
            raise TypeError("model.transcribe takes text as `language` and as `prompt`")
        calls, is_bare = sample_calls(), self._backend.is_bare("transcribe")
        calls.models[self.name] = None
        self._warn_of_unused_options(is_bare)
        clip = copy.copy(audio.for_model()) if not self._blind else silence()
        clip.transcript = None
        parts: list[Part] = [clip] if is_bare or self._silence or not self._blind else []
        if prompt or not is_bare:
            parts.append(prompt or _TRANSCRIBE.format(language=f" (language: {language})" if language else ""))
        if system := None if is_bare else self._system:
            calls.log("system", system)
        question = Question(first_messages(parts, system), call="transcribe", language=language or None)
        turn = calls.log("user", question.latest.text, call="transcribe", language=language)
        with calls.watching(), calls.sending(turn, question.media if self._backend.capabilities.reads_media else ()):
            return _noted(await self._backend.answer(question))

    def _warn_of_unused_options(self, is_bare: bool) -> None:
        warn = sample_calls().shared.listener.warn
        if self._transcriber and self._backend.capabilities.reads_media:
            warn("model.transcribe asks the model itself, and not --stt. To score that transcriber, make it --model.")
        if self._system and is_bare:
            warn("--system is not sent with model.transcribe: the transcription endpoint takes no system prompt.")

    def _blinded(self, parts: Sequence[Part]) -> list[Part]:
        hears_silence = self._silence and not self._transcriber
        kept = (part for part in parts if isinstance(part, str) or (hears_silence and isinstance(part, Audio)))
        return [part if isinstance(part, str) else silence() for part in kept]

    async def _with_transcripts(self, parts: list[Part]) -> tuple[list[Part], str | None]:
        """The parts to send, and the transcripts of their clips."""
        can = self._backend.capabilities
        if not can.reads_media or not (self._transcriber or can.takes_transcript_beside_clip):
            return parts, None
        sent: list[Part] = []
        transcripts = []
        for part in parts:
            if isinstance(part, Audio) and (transcript := await self._transcript(part)) is not None:
                transcripts.append(transcript)
                if not can.takes_transcript_beside_clip:
                    part = f"Transcript of the audio:\n{transcript or '(no speech)'}"
            sent.append(part)
        return sent, "\n".join(transcripts) if transcripts else None

    async def _transcript(self, clip: Audio) -> str | None:
        calls = sample_calls()
        if clip.transcript is not None:
            calls.log("transcript", clip.transcript, source="the row")
            calls.tallies["row_transcripts"] += 1
            return clip.transcript
        if self._transcriber is None:
            return None
        with calls.sending(turn := calls.log("transcript", ""), [clip]):
            question = Question(first_messages([clip]), call="transcribe")
            turn["text"] = text = (await self._transcriber.answer(question)).text
        return text


def _noted(reply: Reply) -> Reply:
    calls = sample_calls()
    calls.log("assistant", reply.text or reply.partial, finish=reply.finish, source=reply.source)
    calls.unfinished = None if reply.finished else reply.finish
    return reply
