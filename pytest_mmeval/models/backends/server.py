"""A model on a server, in whichever protocol it speaks."""

import asyncio
import dataclasses
import functools
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any, get_args

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.doubts import UNKNOWN_FINISH
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.hashing import digest
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import Media
from pytest_mmeval.models.calls.faults import Denied, ModelFault, Rejected, Transient, reached_server
from pytest_mmeval.models.calls.journal import CallResult, Tokens
from pytest_mmeval.models.calls.sample import Bill, sample_calls
from pytest_mmeval.models.conversation import Conversation, with_conversation
from pytest_mmeval.models.http.complaints import sent_text
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.http.sessions import session_for
from pytest_mmeval.models.http.transport import Received, Transport
from pytest_mmeval.models.messages import Call, Message, Question
from pytest_mmeval.models.protocols.apis import APIS, Api, default_api, how_to_serve, suggested_by
from pytest_mmeval.models.protocols.protocol import WireProtocol
from pytest_mmeval.models.protocols.returned_audio import doubts_about
from pytest_mmeval.models.protocols.usage import as_object, read_tokens
from pytest_mmeval.models.providers import find_provider
from pytest_mmeval.models.realtime.lines import Lines
from pytest_mmeval.models.reply import Reply, ToolCall
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.models.speech import checked_speech, is_empty_wav
from pytest_mmeval.models.timed_transcripts import what_is_lacking
from pytest_mmeval.models.timing.times import Times
from pytest_mmeval.models.tool_calls import ends_reply
from pytest_mmeval.models.tool_turns import leave_unrun, use_tools

from .audio_demands import AudioDemands, UnmetDemand
from .backend import Backend, Capabilities, Setup, cannot_stream
from .kinds import known_prefixes
from .media_check import MediaCheck

# Without --api, each call of the model has the default for the model's name.
_DEFAULT_APIS = {"model": None, "judge": "chat", "stt": "transcription"}
# Sends a request and gives what came back. If it fails, it puts on the bill what the server had counted by then.
_Exchange = Callable[[Request, Bill], Awaitable[Received]]


class ServerModel(Backend):
    """Asks turn by turn, and runs the tools that the model requests, until it answers or has no turn left."""

    capabilities = Capabilities(reads_media=True, misses_when_blank=True)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        spec, calls, provider = setup.spec, setup.calls, setup.spec.provider
        assert provider
        api = setup.api or _DEFAULT_APIS[spec.role]
        self._remote = RemoteServer(
            spec.role,
            provider.url,
            provider.key_variable,
            spec.target,
            key_needed_by=f"{spec.flag}={spec.text}" if provider.needs_key else None,
            direct=provider.direct,
        )
        if api:
            self._remote = APIS[api].protocol.peer_for(self._remote)
        self._endpoint = calls.endpoint(self._remote.role, self._remote.url, self._remote.model)
        self._apis = {call: APIS[api] if api else default_api(spec.target, call) for call in get_args(Call)}
        self._protocols = {
            call: each.protocol(self._remote, provider, setup.params) for call, each in self._apis.items()
        }
        protocols = self._protocols.values()
        # Whatever is held for the run is opened before its first call, so we hold only what a call may need.
        self._lines = Lines(self._remote, calls) if any(each.is_realtime for each in protocols) else None
        self._session = None if all(each.is_realtime for each in protocols) else session_for(self._remote, calls)
        demands = provider.audio_demands | self._protocols["ask"].audio_demands
        self._demands = AudioDemands(demands, calls.listener.note, spec.text)
        self._media_check = MediaCheck(spec.text, digest([self._remote.url, spec.target]), self._ask_without)
        # A name such as `whisper` suggests an API. If a call which that API does not serve fails, we say so. Once such
        # a call succeeds, the name has misled us, and this becomes None.
        self._suspected = None if api else suggested_by(spec.target)

    @classmethod
    def read_spec(cls, spec: Spec) -> Spec:
        provider, name = find_provider(spec.text, spec.role, spec.flag, known_prefixes())
        if not name:
            raise spec.error("the name is missing")
        return dataclasses.replace(spec, target=name, provider=provider)

    @classmethod
    def is_deaf(cls, api: str | None) -> bool:
        return api is not None and APIS[api].is_agent

    def is_bare(self, call: Call) -> bool:
        return self._protocols[call].is_bare

    def is_live(self, call: Call) -> bool:
        return self._protocols[call].is_realtime

    def check(self, benchmark: Benchmark, media: Collection[str] = ()) -> None:
        if not self._setup.calls.offline:
            self._check_key()
        # A model that only speaks is sent no media. The benchmark's clips are then references.
        if self._apis["ask"].serves == ("speak",):
            return
        for medium in media:
            # Which calls the body will make is not known yet, so it is enough that one of them takes the medium.
            if not any(protocol.formats(medium) for protocol in self._protocols.values()):
                self._check_serves("ask")
                raise self._protocols["ask"].refusal_of(medium) or self._cannot_hear("ask")

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        self._check_serves(question.call)
        protocol = self._protocols[question.call]
        used: list[ToolCall] = []
        times: Times | None = None
        answer_message = None
        for turns in range(1, question.max_turns + 1):
            result = await self._ask(question, usable)
            if self._suspected_for(question.call):
                self._suspected = None
            if self._setup.stream and not result.times.is_streamed:
                self._note_no_stream(question.call)
            times = times.followed_by(result.times) if times else result.times
            turn = protocol.turn(result.reply)
            text, finish, tool_message, answer_message = turn.text, turn.finish, turn.tool_message, turn.answer_message
            if turn.unread and question.wants_segments:
                raise SetupError(f"{self.name} gave segments that cannot be read: {turn.unread}")
            if turn.unknown_reason:
                sample_calls().doubt(
                    UNKNOWN_FINISH, f"{self._spec.text} ended replies for the unknown reason {turn.unknown_reason!r}."
                )
            if tool_message and not question.tools and not text:
                text, finish = "It called a tool, though it was given none.", "bad_tool_call"
            if not tool_message or not question.tools:
                break
            if ends_reply(question.tools, [request.name for request in tool_message.tool_requests]):
                question = question.followed_by(leave_unrun(question, tool_message, used))
                answer_message = Message("assistant", ["(no answer)"])
                break
            if turns == question.max_turns:
                finish = "out_of_turns"
                for request in tool_message.tool_requests:
                    used.append(sample_calls().log_late_tool_call(str(request.name), request.parsed_arguments))
                break
            question = question.followed_by(await use_tools(question, tool_message, used))
        if question.call == "speak" and finish == "stop" and not result.audio:
            finish = "silent"
        text, partial = (text, "") if finish == "stop" else ("", text)
        reply = Reply(text, finish, partial, turns, tuple(used), audio=result.audio, times=times)
        if turn.segments or turn.words:
            reply = dataclasses.replace(reply, segments=turn.segments, words=turn.words)
        return with_conversation(reply, Conversation(tuple(question.messages), answer=answer_message))

    def _check_key(self) -> None:
        try:
            self._remote.read_key()
        except SetupError as error:
            # Such as openai/whisper-tiny, which is a name on the Hub.
            if self._spec.text.startswith("openai/") and "@" not in self._spec.text:
                line = f"{self._spec.flag}=hf:{self._spec.text}"
                raise SetupError(f"{error} For the checkpoint on the Hugging Face Hub, write {line}.") from None
            raise

    def _streams(self, call: Call) -> bool:
        protocol = self._protocols[call]
        return protocol.is_realtime or (self._setup.stream and protocol.can_stream)

    def _note_no_stream(self, call: Call) -> None:
        why = "answered whole when asked to stream" if self._streams(call) else f"speaks --api={self._apis[call].name}"
        self._setup.calls.listener.note(cannot_stream(self._spec.text, why))

    def _check_serves(self, call: Call) -> None:
        api = self._apis[call]
        if call not in api.serves:
            raise SetupError(f"--api={api.name} cannot serve model.{call}. {how_to_serve(call, api)}")

    async def _ask(self, question: Question, usable: Callable[[str], bool] | None) -> CallResult:
        protocol, is_replayed = self._protocols[question.call], True

        async def perform() -> CallResult:
            nonlocal is_replayed
            is_replayed = False
            attempt = await self._attempt(question, question.media, streams=self._streams(question.call))
            while True:
                try:
                    return await sample_calls().send(self._endpoint, attempt, kind=_kind_of(question))
                except UnmetDemand:
                    continue
                except SampleError as fault:
                    raise self._wrong_kind(question.call, fault) or fault from None

        def is_usable(kept: Any) -> bool:
            turn = protocol.turn(kept)
            # Such a reply stops the run. Once the server is mended, --resume must ask again.
            if question.wants_segments:
                reply = Reply(turn.text, segments=turn.segments, words=turn.words)
                if turn.unread or what_is_lacking(reply, question):
                    return False
            return usable is None or (turn.finish == "stop" and usable(turn.text))

        protocol.check(question)
        for media in question.media:
            await media.examine()
        identity = protocol.identity(question)
        # A whole reply has no first token, so it cannot stand in for a streamed one.
        if self._streams(question.call):
            identity = [*identity, "streamed"]
        result = await sample_calls().make(self._spec.role, identity, perform, usable=is_usable)
        kinds = {media.kind for media in question.media}.difference(protocol.confirms)
        if protocol.may_drop_media and kinds:
            # Samples that have a line may wait for this check, so the check must not then wait for a line.
            if self._lines:
                await self._lines.of_sample()
            await self._media_check.run(question, result.tokens, kinds, is_replayed=is_replayed)
        return result

    async def _ask_without(self, question: Question, left_out: Sequence[Media]) -> CallResult:
        """A control request: the question whole, without one piece of its media, or without any."""
        protocol = self._protocols[question.call]
        if kept := [media for media in question.media if media not in left_out]:
            position = question.media.index(left_out[0]) if left_out else None
            identity = [*protocol.identity(question), {"without": position}]
        else:
            identity = [self._remote.url, protocol.request(question, {}).fields]

        async def perform() -> CallResult:
            attempt = await self._attempt(question, kept, streams=False)
            return await sample_calls().send(self._endpoint, attempt, aside=True)

        return await sample_calls().make("control", identity, perform, checks=self._spec.role)

    async def _attempt(
        self, question: Question, sent: Sequence[Media], *, streams: bool
    ) -> Callable[[Bill], Awaitable[CallResult]]:
        """A function that makes one try of the question, with only the media that is to be `sent`."""
        made_for = self._demands.current
        request = await self._request(question, sent)
        exchange = await self._exchange_for(question.call, streams)

        async def attempt(bill: Bill) -> CallResult:
            nonlocal made_for, request
            if made_for != self._demands.current:
                made_for = self._demands.current
                request = await self._request(question, sent)
            token = sent_text.set("\n".join(message.text for message in question.messages))
            try:
                return await self._one_try(question, request, exchange, bill, streams)
            except (Rejected, SetupError) as fault:
                has_audio = any(isinstance(media, Audio) for media in sent)
                if has_audio and isinstance(fault, Rejected) and self._demands.learn(str(fault)) - made_for:
                    raise UnmetDemand(str(fault)) from None
                raise self._wrong_kind(question.call, fault) or fault from None
            finally:
                sent_text.reset(token)

        return attempt

    async def _exchange_for(self, call: Call, streams: bool) -> _Exchange:
        protocol = self._protocols[call]
        if self._lines and protocol.is_realtime:
            return (await self._lines.of_sample()).exchange
        assert self._session
        return functools.partial(_over_http, protocol, await self._session.get(), streams)

    async def _request(self, question: Question, sent: Sequence[Media]) -> Request:
        encoded = {id(media): await self._encode(media, question.call) for media in sent}
        return self._demands.applied_to(self._protocols[question.call].request(question, encoded))

    async def _one_try(
        self, question: Question, request: Request, exchange: _Exchange, bill: Bill, streams: bool
    ) -> CallResult:
        """Gives the model's reply or its miss, and raises any other fault."""
        protocol = self._protocols[question.call]
        received = None
        try:
            received = await exchange(request, bill)
            kept, tokens = protocol.read(received.body)
            doubts = doubts_about(self._remote, received.body, is_open_ended=received.is_open_ended)
            result = CallResult(kept, tokens, received.times, doubts={**doubts, **received.doubts})
            return await self._with_audio(result, question, received.body)
        except (Exception, asyncio.CancelledError) as fault:
            if received:
                bill.was_answered, bill.tokens = True, read_tokens(as_object(received.body))
            if not isinstance(fault, ModelFault):
                raise
            # A request that ends in an error is not billed, unless it says so.
            tokens = bill.tokens or {"input_tokens": 0, "output_tokens": 0}
            spent = received.times if received else fault.times
            times = dataclasses.replace(spent, is_streamed=streams, first_token=None, first_audio=None)
            return CallResult(protocol.unanswered(fault), tokens, times)

    async def _with_audio(self, result: CallResult, question: Question, body: Any) -> CallResult:
        """Checked within the try, so that audio which is damaged is asked for again."""
        protocol = self._protocols[question.call]
        turn = protocol.turn(result.reply)
        is_answer = turn.finish == "stop" and not turn.tool_message
        try:
            if (content := protocol.audio(question, body)) is not None:
                if is_answer and _is_models_silence(content, result.tokens, protocol):
                    return result._replace(reply={**result.reply, "finish": "silent"})
                return result._replace(audio=await asyncio.to_thread(checked_speech, Audio(content)))
        except (SampleError, Transient) as damage:
            if is_answer:
                said = f"{self._remote.url} answered with audio that cannot be played ({damage})"
                raise (damage if isinstance(damage, Transient) else Transient(said)) from None
        if is_answer and question.call == "speak" and turn.text.strip():
            said = f"{self._remote.url} answered in text alone"
            advice = "model.speak needs a chat model that speaks, or a text-to-speech model with --api=speech."
            raise Rejected(said, said, advice)
        return result

    def _suspected_for(self, call: Call) -> Api | None:
        """The API that the model's name suggests, if that does not serve this call."""
        return self._suspected if self._suspected and call not in self._suspected.serves else None

    def _wrong_kind(self, call: Call, fault: Exception) -> SetupError | None:
        """A fault's likely cause, going by the model's name. Few servers say why they refuse a chat with Whisper."""
        if (api := self._suspected_for(call)) is None:
            return None
        said = str(fault).partition("\n")[0]
        message = f"{said}\nBy its name, {self._spec.target} is a {api.name} model. {how_to_serve(call, api)}"
        return Denied(message) if reached_server(fault) else SetupError(message)

    async def _encode(self, media: Media, call: Call) -> tuple[str, bytes]:
        formats, most = self._protocols[call].formats(media.kind), self._protocols[call].most_bytes(media.kind)
        if not formats:
            raise self._protocols[call].refusal_of(media.kind) or self._cannot_hear(call)
        format, content = await self._protocols[call].encode(media)
        if (longer := await self._demands.lengthened(media)) is not media:
            format, content = await self._protocols[call].encode(longer)
        if most and len(content) > most:
            format, content = await asyncio.to_thread(media.shrunk, format, content, formats)
        if most and len(content) > most:
            limit = f"{most >> 20} MB"
            if not self._protocols[call].is_bare:
                limit += f" ({(most >> 20) * 4 // 3} MB as base64)"
            raise SampleError(
                f"{media.name}: {len(content) / 2**20:.1f} MB is over the limit of {limit} that {self._spec.text} "
                "takes, and it cannot be made smaller without loss"
            )
        return format, content

    def _cannot_hear(self, call: Call) -> SetupError:
        fix = "Transcribe first with --stt=SPEC, such as --stt=groq:whisper-large-v3-turbo."
        if self._spec.role == "judge":
            fix = "Choose a judge that can."
        elif call == "transcribe":
            fix = "Name a model that can, or pass --api=transcription if this one is a speech recogniser."
        problem = f"{self._spec.flag}={self._spec.text} cannot hear: that service takes no audio in chat."
        return self._wrong_kind(call, SetupError(problem)) or SetupError(f"{problem} {fix}")


async def _over_http(
    protocol: WireProtocol, transport: Transport, streams: bool, request: Request, bill: Bill
) -> Received:
    request = await protocol.in_new_session(request, transport.fetch)
    if not streams:
        return await transport.exchange(request, None)
    request, reader = protocol.streamed(request)
    try:
        return await transport.exchange(request, reader)
    except (Exception, asyncio.CancelledError):
        bill.tokens = protocol.billed_so_far(reader)
        raise


def _kind_of(question: Question) -> str:
    """What a server may take or refuse as a whole, such as `audio+tools`. The first request of each kind goes alone."""
    features: list[str] = sorted({media.kind for media in question.media})
    if question.tools:
        features.append("tools")
    if question.schema:
        features.append("schema")
    return "+".join(features)


def _is_models_silence(content: bytes, tokens: Tokens, protocol: WireProtocol) -> bool:
    """Whether the server finished and the model said nothing, as opposed to a reply that broke off.

    In chat, the usage shows that it finished. The speech endpoint reports none, so there it takes a whole file.
    """
    if protocol.is_bare:
        return is_empty_wav(content)
    return any(tokens.values()) and (not content or is_empty_wav(content))
