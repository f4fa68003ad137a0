"""What the servers of ready-made agents share: each would leave out some of a request, and answer all the same."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.kinds import KINDS
from pytest_mmeval.models.calls.faults import Transient
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.messages import Question
from pytest_mmeval.models.providers import Provider
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .protocol import WireProtocol


class AgentServer(WireProtocol):
    """Refuses what would not reach the agent's model, since the run would record it as sent."""

    name: ClassVar[str]
    # A spec that reaches it at its default address.
    example: ClassVar[str]
    # The fields of a request that it passes on to its model.
    takes_params: ClassVar[Collection[str]] = ()
    # The kinds of media that it passes on to its model.
    takes_media: ClassVar[Collection[str]] = ("image",)

    def __init__(self, remote: RemoteServer, provider: Provider, params: Mapping[str, Any]) -> None:
        super().__init__(remote, provider, params)
        if not provider.direct:
            raise SetupError(f"{self.name} is reached at its own server, as in --model={self.example}")
        if strays := [name for name in params if name not in self.takes_params]:
            fix = "Set it in the agent's own configuration."
            if self.takes_params:
                fix = f"It passes on only {', '.join(self.takes_params)}."
            raise SetupError(f"--param cannot set {strays[0]!r}: {self.name} would not give it to its model. {fix}")

    def formats(self, medium: str) -> Collection[str]:
        return super().formats(medium) if medium in self.takes_media else ()

    def _json_schema(self, question: Question) -> dict[str, Any] | None:
        return super()._json_schema(question) if "response_format" in self.takes_params else None

    def refusal_of(self, medium: str) -> SetupError:
        if medium == "audio":
            return SetupError(
                f"{self.name} cannot hear. Transcribe first with --stt=SPEC, or give every sample a `transcript`. "
                "In a benchmark that takes the `stt` fixture, only the latter works."
            )
        noun = KINDS[medium].noun if medium in KINDS else medium
        return SetupError(f"{self.name} takes no {noun}s through its server. To run without them, pass --blind.")

    def _ignores_tools(self) -> SetupError:
        return SetupError(
            f"{self.name} ignores the tools that a benchmark offers, and this one offers some. "
            "Select a mode without tools, or choose another --model."
        )

    def _failure(self, words: object) -> Transient:
        return Transient(f"{self.name} at {self._remote.url} failed: {one_line(redact(str(words)), 300)}")
