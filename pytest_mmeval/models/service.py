"""A JSON web service behind a tool."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..jsonio import dumps
from .endpoint import Endpoint, read_key
from .faults import Peer, Transient, error_inside
from .trial import current_trial


@dataclass(frozen=True)
class Service:
    """Gives a tool's requests the care that a model's get: a limit, retries, and a stop on a refused key.

    The key in the environment variable `key_variable` is sent in `key_header`, or else as a bearer token.
    """

    name: str
    url: str
    _: KW_ONLY
    key_variable: str | None = None
    key_header: str | None = None

    def check_key(self) -> None:
        """Raise `SetupError` if the key is missing. Call it from a benchmark's `check`."""
        read_key(self.key_variable, needed_by=self._needed_by)

    async def post(self, path: str, body: Mapping[str, Any], *, valid: Callable[[Any], bool] | None = None) -> Any:
        """The JSON reply. One that is not `valid` is asked for again, like an outage."""
        peer = Peer(self.name, self.url.rstrip("/"), self.key_variable)

        def read(reply: Any) -> Any:
            if isinstance(reply, dict) and reply.get("error"):
                raise error_inside(peer, reply)
            if valid and not valid(reply):
                raise Transient(f"{peer.url} answered in an unexpected shape")
            return reply

        endpoint = Endpoint.of(current_trial().calls, peer, needed_by=self._needed_by, key_header=self.key_header)
        reply, _ = await endpoint.post(path, lambda: {"content": dumps(body)}, read)
        return reply

    @property
    def _needed_by(self) -> str | None:
        return f"the {self.name} service at {self.url}" if self.key_variable else None
