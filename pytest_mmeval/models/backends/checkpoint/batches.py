"""The queue of one loaded checkpoint: which requests go together, and what follows when a batch fails."""

import asyncio
import contextlib
import contextvars
import dataclasses
import enum
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from pytest_mmeval.errors import RunStopped, SampleError, SetupError
from pytest_mmeval.models.calls.faults import described
from pytest_mmeval.models.calls.traffic import Traffic
from pytest_mmeval.models.timing.clock import CallClock
from pytest_mmeval.models.timing.time_limit import OutOfTime
from pytest_mmeval.models.timing.times import DIGITS, Times

from .runner import Output, Prepared, Request, Runner
from .worker import Worker

# A batch that is not full goes once no request has come for this long.
_LULL_SECONDS = 0.05
# So many failures with one message, before any reply, are a fault of the setup.
_FAILURES_ALIKE = 10
# As CUDA, Apple's GPUs and torch's allocator for the CPU put it.
_NO_MEMORY = re.compile(r"out of memory|can't allocate memory|not enough memory|ALLOC_FAILED", re.I)


class Answered(NamedTuple):
    output: Output
    times: Times


class _Waiting(NamedTuple):
    prepared: Prepared
    reply: "asyncio.Future[Answered]"


class _Cause(enum.Enum):
    MEMORY = "ran out of memory"
    TIME = "ran out of time"
    OTHER = "failed"


class _Failure(NamedTuple):
    """It holds no exception, whose traceback would keep the batch's tensors in memory."""

    cause: _Cause
    detail: str


class Batches:
    """Each batch is the oldest request, and the next ones of its group. A batch that fails is tried again in halves."""

    def __init__(
        self, name: str, runner: Runner, worker: Worker, traffic: Traffic, note: Callable[[str], None]
    ) -> None:
        self._name, self._runner, self._worker, self._traffic, self._note = name, runner, worker, traffic, note
        self._waiting: list[_Waiting] = []
        self._preparing = 0
        self._arrival = asyncio.Event()
        # Whether a lull has passed since the last request came.
        self._is_quiet = False
        self._task: asyncio.Task[None] | None = None
        # The size to which running out of memory or time has brought the batches down.
        self._room: int | None = None
        self._has_answered = False
        self._failures: Counter[str] = Counter()

    async def answer(self, request: Request) -> Answered:
        self._preparing += 1
        self._is_quiet = False
        try:
            prepared = await self._worker.run(lambda: self._runner.prepare(request))
        except (SampleError, SetupError):
            raise
        except Exception as error:
            raise self._error(f"{self._name} cannot take this request: {described(error)}") from None
        finally:
            self._preparing -= 1
            self._arrival.set()
        waiting = _Waiting(prepared, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        if self._task is None or self._task.done():
            # A batch belongs to no one sample, so it does not run in the context of the first.
            self._task = asyncio.create_task(self._work(), context=contextvars.Context())
        return await waiting.reply

    async def _work(self) -> None:
        while self._waiting:
            await self._gather()
            batch = self._next_batch()
            taken = {each.reply for each in batch}
            self._waiting = [each for each in self._waiting if each.reply not in taken]
            await self._settle(batch)

    async def _gather(self) -> None:
        """Waits until the next batch is full, or no more is coming."""
        while not self._is_quiet and len(self._waiting) < self._traffic.concurrency:
            if len(self._next_batch()) == self._size_for(self._waiting[0].prepared):
                return
            self._arrival.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._arrival.wait(), _LULL_SECONDS)
            self._is_quiet = not self._arrival.is_set() and not self._preparing

    def _next_batch(self) -> list[_Waiting]:
        first = self._waiting[0].prepared
        alike = [
            each
            for each in self._waiting
            if each.prepared.group == first.group and each.prepared.request.settings == first.request.settings
        ]
        return alike[: self._size_for(first)]

    def _size_for(self, prepared: Prepared) -> int:
        settings, concurrency = prepared.request.settings, self._traffic.concurrency
        if prepared.group is None or not settings.allows_batches:
            return 1
        wanted = settings.batch_size or self._runner.usual_batch or concurrency
        return min(wanted, concurrency, self._room or wanted)

    async def _settle(self, batch: list[_Waiting]) -> None:
        # A request that was cancelled needs no answer.
        batch = [each for each in batch if not each.reply.done()]
        if not batch:
            return
        if self._room and len(batch) > self._room:
            await self._settle_in_halves(batch)
            return
        clock = CallClock(self._name)
        try:
            self._traffic.raise_if_stopped()
            outcome = await self._worker.run(lambda: self._run([each.prepared for each in batch], clock))
        except (SetupError, RunStopped) as error:
            _fail(batch, error)
            return
        if not isinstance(outcome, _Failure):
            self._give(batch, outcome, clock)
        elif len(batch) == 1:
            _fail(batch, self._error(f"{self._name} {outcome.cause.value}: {outcome.detail}"))
        else:
            if outcome.cause is not _Cause.OTHER:
                self._room = (len(batch) + 1) // 2
                self._note(f"{self._name} {outcome.cause.value} on a batch of {len(batch)}, so batches were halved.")
            await self._settle_in_halves(batch)

    async def _settle_in_halves(self, batch: list[_Waiting]) -> None:
        middle = (len(batch) + 1) // 2
        await self._settle(batch[:middle])
        await self._settle(batch[middle:])

    def _run(self, batch: list[Prepared], clock: CallClock) -> list[Output] | _Failure:
        """On the worker's thread, so that neither the clock nor the limit counts the wait for it."""
        limit = self._traffic.timeout
        try:
            with self._worker.limited(limit), clock.running(None):
                outputs = self._runner.run(batch)
            if len(outputs) != len(batch):
                return _Failure(_Cause.OTHER, f"it gave {len(outputs)} replies to {len(batch)} requests")
            return outputs
        except SetupError:
            raise
        except OutOfTime:
            return _Failure(_Cause.TIME, f"no reply in {limit:g} s (--request-timeout)")
        except Exception as error:
            if not isinstance(error, MemoryError) and not _NO_MEMORY.search(str(error)):
                return _Failure(_Cause.OTHER, described(error))
            failure = _Failure(_Cause.MEMORY, described(error))
        self._runner.free_memory()
        return failure

    def _give(self, batch: list[_Waiting], outputs: list[Output], clock: CallClock) -> None:
        self._has_answered = True
        times = clock.completed(Times(round(clock.now(), DIGITS)), self._name)
        times = dataclasses.replace(times, seconds_for_others=times.seconds - times.seconds / len(batch))
        for waiting, output in zip(batch, outputs, strict=True):
            if not waiting.reply.done():
                waiting.reply.set_result(Answered(output, times))

    def _error(self, message: str) -> SampleError | SetupError:
        self._failures[message] += 1
        failures = self._failures[message]
        if not self._has_answered and failures >= max(_FAILURES_ALIKE, self._traffic.max_errors + 1):
            return SetupError(f"{message}\nThe first {failures} requests all failed in this way.")
        return SampleError(message)


def _fail(batch: list[_Waiting], error: BaseException) -> None:
    for each in batch:
        if not each.reply.done():
            each.reply.set_exception(error)
