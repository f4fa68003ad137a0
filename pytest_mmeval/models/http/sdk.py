"""Requests through the `openai` SDK, for the hosted services."""

import functools
from typing import Any

import aiohttp
import openai

from .network import connection_fault, proxy_for, trusted_certificates
from .peer import Peer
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


class SdkTransport(Transport):
    def __init__(self, peer: Peer, key: str | None, timeout: float) -> None:
        super().__init__(peer, key, timeout)
        self._headers: dict[str, Any] = {"Authorization": openai.omit} if peer.key_header or not key else {}
        if peer.key_header and key:
            self._headers[peer.key_header] = key
        self._client = _Client(
            base_url=peer.url,
            api_key=key or "none",
            admin_api_key="",
            max_retries=0,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAioHttpClient(
                follow_redirects=False, trust_env=False, proxy=proxy_for(peer.url), verify=trusted_certificates()
            ),
        )
        self._client.is_openai = peer.key_variable == "OPENAI_API_KEY"

    async def _send(self, request: Request) -> Response:
        content: dict[str, Any]
        if request.files:
            headers, content = {"Content-Type": "multipart/form-data"}, {"body": request.fields, "files": request.files}
        else:
            headers, stream = request.as_json()
            content = {"content": stream}
        options: Any = {"headers": self._headers | headers}
        try:
            body = await self._client.post(self._peer.url + request.path, cast_to=bytes, options=options, **content)
        except openai.APIStatusError as error:
            return Response(error.status_code, error.response.headers, error.response.content)
        except (openai.APIConnectionError, aiohttp.ClientError) as error:
            raise connection_fault(self._peer, error) from None
        return Response(200, {}, body or b"")

    async def close(self) -> None:
        await self._client.close()
