"""One HTTP session for each server, which stays open for the run."""

import contextlib
import functools
from collections.abc import AsyncIterator

from pytest_mmeval.models.calls.resources import Resource
from pytest_mmeval.models.calls.run import Calls

from .remote_server import RemoteServer
from .transport import Transport


def session_for(remote: RemoteServer, calls: Calls) -> Resource[Transport]:
    return calls.resources.hold(remote, functools.partial(_open, remote, calls.traffic.timeout))


@contextlib.asynccontextmanager
async def _open(remote: RemoteServer, timeout: float) -> AsyncIterator[Transport]:
    key = remote.read_key()
    transport = _transport_class(remote)(remote, key, timeout)
    try:
        yield transport
    finally:
        await transport.close()


def _transport_class(remote: RemoteServer) -> type[Transport]:
    """Imported only now: the SDK takes a second to load, and a run that reuses its replies needs neither."""
    if remote.direct:
        from .direct import DirectTransport

        return DirectTransport
    from .sdk import SdkTransport

    return SdkTransport
