"""The `stt` fixture."""

from dataclasses import dataclass, field
from typing import Any

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio

from .answering import answer_from, raw_if_wrapped
from .backends.backend import Backend
from .calls.sample import sample_calls
from .messages import Question, first_messages


@dataclass(frozen=True, eq=False)
class Transcriber:
    """The speech recogniser that `--stt` names, for a body that listens to what the model said."""

    name: str
    _backend: Backend = field(repr=False)

    async def transcribe(self, audio: Audio | None, language: str | None = None) -> str:
        """The words in a clip. A reply that was no answer has no audio, and no words are heard in that."""
        __tracebackhide__ = True
        if not isinstance(audio, Audio | None) or not isinstance(language, str | None):
            raise TypeError("stt.transcribe takes an Audio, such as reply.audio, and text as `language`")
        calls = sample_calls()
        with calls.watching(), calls.sending() as place:
            if audio is None:
                if calls.has_missed:
                    return ""
                raise SampleError(
                    "stt.transcribe got no audio, as the reply has none. Use model.speak. For model.ask, a chat model "
                    "speaks only if --param sets `modalities` and `audio`."
                )
            clip = audio.for_model().without_transcript()
            turn = calls.log("transcript", "", source=self.name)
            if not calls.media.is_returned(audio):
                place(turn, [clip])
            return await words_in(clip, self._backend, turn, language)


async def words_in(clip: Audio, recogniser: Backend, turn: dict[str, Any], language: str | None = None) -> str:
    """They also go into the record's `turn`. A recogniser that gives no answer has failed, and not heard silence."""
    question = Question(first_messages([clip]), call="transcribe", language=language or None)
    # Passing `usable` keeps an unfinished reply from being reused, so --resume asks again.
    reply = await answer_from(recogniser, question, usable=lambda text: True)
    if raw := raw_if_wrapped(reply):
        turn["raw"] = raw
    if not reply.finished:
        raise SampleError(f"--stt gave no transcript ({reply.finish})")
    turn["text"] = reply.text
    return reply.text
