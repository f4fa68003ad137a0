"""Requests through the `openai` SDK, for the hosted services."""

import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any

import aiohttp
import httpx2
import openai

from .network import connection_fault, proxy_for, trusted_certificates
from .remote_server import RemoteServer
from .request import Request
from .transport import CONNECT_SECONDS, Response, Transport


class _Client(openai.AsyncOpenAI):  # type: ignore[misc]
    """Sends only the headers that a server needs, since each costs time at every layer.

    The SDK would also add an organisation, a project and custom headers from the environment. Those are meant for
    OpenAI alone.
    """

    is_openai = False

    @functools.cached_property
    def default_headers(self) -> dict[str, Any]:
        needed = {"Accept": "application/json", "User-Agent": self.user_agent}
        own = super().default_headers if self.is_openai else {}
        return needed | {name: value for name, value in own.items() if not name.startswith("X-Stainless")}


def client_for(remote: RemoteServer, key: str | None, on_response: Sequence[Callable[..., Any]] = ()) -> Any:
    client = _Client(
        base_url=remote.url,
        api_key=key or "none",
        admin_api_key="",
        max_retries=0,
        timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
        http_client=openai.DefaultAioHttpClient(
            event_hooks={"response": list(on_response)},
            follow_redirects=False,
            trust_env=False,
            proxy=proxy_for(remote.url),
            verify=trusted_certificates(),
        ),
    )
    client.is_openai = remote.key_variable == "OPENAI_API_KEY"
    return client


def key_headers(remote: RemoteServer, key: str | None) -> dict[str, Any]:
    """For each request, where the client's own bearer token is not what the server should get."""
    headers: dict[str, Any] = {"Authorization": openai.omit} if remote.key_header or not key else {}
    if remote.key_header and key:
        headers[remote.key_header] = key
    return headers


class _Body(httpx2.AsyncByteStream):  # type: ignore[misc]
    def __init__(self, pieces: AsyncIterator[bytes], close: Callable[[], Awaitable[None]]) -> None:
        self._pieces, self.aclose = pieces, close

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._pieces


class SdkTransport(Transport):
    def __init__(self, remote: RemoteServer, key: str | None, timeout: float) -> None:
        super().__init__(remote, key, timeout)
        self._headers = key_headers(remote, key)
        self._client = client_for(remote, key, on_response=[self._limit_error])

    @contextlib.asynccontextmanager
    async def _open(self, request: Request) -> AsyncIterator[Response]:
        content: dict[str, Any]
        if request.files:
            headers, content = {"Content-Type": "multipart/form-data"}, {"body": request.fields, "files": request.files}
        else:
            headers, stream = request.as_json()
            content = {"content": stream}
        options: Any = {"headers": self._headers | headers}
        # As a stream, the SDK leaves the body unread. We read it ourselves, in the same way for both transports.
        unread = {"cast_to": object, "stream": True, "stream_cls": openai.AsyncStream[object]}
        try:
            try:
                url = self._remote.url + request.path
                response = (await self._client.post(url, options=options, **unread, **content)).response
            except openai.APIStatusError as error:
                response = error.response
            try:
                yield Response(response.status_code, response.headers, response.aiter_bytes())
            finally:
                await response.aclose()
        except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError) as error:
            raise connection_fault(self._remote, error) from None

    async def _limit_error(self, response: Any) -> None:
        """The SDK reads the body of an error itself."""
        if not response.is_success:
            response.stream = _Body(self._within_limit(response.stream), response.stream.aclose)

    async def _close(self) -> None:
        await self._client.close()
