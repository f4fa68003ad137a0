"""`@batched`: a function of many requests as a `py:` agent."""

import asyncio
import contextlib
import contextvars
import dataclasses
import functools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple, overload

from pytest_mmeval.errors import SampleError, SetupError

from .functions import call
from .timing.clock import CallClock, current_clock
from .timing.time_limit import OutOfTime
from .timing.times import DIGITS, Times

BatchFunction = Callable[[list["BatchRequest"]], Any]
AgentFunction = Callable[..., Awaitable[Any]]
_MARK = "_mmeval_batched"


class BatchRequest(dict[str, Any]):
    """All that a `py:` agent may take by name, as `request.prompt` or `request["prompt"]`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"a request has no {name!r}, only: {', '.join(self)}")
        return self[name]


class _Waiting(NamedTuple):
    request: BatchRequest
    reply: "asyncio.Future[Any]"
    # The clock of the call that waits. It stands still meanwhile, and then gets the batch's time.
    clock: CallClock


@overload
def batched(function: BatchFunction, /, *, size: int = ..., wait: float = ...) -> AgentFunction: ...
@overload
def batched(*, size: int = ..., wait: float = ...) -> Callable[[BatchFunction], AgentFunction]: ...
def batched(function: BatchFunction | None = None, /, *, size: int = 8, wait: float = 0.05) -> Any:
    """Turn a function from a list of requests to a list of replies into an agent.

    It gets up to `size` requests, one batch at a time. A batch that is not full goes after `wait` seconds. An
    exception in place of a reply is that sample's error. If the function raises, each request is tried alone.
    """
    if type(size) is not int or size < 1 or not wait >= 0:
        raise ValueError(f"@batched needs a size of at least 1 and a wait of at least 0, not {size!r} and {wait!r}")

    def decorate(function: BatchFunction) -> AgentFunction:
        batcher = _Batcher(function, size, wait)

        async def agent(**offered: Any) -> Any:
            return await batcher.ask(BatchRequest(offered))

        # Not functools.wraps, which would pass the function's parameters off as the agent's.
        agent.__name__, agent.__doc__ = batcher.name, function.__doc__
        setattr(agent, _MARK, True)
        return agent

    return decorate if function is None else decorate(function)


def is_batched(function: object) -> bool:
    return getattr(function, _MARK, False) is True


class _Batcher:
    def __init__(self, function: BatchFunction, size: int, wait: float) -> None:
        self._function, self._size, self._wait = function, size, wait
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self._waiting: list[_Waiting] = []
        self._worker: asyncio.Task[None] | None = None
        self._previous: CallClock | None = None

    async def ask(self, request: BatchRequest) -> Any:
        loop = asyncio.get_running_loop()
        if self._worker is None or self._worker.done():
            self._is_full = asyncio.Event()
            # A batch belongs to no one sample, so it does not run in the context of the first.
            self._worker = loop.create_task(self._work(), context=contextvars.Context())
        clock = current_clock.get() or CallClock(self.name)
        reply = loop.create_future()
        self._waiting.append(_Waiting(request, reply, clock))
        if len(self._waiting) >= self._size:
            self._is_full.set()
        with clock.waiting():
            return await reply

    async def _work(self) -> None:
        while self._waiting:
            if len(self._waiting) < self._size:
                self._is_full.clear()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._is_full.wait(), self._wait)
            batch, self._waiting = self._waiting[: self._size], self._waiting[self._size :]
            await self._answer(batch)

    async def _answer(self, batch: list[_Waiting]) -> None:
        if self._previous:
            await self._previous.wait_for_threads()
        # A request that was cancelled needs no answer.
        batch = [each for each in batch if not each.reply.done()]
        if not batch:
            return
        clock = self._previous = CallClock(batch[0].clock.function, batch[0].clock.limit)
        replies: list[Any]
        try:
            replies = await clock.within_limit(self._replies([each.request for each in batch], clock))
        except OutOfTime:
            late = f"{self.name} gave no reply to its batch in {clock.limit:g} s (--request-timeout)"
            replies = [SampleError(late) for _ in batch]
        except (Exception, SystemExit) as error:
            if len(batch) > 1 and not isinstance(error, SetupError):
                for each in batch:
                    await self._answer([each])
                return
            replies = [error if isinstance(error, Exception) else RuntimeError(repr(error))] * len(batch)
        times = clock.completed(Times(round(clock.now(), DIGITS)), self.name)
        # An error is not scored, so the requests that were answered share all of the batch's time.
        if answered := sum(not isinstance(reply, Exception) for reply in replies):
            times = dataclasses.replace(times, seconds_for_others=times.seconds - times.seconds / answered)
        for waiting, reply in zip(batch, replies, strict=True):
            if waiting.reply.done():
                continue
            if isinstance(reply, Exception):
                waiting.reply.set_exception(reply)
            else:
                waiting.clock.add(times)
                waiting.reply.set_result(reply)

    async def _replies(self, requests: list[BatchRequest], clock: CallClock) -> list[Any]:
        # The function gets copies, so that a request which is later tried alone has none of its changes.
        copies = [BatchRequest(_copied(request)) for request in requests]
        given = list(copies)
        returned = await call(functools.partial(self._function, given), clock)
        if isinstance(returned, str | bytes | Mapping | Set) or not isinstance(returned, Iterable):
            raise SampleError(f"{self.name} returned {type(returned).__name__}, where a list of replies was expected")
        # A generator does its work only now.
        if isinstance(returned, Iterator):
            returned = await call(functools.partial(list, returned), clock)
        replies = list(returned)
        # Replies are matched by their place, so a function that sorts its list would mix them up.
        if len(given) != len(copies) or any(now is not before for now, before in zip(given, copies, strict=True)):
            raise SetupError(f"{self.name} changed its list of requests. Sort a copy, and reply in the order given.")
        if len(replies) != len(requests):
            raise SampleError(f"{self.name} gave {len(replies)} replies to {len(requests)} requests")
        return replies


def _copied(value: Any) -> Any:
    """Copies lists and dictionaries at every depth. Media and tools are not copied."""
    if isinstance(value, dict):
        return {key: _copied(each) for key, each in value.items()}
    return [_copied(each) for each in value] if isinstance(value, list) else value
