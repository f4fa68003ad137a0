"""A JSON web service behind a tool."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any
from urllib.parse import urlsplit

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.jsonio import dumps

from .http.endpoint import Endpoint, read_key
from .http.faults import Peer, Transient, error_inside
from .sample_calls import sample_calls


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
        """Raise `SetupError` if the key is missing or the URL unusable. Call it from a benchmark's `check`."""
        self._check_url()
        read_key(self.key_variable, needed_by=self._needed_by)

    async def post(self, path: str, body: Mapping[str, Any], *, valid: Callable[[Any], bool] | None = None) -> Any:
        """The JSON reply. One that is not `valid` is asked for again, like an outage."""
        calls = sample_calls().calls
        if calls.offline:
            raise SampleError(f"--offline, so {self.name} cannot be asked. Only a tool's results are reused.")
        self._check_url()
        peer = Peer(self.name, self.url.rstrip("/"), self.key_variable)

        def read(reply: Any) -> Any:
            if isinstance(reply, dict) and reply.get("error"):
                raise error_inside(peer, reply)
            if valid and not valid(reply):
                raise Transient(f"{peer.url} answered in an unexpected shape")
            return reply

        endpoint = Endpoint.of(calls, peer, needed_by=self._needed_by, key_header=self.key_header)
        reply, _ = await endpoint.post(path, lambda: {"content": dumps(body)}, read)
        return reply

    def _check_url(self) -> None:
        try:
            parts = urlsplit(self.url)
            usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            usable = False
        # Neither message shows the URL, which may hold a secret.
        if not usable:
            raise SetupError(f"the {self.name} service's URL is not valid: expected http://HOST or https://HOST.")
        if parts.username or parts.password or parts.query:
            raise SetupError(f"the {self.name} service's URL holds a login or a query, which the run would record.")

    @property
    def _needed_by(self) -> str | None:
        return f"the {self.name} service at {self.url}" if self.key_variable else None
