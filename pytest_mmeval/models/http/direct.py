"""Requests straight through aiohttp, for `NAME@URL`, where the SDK's work for each request would set the pace."""

import contextlib
import functools
import io
import mimetypes
from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from .network import connection_fault, proxy_for, trusted_certificates
from .remote_server import RemoteServer
from .request import Request
from .transport import CONNECT_SECONDS, Response, Transport

# As in the SDK. Servers close an idle connection after about this long, and a request sent just then would be lost.
_IDLE_SECONDS = 5


class DirectTransport(Transport):
    def __init__(self, remote: RemoteServer, key: str | None, timeout: float) -> None:
        super().__init__(remote, key, timeout)
        self._proxy = proxy_for(remote.url)
        # For each request and not for the session, whose headers aiohttp would also show to a proxy.
        self._headers = {"Accept": "application/json"}
        if key:
            self._headers |= {remote.key_header: key} if remote.key_header else {"Authorization": f"Bearer {key}"}
        uses_tls = any(url and url.startswith("https") for url in (remote.url, self._proxy))
        self._certificates = trusted_certificates() if uses_tls else None

    @functools.cached_property
    def _session(self) -> aiohttp.ClientSession:
        """It belongs to the loop on which it is made, so that must be the network's."""
        # The limiter bounds the connections.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=self._certificates or True)
        return aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS))

    @contextlib.asynccontextmanager
    async def _open(self, request: Request) -> AsyncIterator[Response]:
        headers, data = ({}, _form(request)) if request.files else request.as_json()
        if request.method == "GET":
            headers, data = {}, None
        try:
            async with self._session.request(
                request.method,
                self._remote.url + request.path,
                data=data,
                headers=self._headers | headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                yield Response(response.status, response.headers, response.content.iter_any())
        except aiohttp.ClientError as error:
            raise connection_fault(self._remote, error) from None

    async def _close(self) -> None:
        await self._session.close()


def _form(request: Request) -> Any:
    form = aiohttp.FormData(request.as_form())
    for field_name, (file_name, content) in (request.files or {}).items():
        content_type = mimetypes.guess_type(file_name)[0] or "application/octet-stream"
        # As a stream: aiohttp warns of a megabyte in plain bytes, and a project may turn warnings into errors.
        form.add_field(field_name, io.BytesIO(content), filename=file_name, content_type=content_type)
    return form
