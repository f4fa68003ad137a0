"""The user's own Python function as a model, a judge or a transcriber."""

import contextlib
import dataclasses
import functools
import re
import sys
from collections.abc import Callable
from typing import Any

from pytest_mmeval.doubts import HELD_TIMES, UNLIKE_CLEAN
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.image import Image
from pytest_mmeval.models import functions
from pytest_mmeval.models.batching import is_batched
from pytest_mmeval.models.calls.journal import CallResult
from pytest_mmeval.models.calls.sample import noting_failures, sample_calls, wrapping
from pytest_mmeval.models.conversation import without_conversation
from pytest_mmeval.models.first_call import FirstCall
from pytest_mmeval.models.messages import Call, Question
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.shared_code import AgentModules
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.models.timing.clock import CallClock
from pytest_mmeval.models.timing.time_limit import OutOfTime
from pytest_mmeval.models.timing.times import Times
from pytest_mmeval.models.videos import Frames

from .agent_call import OCCASIONAL, AgentCall, offered_names
from .backend import Backend, Capabilities, Setup, cannot_stream, takes_no_media
from .journalled import identity_of, may_be_reused, reply_in, result_of

_METHOD_ARGUMENTS = {"transcribe": ("audio", "language"), "speak": ("text", "voice")}
_agent_modules = AgentModules()


class Agent(Backend):
    capabilities = Capabilities(reads_media=True, takes_transcript_beside_clip=True)

    def __init__(
        self,
        setup: Setup,
        function: Callable[..., Any],
        *,
        is_fixture: bool = False,
        parameters: str = "",
        wraps_ours: bool = False,
    ) -> None:
        """For a fixture's function: the test's `parameters` that it depends on, and whether it asks for our model."""
        super().__init__(setup)
        self._name, self._traffic = setup.spec.text, setup.calls.traffic
        self._is_fixture, self._parameters, self._wraps_ours = is_fixture, parameters, wraps_ours
        offered = ("audio", "params", "language") if setup.spec.role == "stt" else offered_names()
        self._function = functions.Function(function, offered, self._name, OCCASIONAL)
        # Batches go one at a time anyway, and a lone request would keep the first from filling.
        self._first_call = None if is_batched(function) else FirstCall(self._name, self._traffic)
        # The wrapped model has the clip transcribed, so we do that here only if the function takes the transcript.
        if wraps_ours and {"transcript", "history"}.isdisjoint(self._function.wanted):
            self.capabilities = Capabilities()

    @classmethod
    def read_spec(cls, spec: Spec) -> Spec:
        if not re.fullmatch(r".+:[\w.]+", spec.target):
            raise spec.error("expected py:MODULE:NAME")
        return spec

    @classmethod
    def create(cls, setup: Setup) -> "Agent":
        spec = setup.spec
        module_name, _, name = spec.target.rpartition(":")
        sys.path.extend(str(folder) for folder in setup.folders if str(folder) not in sys.path)
        try:
            found: Any = _agent_modules.load(module_name)
            for attribute in name.split("."):
                found = getattr(found, attribute)
        except Exception as error:
            raise spec.error(f"{type(error).__name__}: {error}") from None
        if not callable(found):
            raise spec.error(f"{name} is not a function")
        return cls(setup, found)

    def is_bare(self, call: Call) -> bool:
        return call == "speak"

    def may_take(self, kind: str, *, has_transcript: bool) -> bool:
        # In `def recognise(clip)` the one argument may prove to be the clip.
        return self._names(kind, has_transcript=has_transcript) or (kind == "audio" and self._function.takes_first)

    def frames_to_send(self, chosen: Frames) -> int | None:
        """A function that names `video` takes its own frames. One that has no place for frames is spared them."""
        wanted = self._function.wanted
        if "video" in wanted or {"media", "parts"}.isdisjoint(wanted):
            return None
        return super().frames_to_send(chosen)

    @property
    def passes_videos_on(self) -> bool:
        return self._wraps_ours and self._spec.role == "model"

    def _names(self, kind: str, *, has_transcript: bool) -> bool:
        names = {kind, "media", "parts"}
        # The video that a question is about is never among the earlier turns alone.
        if kind != "video":
            names.add("history")
        if kind == "audio" and has_transcript:
            names.add("transcript")
        return not names.isdisjoint(self._function.wanted)

    def _check_condition_is_felt(self, question: Question) -> None:
        """Under --degrade, the condition must reach the function, and be all that differs from the clean sample."""
        calls = sample_calls()
        has_transcript = any(message.transcript is not None for message in question.messages)
        kinds = {media.kind for each in question.messages for media in each.media if calls.degrader.touches(media)}
        if question.call == "transcribe" and self._function.takes_first:
            return
        if kinds and not any(self._names(kind, has_transcript=has_transcript) for kind in kinds):
            raise SetupError(takes_no_media(self._name, min(kinds)))
        lacks_transcript = question.call == "ask" and "transcript" in self._function.wanted and not has_transcript
        if lacks_transcript and calls.degrader.has_withheld_transcript:
            calls.doubt(
                UNLIKE_CLEAN,
                f"{self._name} gets the row's transcript with a clean clip and none with a degraded one, so the "
                "difference is not the condition's alone.",
            )

    def _check_gets_every_picture(self, question: Question) -> None:
        wanted = self._function.wanted
        if "image" not in wanted or not {"media", "parts"}.isdisjoint(wanted):
            return
        if "video" not in wanted and (video := next((each for each in question.media if each.kind == "video"), None)):
            raise SampleError(
                f"{self._name} takes `image`, which is one picture, and would see nothing of {video.name}. "
                "Have it take `media` or `video`."
            )
        pictures = [each for each in question.latest.media if isinstance(each, Image)]
        if missed := [each for each in pictures[1:] if each.page or each.source.taken_from]:
            raise SampleError(
                f"{self._name} takes `image`, which is one picture, and would miss {missed[0].name}. "
                "Have it take `media`."
            )

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        self._check_gets_every_picture(question)
        if self._spec.role == "model" and sample_calls().degrader.has_condition:
            self._check_condition_is_felt(question)
        for message in question.messages:
            for media in message.media:
                if media.given or message.transcript is None:
                    await media.examine()
                    if not media.source.taken_from:
                        await media.check()
        calls = sample_calls()
        is_replayed = True
        failures: list[BaseException] = []

        async def perform() -> CallResult:
            nonlocal is_replayed
            is_replayed = False
            # What comes out of a video is decoded only now that a reply is needed, and before the clock starts.
            for media in question.media:
                if media.given and media.source.taken_from:
                    await media.check()
            with noting_failures(failures):
                reply, call = await self._call(question)
            if call.wrapped.was_asked:
                raise _PassedOn(self._passed_on(reply, call))
            result = result_of(reply, {}, self._times_of(call))
            if self._wraps_ours:
                result.reply["asked_wrapped"] = False
            return result

        def is_usable(kept: Any) -> bool:
            return not failures and may_be_reused(usable, kept)

        def still_holds(kept: Any) -> bool:
            """A wrapping function's reply is reused only if it is known to have answered without our model."""
            return not self._wraps_ours or kept.get("asked_wrapped") is False

        request = identity_of(question, self._setup)
        if self._parameters:
            request.append(self._parameters)
        try:
            result = await calls.make(
                self._spec.role,
                request,
                perform,
                usable=is_usable,
                local=self._wraps_ours,
                still_holds=still_holds,
                is_one_try=True,
            )
        except _PassedOn as passed:
            return passed.reply
        reply = reply_in(result)
        if is_replayed:
            for use in reply.tool_calls:
                if use.result is not None:
                    calls.log_tool_call(use)
        if self._setup.stream and not result.times.is_streamed:
            calls.note(cannot_stream(self._name, "returns its reply and does not yield it"))
        return reply

    @functools.cached_property
    def _is_apart(self) -> bool:
        """Whether it can have no object in common with the bodies, and so may run on another event loop.

        This is decided at the first call, when all of the run's agents have been imported.
        """
        return not self._is_fixture and not _agent_modules.are_shared()

    async def _call(self, question: Question) -> tuple[Reply, AgentCall]:
        name, timeout = self._name, self._traffic.timeout
        label = f"{self._spec.role} {name}"
        call = AgentCall(question, CallClock(label, timeout, is_apart=self._is_apart))
        turn = self._first_call.in_turn(question.call, call.clock) if self._first_call else contextlib.nullcontext()
        try:
            async with turn, self._traffic.limiter(label, may_refuse=False):
                self._traffic.raise_if_stopped()
                with wrapping(call.wrapped) if self._wraps_ours else contextlib.nullcontext():
                    return await call.ask(self._function, name, params=dict(self._setup.params)), call
        except OutOfTime:
            raise SampleError(f"{name} gave no reply in {timeout:g} s (--request-timeout)") from None

    def _times_of(self, call: AgentCall) -> Times:
        times = call.times
        # Without --stream, what a function yields is joined, and its start is not timed.
        if times.is_streamed and not self._setup.stream:
            times = Times(times.seconds)
        return call.clock.completed(times, self._name)

    def _passed_on(self, reply: Reply, call: AgentCall) -> Reply:
        """The reply of a function that asked the model which it wraps. The sample has that model's time already."""
        calls, times = sample_calls(), self._times_of(call)
        calls.times.add_latency(call.clock.now() - call.wrapped.seconds)
        if times.hold:
            calls.doubt(HELD_TIMES, times.hold)
        if not times.is_streamed:
            times = call.wrapped.passing_on_stream(times)
        # It may be the wrapped model's very reply, but `after=` must go on from what the function was asked.
        return dataclasses.replace(without_conversation(reply), times=times)


def function_of_object(model: Any, name: str) -> Callable[..., Any]:
    """An agent's function for anything with the methods `ask(*parts)`, `transcribe(audio)` or `speak(text)`."""

    def ask(
        parts: list[Any], prompt: str, tools: dict[str, Any], call: str, audio: Any, language: Any, voice: Any
    ) -> Any:
        if call in _METHOD_ARGUMENTS and hasattr(model, call):
            method = functions.Function(getattr(model, call), _METHOD_ARGUMENTS[call], name, OCCASIONAL)
            arguments = {"audio": audio, "language": language, "text": prompt, "voice": voice}
            return method.given(arguments.get)()
        if call == "speak" or not hasattr(model, "ask"):
            raise SetupError(f"this benchmark calls model.{call}, and {name} has no `{call}` method")
        return model.ask(*parts, tools=tools) if tools else model.ask(*parts)

    return ask


class _PassedOn(Exception):
    """Leaves `Calls.make` without a journal line, when a fixture's function has asked the model that it wraps.

    Those calls are journalled, counted and timed already, and the function runs again whenever they are reused.
    """

    def __init__(self, reply: Reply) -> None:
        self.reply = reply
