"""A JSON web service behind a tool."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pytest_mmeval.errors import SampleError

from .calls.faults import Transient, reached_server
from .calls.sample import sample_calls
from .functions import on_bodies_loop
from .http.complaints import error_inside
from .http.remote_server import RemoteServer, checked_url
from .http.request import Request
from .http.sessions import session_for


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
        self._remote().read_key()

    async def post(self, path: str, body: Mapping[str, Any], *, valid: Callable[[Any], bool] | None = None) -> Any:
        """The JSON reply. One that is not `valid` is asked for again, like an outage."""
        with sample_calls().watching():
            return await on_bodies_loop(lambda: self._post(path, body, valid))

    async def _post(self, path: str, body: Mapping[str, Any], valid: Callable[[Any], bool] | None) -> Any:
        calls = sample_calls().shared
        if calls.offline:
            raise SampleError(f"--offline, so {self.name} cannot be asked. Only a tool's results are reused.")
        remote = self._remote()
        transport = await session_for(remote, calls).get()
        last_fault: Transient | None = None

        async def attempt() -> Any:
            nonlocal last_fault
            # A tool's call counts as one try, which is the last. So each earlier try is recorded when the next begins.
            if last_fault and reached_server(last_fault) and sample_calls().calling == "tool":
                sample_calls().add_failed_try(last_fault, {})
            try:
                reply = await transport.fetch(Request(path, body))
                if isinstance(reply, dict) and reply.get("error"):
                    raise error_inside(remote, reply)
                if valid and not valid(reply):
                    raise Transient(f"{remote.url} answered in an unexpected shape")
            except Transient as fault:
                last_fault = fault
                raise
            return reply

        return await calls.endpoint(remote.role, remote.url).call(attempt)

    def _remote(self) -> RemoteServer:
        url = checked_url(self.url, f"the {self.name} service's URL", self.key_variable)
        needed_by = f"the {self.name} service at {self.url}" if self.key_variable else None
        return RemoteServer(self.name, url, self.key_variable, key_header=self.key_header, key_needed_by=needed_by)
