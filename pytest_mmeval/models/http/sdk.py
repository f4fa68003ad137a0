"""HTTP, through the `openai` SDK. Importing it is slow, so this module loads at the first real call."""

import asyncio
import functools
import json
from collections.abc import Mapping
from typing import Any

import aiohttp
import openai

from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .faults import Peer, Transient, Unreachable, classify

_CONNECT_SECONDS = 10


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


class Transport:
    def __init__(self, peer: Peer, key: str | None, key_header: str | None, timeout: float) -> None:
        self._peer, self._timeout = peer, timeout
        self._headers: dict[str, Any] = {"Authorization": openai.omit} if key_header or not key else {}
        if key_header and key:
            self._headers[key_header] = key
        self._client = _Client(
            base_url=peer.url,
            api_key=key or "none",
            admin_api_key="",
            max_retries=0,
            timeout=openai.Timeout(None, connect=_CONNECT_SECONDS),
            # A redirect could carry a key in a custom header to another host.
            http_client=openai.DefaultAioHttpClient(follow_redirects=False),
        )
        self._client.is_openai = peer.key_variable == "OPENAI_API_KEY"

    async def post(self, path: str, payload: Mapping[str, Any]) -> Any:
        """The reply's JSON. `payload` has `content` (encoded JSON), or `body` and `files` (a form)."""
        peer = self._peer
        content_type = "application/json" if "content" in payload else "multipart/form-data"
        options: Any = {"headers": {**self._headers, "Content-Type": content_type}}
        try:
            async with asyncio.timeout(self._timeout):
                raw = await self._client.post(peer.url + path, cast_to=bytes, options=options, **payload)
        except openai.APIStatusError as error:
            raise classify(peer, error.status_code, error.response.text, error.response.headers) from None
        except TimeoutError:
            raise Transient(f"{peer.url} gave no reply in {self._timeout:g} s (--request-timeout)") from None
        except (openai.APIConnectionError, aiohttp.ClientError) as error:
            raise _connection_fault(peer, error) from None
        try:
            return json.loads(raw)
        except (ValueError, RecursionError):
            start = one_line(redact((raw or b"").decode(errors="replace")), 120)
            raise Transient(f"{peer.url} answered with something other than JSON: {start!r}") from None

    async def close(self) -> None:
        await self._client.close()


def _connection_fault(peer: Peer, error: BaseException) -> Transient:
    while error.__cause__ and not isinstance(error, aiohttp.ClientError):
        error = error.__cause__
    reason = one_line(redact(str(error))) or type(error).__name__
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return Unreachable(f"cannot connect to {peer.url}: {reason}")
    return Transient(f"the connection to {peer.url} was dropped: {reason}")
