"""What a backend needs of a protocol."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.base import Media, WireForm
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.models.calls.faults import ModelFault
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import BLOB, Request
from pytest_mmeval.models.http.stream import StreamReader
from pytest_mmeval.models.messages import Message, Question
from pytest_mmeval.models.providers import AudioDemand, Provider
from pytest_mmeval.models.timed_transcripts import asked_for, who_gives
from pytest_mmeval.segment import Segment

# For each piece of media, by its `id()`: a format, and the bytes in that format.
EncodedMedia = Mapping[int, tuple[str, bytes]]
# Makes a request, and gives the reply's JSON.
Send = Callable[[Request], Awaitable[Any]]


class Turn(NamedTuple):
    """One reply of a model. If it asks for tools, `tool_message` holds the requests."""

    text: str
    finish: str = "stop"
    tool_message: Message | None = None
    # Why the server says that it ended, if we do not know that reason.
    unknown_reason: str | None = None
    # An answer as the server wants it back in a later turn, if that is more than its text.
    answer_message: Message | None = None
    segments: Sequence[Segment] = ()
    words: Sequence[Segment] = ()
    # Why the segments that came with it could not be read.
    unread: str | None = None


class WireProtocol(ABC):
    """Builds a request and reads a reply. Sending, retrying, journalling and tools are the backend's work.

    What `identity` and `read` return is stored in journals, so neither may change for a request that a released
    version could make.
    """

    # The key of its form in each kind's `wire_forms`.
    form_name: ClassVar[str] = ""
    # Whether a server could leave out the media and still answer.
    may_drop_media: ClassVar[bool] = False
    # The kinds that it cannot leave out all the same, as it must confirm each piece.
    confirms: ClassVar[Collection[str]] = ()
    # Whether the endpoint does one thing, and so takes no instruction and no system prompt.
    is_bare: ClassVar[bool] = False
    # Whether it has `streamed`.
    can_stream: ClassVar[bool] = False
    # Whether it is spoken over a WebSocket, where every reply is a stream.
    is_realtime: ClassVar[bool] = False
    # What all of its servers demand of a clip.
    audio_demands: ClassVar[frozenset[AudioDemand]] = frozenset()

    def __init__(self, remote: RemoteServer, provider: Provider, params: Mapping[str, Any]) -> None:
        self._remote, self._provider, self._given_params = remote, provider, params
        renames = dict(provider.renames)
        self._params = {renames.get(name, name): value for name, value in params.items()}

    @classmethod
    def peer_for(cls, remote: RemoteServer) -> RemoteServer:
        """The server as this protocol reaches it."""
        return remote

    def formats(self, medium: str) -> Collection[str]:
        """Those in which the server takes this kind of media; none if it takes no such thing."""
        form = self._form(medium)
        return self._provider.media_formats.get(medium, form.formats) if form else ()

    def most_bytes(self, medium: str) -> int | None:
        """The service's limit on one piece of this kind, if it is known."""
        form = self._form(medium)
        if form is None or self._provider.direct:
            return None
        return self._provider.most_media_bytes.get(medium, form.most_bytes)

    async def encode(self, media: Media) -> tuple[str, bytes]:
        """One of the `formats`, and the bytes in it."""
        return await media.encode(self.formats(media.kind))

    def refusal_of(self, medium: str) -> SetupError | None:
        """The error for a kind that has no `formats`. None for audio, where the backend knows what to advise."""
        if medium == "audio":
            return None
        remote = self._remote
        if self._form(medium):
            problem = f"that service takes no {medium}"
        else:
            problem = f"the {self.form_name} protocol has no form for {medium}"
        return SetupError(
            f"{remote.model} at {remote.url} cannot be asked: {problem}. "
            f"Choose another {remote.option} or {remote.api_option}."
        )

    def _form(self, medium: str) -> WireForm | None:
        return KINDS[medium].wire_forms.get(self.form_name) if medium in KINDS else None

    def _content(self, message: Message, encoded: EncodedMedia, text_type: str) -> str | list[dict[str, Any]]:
        """A user's message, with a placeholder where each of the request's `blobs` will go."""
        if not message.media:
            return message.text
        content = []
        for part in message.parts:
            if isinstance(part, str):
                content.append({"type": text_type, "text": part})
            elif id(part) in encoded:
                format, _ = encoded[id(part)]
                content.append(part.wire_forms[self.form_name].part(format, BLOB))
        return content

    def _json_schema(self, question: Question) -> dict[str, Any] | None:
        """The question's schema as a request names it. `--param=response_format=null` leaves it to the prompt."""
        schema = question.schema
        # Hosted services refuse a schema of anything but an object, and a strict one with optional fields.
        if schema is None or "response_format" in self._given_params or not (schema.is_object or self._provider.direct):
            return None
        return {"name": schema.name, "schema": schema.definition, "strict": False}

    def check(self, question: Question) -> None:
        """Raises if the server would leave out a part of the question."""
        if question.wants_segments:
            remote = self._remote
            raise SetupError(
                f"this benchmark asks for {asked_for(question)}, and the {self.form_name} protocol has no place for "
                f"them. {who_gives(question)} If {remote.model} is a speech recogniser, pass "
                f"{remote.api_option}=transcription."
            )

    @abstractmethod
    def identity(self, question: Question) -> list[Any]:
        """All that could change the reply, with each piece of media as its digest."""

    @abstractmethod
    def request(self, question: Question, encoded: EncodedMedia) -> Request:
        """Media that is not among the `encoded` is left out."""

    async def in_new_session(self, request: Request, send: Send) -> Request:
        """For a server that remembers: the request for one attempt, made so that it sees no other's history."""
        return request

    def streamed(self, request: Request) -> tuple[Request, StreamReader]:
        """The same request for a stream, and a reader that gathers the stream into a body for `read`."""
        raise NotImplementedError

    @abstractmethod
    def read(self, body: Any) -> tuple[Any, Tokens]:
        """What the journal keeps of a server's reply, and its tokens. Raises a fault if it is no reply."""

    def audio(self, question: Question, body: Any) -> bytes | None:
        """The file of what the model said aloud, from a body that `read` took. The backend checks it."""
        return None

    def billed_so_far(self, reader: StreamReader) -> Tokens:
        """What a stream had counted when it failed."""
        return {}

    def unanswered(self, fault: ModelFault) -> Any:
        """What the journal keeps of a miss that came as an error."""
        return {"text": str(fault), "finish": fault.finish}

    @abstractmethod
    def turn(self, kept: Any) -> Turn:
        """From what `read` returned, be that now or in an earlier run."""


def blobs_of(question: Question, encoded: EncodedMedia) -> list[bytes]:
    """The bytes of the media that is sent, in the order of the messages."""
    return [encoded[id(media)][1] for media in question.media if id(media) in encoded]


def by_identity(message: Message) -> list[Any]:
    """A message's content as a journal knows it."""
    return [part if isinstance(part, str) else {part.kind: part.identity} for part in message.parts]
