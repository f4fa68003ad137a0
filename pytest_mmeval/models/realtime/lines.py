"""Gives each sample one connection at a time, and no more samples a connection than --concurrency allows."""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from pytest_mmeval.errors import SampleError
from pytest_mmeval.models.calls.faults import ModelFault, Transient
from pytest_mmeval.models.calls.resources import Resource
from pytest_mmeval.models.calls.run import Calls
from pytest_mmeval.models.calls.sample import Bill, sample_calls
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.http.request import Request
from pytest_mmeval.models.http.transport import Received
from pytest_mmeval.models.timing.holds import HOLDS, Period
from pytest_mmeval.models.timing.loops import NETWORK, run_on
from pytest_mmeval.models.timing.time_limit import OutOfTime, TimeLimit

from .connection import Connection
from .pacing import PacedSpeech, speech_to_pace

if TYPE_CHECKING:
    from .dialer import Dialer


class Lines:
    """Those of one model. A sample keeps its line between its turns, and so waits for one outside the limiter."""

    def __init__(self, remote: RemoteServer, calls: Calls) -> None:
        self._remote, self._traffic = remote, calls.traffic
        self._dialer = calls.resources.hold(("realtime", remote), functools.partial(_dialer_for, remote))

    async def of_sample(self) -> "Line":
        calls, free = sample_calls(), self._traffic.connections(self._remote.url)
        await calls.hold(free, lambda: free).get()
        return await calls.hold(("realtime", self._remote), self._line).get()

    @contextlib.asynccontextmanager
    async def _line(self) -> AsyncIterator["Line"]:
        line = Line(self._remote, self._dialer, self._traffic.timeout)
        try:
            yield line
        finally:
            await line.close()


class Line:
    """A sample's connection. It is replaced whenever it holds anything but the beginning of what is to be asked.

    So no question sees history that it was not given. Those that are asked at the same time take turns.
    """

    def __init__(self, remote: RemoteServer, dialer: Resource["Dialer"], timeout: float) -> None:
        self._remote, self._dialer, self._timeout = remote, dialer, timeout
        # These belong to the network's loop.
        self._connection: Connection | None = None
        self._in_use = asyncio.Lock()
        self._is_closed = self._was_used = False

    async def exchange(self, request: Request, bill: Bill) -> Received:
        """Raises one of the faults in `calls/faults.py`. No body can hold up the network's loop, where this runs."""
        dialer, speech = await self._dialer.get(), await speech_to_pace(request)
        self._was_used = True

        async def in_turn() -> Received:
            async with self._in_use:
                try:
                    return await self._within_limit(dialer, request, speech, bill)
                except (Exception, asyncio.CancelledError):
                    await self._hang_up()
                    raise

        return await run_on(NETWORK.loop, in_turn)

    async def close(self) -> None:
        self._is_closed = True
        if self._was_used:
            await run_on(NETWORK.loop, self._hang_up)

    async def _within_limit(
        self, dialer: "Dialer", request: Request, speech: PacedSpeech | None, bill: Bill
    ) -> Received:
        start = time.perf_counter()

        def spent() -> float:
            now = time.perf_counter()
            return now - start - HOLDS.of_request(Period(start, now))

        connection = None
        try:
            # The time in which the user speaks is not the server's.
            async with TimeLimit(self._timeout + (speech.seconds if speech else 0), spent):
                connection = await self._connection_for(request, dialer)
                return await connection.ask(request, speech)
        except (Exception, asyncio.CancelledError) as fault:
            bill.tokens = connection.billed if connection else {}
            if isinstance(fault, ModelFault) and connection:
                fault.times = connection.times_of_miss()
            if not isinstance(fault, OutOfTime):
                raise
        what = connection.awaited if connection else "open a connection"
        raise Transient(f"{self._remote.url} did not {what} in {self._timeout:g} s (--request-timeout)")

    async def _connection_for(self, request: Request, dialer: "Dialer") -> Connection:
        if self._connection and not await self._connection.can_go_on_to(request):
            await self._hang_up()
        if self._connection is None and not self._is_closed:
            self._connection = Connection(self._remote, await dialer.dial(), self._timeout)
        if self._connection is None or self._is_closed:
            raise SampleError("the body ended before this question was asked")
        return self._connection

    async def _hang_up(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()


@contextlib.asynccontextmanager
async def _dialer_for(remote: RemoteServer) -> AsyncIterator["Dialer"]:
    # Imported only now: the SDK takes a second to load, and a run that reuses its replies does not need it.
    from .dialer import Dialer

    dialer = Dialer(remote, remote.read_key())
    try:
        yield dialer
    finally:
        await run_on(NETWORK.loop, dialer.close)
