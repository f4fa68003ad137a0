"""Opens WebSockets through the `openai` SDK's client, with the proxies, certificates and faults of HTTP."""

import asyncio
import contextlib
import logging
import ssl
import time
from typing import Any

from websockets import exceptions

from pytest_mmeval.models.calls.faults import Denied
from pytest_mmeval.models.http import network
from pytest_mmeval.models.http.complaints import classify
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.sdk import client_for, key_headers
from pytest_mmeval.models.http.transport import CONNECT_SECONDS
from pytest_mmeval.models.protocols.realtime_events import fault_of_closing
from pytest_mmeval.models.reply_size import MOST_BULKY_BYTES, MOST_REPLY_BYTES, too_large

from .channel import Arrival, Channel

_CLOSING_SECONDS = 2
_TOO_BIG = 1009
# At its debug level, websockets logs each header, and so the key.
_NO_LOG = logging.Logger("websockets", logging.CRITICAL + 1)


class Dialer:
    """One for each server and run. It is made on any thread, and used on the network's loop."""

    def __init__(self, remote: RemoteServer, key: str | None) -> None:
        self._remote, self._headers = remote, key_headers(remote, key)
        self._client = client_for(remote, key)
        # The SDK imports this part on first use, which would hold up the network's loop.
        self._realtime = self._client.realtime
        self._proxy = network.proxy_for(remote.url)
        self._options: dict[str, Any] = {
            "proxy": self._proxy,
            "open_timeout": CONNECT_SECONDS,
            "close_timeout": _CLOSING_SECONDS,
            # A busy server may be late with its pong. --request-timeout says when to give up.
            "ping_timeout": None,
            "max_size": MOST_REPLY_BYTES,
            "compression": None,
            "logger": _NO_LOG,
        }
        for option, url in (("ssl", remote.url), ("proxy_ssl", self._proxy)):
            if url and url.startswith("https"):
                self._options[option] = network.trusted_certificates()

    async def dial(self) -> Channel:
        connecting = self._realtime.connect(
            model=self._remote.model, extra_headers=self._headers, websocket_connection_options=self._options
        )
        try:
            return _SdkChannel(self._remote, await connecting.enter())
        except (exceptions.WebSocketException, OSError, EOFError) as error:
            raise self._fault(error) from None

    async def close(self) -> None:
        await self._client.close()

    def _fault(self, error: Exception) -> Exception:
        remote = self._remote
        match error:
            case exceptions.InvalidStatus(response=response) if response.status_code >= 300:
                headers = {name.lower(): value for name, value in response.headers.raw_items()}
                return classify(remote, response.status_code, bytes(response.body).decode(errors="replace"), headers)
            case exceptions.InvalidStatus() | exceptions.SecurityError() | exceptions.InvalidURI():
                return Denied(
                    f"{remote.url} did not open a WebSocket at /realtime: it sent a page, or a redirect to another "
                    f"host.\nCheck the URL in {remote.option}, and that this server speaks --api=realtime."
                )
            case exceptions.InvalidProxyStatus(response=response) if response.status_code == 407:
                return classify(remote, 407, "the proxy refused to connect", {})
            case ssl.SSLCertVerificationError():
                return network.untrusted(remote, error)
            case ssl.SSLError():
                return network.failed_handshake(remote, error)
            case exceptions.ProxyError() | exceptions.InvalidProxy():
                return network.failed_proxy(remote, error)
            case ConnectionResetError() | BrokenPipeError():
                return network.dropped(remote, error)
            case OSError():
                return (network.failed_proxy if self._proxy else network.unreachable)(remote, error)
        return network.dropped(remote, error)


class _SdkChannel(Channel):
    """Events pass as plain JSON. The SDK's models of them would cost milliseconds for each piece of audio."""

    def __init__(self, remote: RemoteServer, connection: Any) -> None:
        super().__init__(remote)
        self._connection = connection
        self._reading = asyncio.create_task(self._read())

    async def _write(self, text: str) -> None:
        # The reader learns why, and reports that after any error event that came before it.
        with contextlib.suppress(exceptions.ConnectionClosed):
            await self._connection.send_raw(text)

    async def close(self) -> None:
        # The reader goes on meanwhile, or the server's own closing might never be reached.
        try:
            await self._connection.close()
        finally:
            self._reading.cancel()

    async def _read(self) -> None:
        try:
            while self.bytes_read <= MOST_BULKY_BYTES:
                message = await self._connection.recv_bytes()
                self.bytes_read += len(message)
                self._arrivals.put_nowait(Arrival(time.perf_counter(), message))
            ending: Exception = too_large(MOST_BULKY_BYTES, self._remote.url)
        except Exception as error:
            ending = self._fault(error)
        self._arrivals.put_nowait(ending)

    def _fault(self, error: Exception) -> Exception:
        if isinstance(error, exceptions.ConnectionClosed):
            if error.sent and error.sent.code == _TOO_BIG and not error.rcvd_then_sent:
                return too_large(MOST_REPLY_BYTES, self._remote.url)
            if error.rcvd:
                return fault_of_closing(self._remote, int(error.rcvd.code), error.rcvd.reason)
        return network.dropped(self._remote, error)
