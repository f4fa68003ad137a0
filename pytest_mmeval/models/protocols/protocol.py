"""What a backend needs of a protocol."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any, ClassVar, NamedTuple

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.faults import ModelFault
from pytest_mmeval.models.calls.journal import Tokens
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.http.stream import StreamReader
from pytest_mmeval.models.messages import Message, Question
from pytest_mmeval.models.providers import Provider

# For each clip and picture, by its `id()`: a format, and the bytes in that format.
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


class WireProtocol(ABC):
    """Builds a request and reads a reply. Sending, retrying, journalling and tools are the backend's work.

    What `identity` and `read` return is stored in journals, so neither may change for a request that a released
    version could make.
    """

    # Whether a server could leave out the media and still answer.
    may_drop_media: ClassVar[bool] = False
    # Whether the endpoint does one thing, and so takes no instruction and no system prompt.
    is_bare: ClassVar[bool] = False
    # Whether it has `streamed`.
    can_stream: ClassVar[bool] = False

    def __init__(self, remote: RemoteServer, provider: Provider, params: Mapping[str, Any]) -> None:
        self._remote, self._provider = remote, provider
        renames = dict(provider.renames)
        self._params = {renames.get(name, name): value for name, value in params.items()}

    @classmethod
    def peer_for(cls, remote: RemoteServer) -> RemoteServer:
        """The server as this protocol reaches it."""
        return remote

    @abstractmethod
    def formats(self, medium: str) -> Collection[str]:
        """Those in which the server takes `audio` or an `image`; none if it takes no such thing."""

    def refusal_of(self, medium: str) -> SetupError | None:
        """Its own words for a medium that has no `formats`."""
        return None

    def check(self, question: Question) -> None:  # noqa: B027
        """Raises if the server would leave out a part of the question."""

    @abstractmethod
    def most_bytes(self, medium: str) -> int | None:
        """The service's limit on one clip or picture, if it is known."""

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
