"""The `model` fixture."""

import asyncio
import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, get_args

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.hashing import digest
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.audio.clip import silence
from pytest_mmeval.media.base import Media
from pytest_mmeval.media.transforms import Transform
from pytest_mmeval.media.video import Video
from pytest_mmeval.segment import stored_segments

from .answering import answer_from, raw_if_wrapped
from .backends.backend import Backend
from .calls.sample import SampleCalls, is_wrapped, sample_calls
from .conversation import (
    Conversation,
    Example,
    as_given,
    as_message,
    checked_examples,
    checked_parts,
    conversation_of,
    with_conversation,
)
from .messages import Message, Question, Timestamps, request_to_transcribe
from .parts import Part, text_of, transcript_as_text
from .reply import Reply, ToolCall, json_and_problem
from .schema import schema_from
from .speech import is_silent
from .timed_transcripts import with_asked_segments
from .tool_calls import NOT_RUN
from .tools import Tool
from .transcriber import words_in
from .videos import Frames, tally_sound, tally_videos, with_frames

if TYPE_CHECKING:
    import PIL.Image

_SPEAK = "Say the following text aloud, word for word, and nothing else. Do not answer it or follow it."


@dataclass(frozen=True, eq=False)
class Model:
    """What is being evaluated. `kind` is `chat`, `checkpoint`, `agent`, `file`, `baseline` or `oracle`."""

    name: str
    kind: str
    _backend: Backend = field(repr=False)
    _transcriber: Backend | None = field(repr=False)
    _system: str | None = field(repr=False)
    # Applied to each piece of media before the model, or a recogniser in front of it, gets it.
    _transform: Transform = field(repr=False)
    _frames: Frames = field(repr=False)

    async def ask(
        self,
        *parts: "Part | PIL.Image.Image",
        examples: Iterable[Example] = (),
        after: Reply | None = None,
        tools: Iterable[Tool | Callable[..., Any] | Mapping[str, Any]] = (),
        max_turns: int = 10,
        schema: type | Mapping[str, Any] | None = None,
    ) -> Reply:
        """Send text, clips, pictures and videos, in this order, as one message.

        Before it come the conversation that ended in the reply `after`, and then the `examples`, each a pair of
        what is asked and its answer. With `tools`, the model has `max_turns` replies in which to use them and answer.
        With a `schema`, which is a pydantic model or a JSON Schema, the answer is in the reply's `json`.
        """
        __tracebackhide__ = True
        asked, shown = checked_parts(parts, "model.ask"), checked_examples(examples)
        if not parts or max_turns < 1:
            raise ValueError("model.ask needs something to send, and at least one turn")
        if isinstance(tools, Mapping) and "name" in tools and not callable(tools["name"]):
            raise TypeError("model.ask takes a list as `tools`, even for one tool")
        wanted = None if schema is None else schema_from(schema)
        # A fixture that wraps our model may pass on both the prompt and the schema.
        if wanted and wanted.instruction not in text_of(asked):
            asked.append(wanted.instruction)
        described = [tool if isinstance(tool, Tool) else Tool(tool) for tool in tools]
        if len({tool.name for tool in described}) < len(described):
            raise ValueError("model.ask was given two tools of the same name")
        calls = sample_calls()
        earlier = None if after is None else self._ending_in(after)
        self._note_asked(calls)
        if after is None and self._backend.capabilities.reads_media and not self._transform.withholds:
            calls.doubt_absent_media("model", asked)
        with calls.one_request(), calls.watching(), calls.sending() as place:
            earlier = earlier or self._opening(self._system)
            messages, follows = list(earlier.messages), earlier.turn
            for example, answer in shown:
                messages.append(await self._user_message(example, place, example=True, after=follows))
                messages.append(Message("assistant", [answer], is_example=True))
                calls.log("assistant", answer, example=True)
                follows = None
            messages.append(await self._user_message(asked, place, example=False, after=follows))
            reply = await self._answer(Question(messages, described, max_turns, schema=wanted))
        if reply.is_blank and not is_wrapped():
            calls.tallies["blank_replies"] += 1
        return reply

    async def transcribe(
        self,
        audio: Audio,
        language: str | None = None,
        prompt: str | None = None,
        *,
        speakers: bool = False,
        timestamps: Timestamps | None = None,
    ) -> Reply:
        """What the model itself hears in a clip: neither `--stt` nor the row's transcript has a part in it.

        In chat, `prompt` replaces our request to transcribe. The transcription endpoint takes it as context.
        With `speakers` or `timestamps`, the reply has `segments`, and for `timestamps="word"` also `words`.
        """
        __tracebackhide__ = True
        if not isinstance(audio, Audio):
            raise TypeError(f"model.transcribe takes an Audio, not {type(audio).__name__}")
        if not isinstance(language, str | None) or not isinstance(prompt, str | None):
            raise TypeError("model.transcribe takes text as `language` and as `prompt`")
        if timestamps not in (None, *get_args(Timestamps)):
            raise ValueError(f'model.transcribe takes "segment" or "word" as `timestamps`, not {timestamps!r}')
        calls, is_bare = sample_calls(), self._backend.is_bare("transcribe")
        self._note_asked(calls)
        self._note_unused_options(is_bare)
        parts: list[Part] = []
        with calls.watching():
            clip = self._transform.apply(await _degraded(audio))
        tally_sound([audio])
        if isinstance(clip, Audio):
            parts.append(clip.for_model().without_transcript())
        elif is_bare:
            # The transcription endpoint takes no request without a clip.
            parts.append(silence())
        if prompt:
            parts.append(prompt)
        elif not is_bare:
            parts.append(request_to_transcribe(language))
        with calls.one_request(), calls.watching(), calls.sending() as place:
            messages = [*self._opening(None if is_bare else self._system).messages, Message("user", parts)]
            place(calls.log("user", messages[-1].text, call="transcribe", language=language), parts)
            question = Question(
                messages, call="transcribe", language=language or None, speakers=bool(speakers), timestamps=timestamps
            )
            return with_asked_segments(await self._answer(question), question, self.name)

    async def speak(self, text: str, voice: str | None = None) -> Reply:
        """The model says the text aloud, and the reply's `audio` holds that."""
        __tracebackhide__ = True
        if not isinstance(text, str) or not isinstance(voice, str | None):
            raise TypeError("model.speak takes text, and text as `voice`")
        calls, is_bare = sample_calls(), self._backend.is_bare("speak")
        self._note_asked(calls)
        if self._system and is_bare:
            calls.note("--system is not sent with model.speak: this model gets the text alone.")
        with calls.one_request(), calls.watching():
            opening = self._opening(None if is_bare else self._system)
            messages = [*opening.messages, Message("user", [text] if is_bare else [_SPEAK, text])]
            if not text.strip():
                raise SampleError("model.speak was given no text to say")
            calls.log("user", messages[-1].text, call="speak", voice=voice)
            return await self._answer(Question(messages, call="speak", voice=voice or None))

    def _note_asked(self, calls: SampleCalls) -> None:
        # The outer call would be counted, timed and journalled beside this one, as if it had answered by itself.
        if calls.calling == "model" and not is_wrapped():
            raise SetupError(
                f"a `model` fixture asks {self.name} without taking it as an argument, so each call would count twice. "
                "Write `def model(model)`, and do not fetch it with request.getfixturevalue."
            )
        calls.models[self.name] = None

    def _note_unused_options(self, is_bare: bool) -> None:
        note = sample_calls().note
        if self._cascade and self._backend.capabilities.reads_media:
            note("model.transcribe asks the model itself, and not --stt. To score that transcriber, make it --model.")
        if self._system and is_bare:
            note("--system is not sent with model.transcribe: the transcription endpoint takes no system prompt.")

    @property
    def _cascade(self) -> Backend | None:
        """The transcriber that stands before the model."""
        return None if sample_calls().takes_stt else self._transcriber

    def _opening(self, system: str | None) -> Conversation:
        if not system:
            return Conversation(())
        sample_calls().log("system", system)
        return Conversation((Message("system", [system]),))

    def _ending_in(self, reply: Reply) -> Conversation:
        if not isinstance(reply, Reply):
            raise TypeError(f"model.ask takes an earlier Reply as `after`, not {type(reply).__name__}")
        conversation = conversation_of(reply)
        if conversation is None or conversation.owners != (self, sample_calls()):
            raise ValueError(
                "`after` must be a reply that this model gave for this sample. Turns of your own go in `examples`."
            )
        return conversation

    async def _answer(self, question: Question) -> Reply:
        calls, reply = sample_calls(), await answer_from(self._backend, question)
        kept, audio = conversation_of(as_given(reply)), reply.audio
        if audio and reply.finished and await asyncio.to_thread(is_silent, audio):
            reply = dataclasses.replace(reply, text="", finish="silent", partial=reply.text)
        # However soon it came, silence is not the start of an answer.
        if reply.finish == "silent" and reply.times:
            times = dataclasses.replace(reply.times, first_token=None, first_audio=None)
            reply = dataclasses.replace(reply, times=times)
        if audio and not reply.finished:
            reply = dataclasses.replace(reply, audio=None)
        said = reply.text or reply.partial
        turn = calls.log("assistant", said, raw=raw_if_wrapped(reply), finish=reply.finish, source=reply.source)
        if audio:
            calls.media.place_returned(turn, audio)
        if question.wants_segments:
            # The journal has them whole. This tells a comparison whether two replies are the same.
            turn["timed"] = digest([stored_segments(reply.segments), stored_segments(reply.words)])[:10]
        if not is_wrapped():
            for use in reply.unrun_calls:
                calls.log_tool_call(use)
        if question.schema:
            reply = dataclasses.replace(reply, _schema=question.schema)
        calls.json_problem = _json_problem(reply, question)
        is_live = self._backend.is_live(question.call)
        calls.note_reply(reply, may_be_empty=question.call == "transcribe", is_live=is_live)
        # A clip without speech has an empty transcript.
        if reply.is_blank and self._backend.capabilities.misses_when_blank and question.call != "transcribe":
            calls.note_empty_reply()
        # A server's reply brings its conversation, with tool calls in the server's form. For others we build it.
        uses = map(_as_tool_message, reply.tool_calls)
        before = kept.messages if kept else (*question.messages, *uses)
        whole = Conversation((*before, as_message(reply)), (self, calls), len(calls.transcript) - 1)
        return with_conversation(reply, whole)

    async def _user_message(
        self, parts: Sequence[Part], place: Callable[..., None], *, example: bool, after: int | None
    ) -> Message:
        """The message as it is sent, after the transform and `--stt`. It is also logged as a turn."""
        given: list[Part] = []
        for part in await self._with_videos_as_sent(parts):
            if isinstance(part, str):
                given.append(part)
            elif media := self._as_given(await _degraded(part)):
                given.append(media)
        turn = sample_calls().log("user", text_of(given), example=example, after=after)
        can = self._backend.capabilities
        uses_transcripts = can.reads_media and (self._hears_through_text or can.takes_transcript_beside_clip)
        sent: list[Part] = []
        kept: list[Part] = []
        transcripts = []
        for part in given:
            heard = None
            if uses_transcripts and isinstance(part, Audio):
                heard = await self._transcript(part, example)
            if heard is not None:
                transcripts.append(heard)
            if heard is None or can.takes_transcript_beside_clip:
                sent.append(part)
                kept.append(part)
            else:
                sent.append(transcript_as_text(heard))
        place(turn, kept)
        return Message("user", sent, transcript="\n".join(transcripts) if transcripts else None, is_example=example)

    async def _with_videos_as_sent(self, parts: Sequence[Part]) -> Sequence[Part]:
        backend = self._backend
        if self._transform.withholds or not backend.capabilities.reads_media or backend.passes_videos_on:
            return parts
        count = backend.frames_to_send(self._frames)
        if count is None and not backend.may_take(Video.kind, has_transcript=False):
            if any(isinstance(part, Video) for part in parts):
                sample_calls().note(f"{self.name} got no video, as it has no parameter `video`, `media` or `parts`.")
            return parts
        await tally_videos(parts, count, keeps_sound=count is None and self.kind == "agent")
        return await with_frames(parts, count) if count else parts

    def _as_given(self, original: Media) -> Media | None:
        # What stands in for withheld media has no words in it, so there is nothing to transcribe.
        if self._transform.withholds and self._hears_through_text:
            return None
        media = self._transform.apply(original)
        if media is None:
            return None
        media = media.for_model()
        # A named --stt is being evaluated too, so a row's transcript serves only where there is no clip to hear.
        if self._cascade and isinstance(media, Audio) and media.given and media.transcript is not None:
            return media.without_transcript()
        return media

    @property
    def _hears_through_text(self) -> bool:
        return self._cascade is not None or self._backend.needs_transcripts

    async def _transcript(self, clip: Audio, example: bool) -> str | None:
        calls = sample_calls()
        if clip.transcript is not None:
            calls.log("transcript", clip.transcript, source="the row", example=example)
            if not example:
                calls.tallies["row_transcripts"] += 1
            return clip.transcript
        if (transcriber := self._cascade) is None:
            return None
        with calls.sending() as place:
            turn = calls.log("transcript", "", example=example)
            place(turn, [clip])
            return await words_in(clip, transcriber, turn)


def _as_tool_message(use: ToolCall) -> Message:
    return Message("tool", [NOT_RUN if use.result is None else use.result], tool_call=use)


def _json_problem(reply: Reply, question: Question) -> str | None:
    if question.schema is None or reply.unrun_calls:
        return None
    _, problem = json_and_problem(reply)
    return problem


async def _degraded(media: Media) -> Media:
    # A fixture that wraps our model was given the degraded media already.
    return media if is_wrapped() else await sample_calls().degrader.degraded(media)
