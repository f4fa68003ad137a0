"""Calls the user's functions, sync or async, with the arguments that they ask for by name."""

from __future__ import annotations

import asyncio
import functools
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from pytest_mmeval.errors import SetupError

from .timing.clock import CallClock, current_clock
from .timing.loops import run_on
from .timing.threads import run_in_new_thread

_T = TypeVar("_T")


class PieceReader(Protocol):
    """Reads what a function yields, where the function runs: a stream goes on while the bodies' loop is busy."""

    def read(self, pieces: Iterator[Any]) -> Any: ...

    async def read_async(self, pieces: AsyncIterator[Any]) -> Any: ...


class Function:
    """A function of the user's, which takes whichever of the `offered` arguments it names.

    A first parameter of any other name gets the first of those arguments. If one of the `occasional` arguments is
    empty, the function's own default for it stays in place.
    """

    def __init__(
        self, function: Callable[..., Any], offered: Sequence[str], label: str, occasional: Collection[str] = ()
    ) -> None:
        self._function = function
        # The argument that is passed by position, if any, and those that are passed by name.
        self._first: str | None = None
        self.wanted: list[str] = []
        self._has_own_default: set[str] = set()
        for index, parameter in enumerate(inspect.signature(function).parameters.values()):
            has_default = parameter.default is not parameter.empty
            if has_default and parameter.name in occasional:
                self._has_own_default.add(parameter.name)
            is_unknown = parameter.name not in offered and not has_default
            if parameter.kind is parameter.VAR_KEYWORD:
                self.wanted = [name for name in offered if name != self._first]
            elif index == 0 and is_unknown and parameter.kind is not parameter.KEYWORD_ONLY:
                self._first = offered[0]
            elif parameter.name in offered:
                self.wanted.append(parameter.name)
            elif is_unknown and parameter.kind is not parameter.VAR_POSITIONAL:
                raise SetupError(f"{label} takes {parameter.name!r}, but is given only: {', '.join(offered)}")

    @property
    def takes_first(self) -> bool:
        """Whether its first parameter has a name of its own, and so gets an argument by position."""
        return self._first is not None

    def given(self, value_of: Callable[[str], Any], first: str | None = None) -> Callable[[], Any]:
        """The function with its arguments. `first` names another argument to be the one that is passed by position."""
        positional = [value_of(first or self._first)] if self._first else []
        named = {}
        for name in self.wanted:
            value = value_of(name)
            if name not in self._has_own_default or value:
                named[name] = value
        return functools.partial(self._function, *positional, **named)


async def call(work: Callable[[], Any], clock: CallClock, reader: PieceReader | None = None) -> Any:
    """Run sync code in a thread and async code in a task, with the clock running there.

    A function of either sort may return something of the other, such as a coroutine or a generator, which then goes
    on in the other place. The `reader` gets whatever is yielded.
    """

    def in_thread(work: Callable[[], Any]) -> Any:
        with clock.running(None):
            result = work()
            return reader.read(result) if reader and isinstance(result, Iterator) else result

    async def in_task(work: Callable[[], Any]) -> Any:
        with clock.running(asyncio.get_running_loop()):
            result = work()
            if inspect.isawaitable(result):
                result = await result
            if reader and isinstance(result, AsyncIterator):
                return await reader.read_async(result)
        if reader and isinstance(result, Iterator):
            return await run_in_new_thread(lambda: in_thread(lambda: result), clock.context())
        return result

    if inspect.iscoroutinefunction(work) or inspect.isasyncgenfunction(work):
        return await run_on(clock.loop, lambda: in_task(work), clock.context())
    returned = await run_in_new_thread(lambda: in_thread(work), clock.context())
    if inspect.isawaitable(returned) or isinstance(returned, AsyncIterator):
        return await run_on(clock.loop, lambda: in_task(lambda: returned), clock.context())
    return returned


async def on_bodies_loop(work: Callable[[], Awaitable[_T]]) -> _T:
    """An agent may call our code from the agents' loop, but our limits and the journal live on the bodies' loop."""
    __tracebackhide__ = True
    clock = current_clock.get()
    if clock is None or clock.home is asyncio.get_running_loop():
        return await work()
    with clock.running(clock.home):
        return await run_on(clock.home, work)
