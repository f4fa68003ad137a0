"""Calls the user's functions, sync or async, with the arguments that they ask for by name."""

import asyncio
import concurrent.futures
import contextvars
import functools
import inspect
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pytest_mmeval.errors import SetupError

from .shared_code import AgentModules
from .spec import Spec
from .timing.clock import CallClock, current_clock
from .timing.loops import run_on

_T = TypeVar("_T")
_agent_modules = AgentModules()
_imported: list[Callable[..., Any]] = []


class PieceReader(Protocol):
    """Reads what a function yields, where the function runs: a stream goes on while the bodies' loop is busy."""

    def read(self, pieces: Iterator[Any]) -> Any: ...

    async def read_async(self, pieces: AsyncIterator[Any]) -> Any: ...


def import_function(spec: Spec, folders: Sequence[Path]) -> Callable[..., Any]:
    module_name, _, name = spec.target.rpartition(":")
    sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)
    try:
        found: Any = _agent_modules.load(module_name)
        for attribute in name.split("."):
            found = getattr(found, attribute)
    except Exception as error:
        raise SetupError(f"--{spec.role}={spec.text}: {type(error).__name__}: {error}") from None
    if not callable(found):
        raise SetupError(f"--{spec.role}={spec.text}: {name} is not a function")
    function: Callable[..., Any] = found
    _imported.append(function)
    return function


def can_run_apart(function: Callable[..., Any]) -> bool:
    """Whether it is a `py:` agent that can have no object in common with the bodies. A fixture always may."""
    return any(function is each for each in _imported) and not _agent_modules.are_shared()


class Function:
    """`offered` names the arguments on offer. A first parameter under any other name gets the first of them.

    One of the `occasional` arguments that is empty leaves the function's own default in place.
    """

    def __init__(
        self, function: Callable[..., Any], offered: Sequence[str], label: str, occasional: Collection[str] = ()
    ) -> None:
        self._function = function
        self._first: str | None = None
        self.wanted: Collection[str] = []
        parameters = list(inspect.signature(function).parameters.values())
        self._defaulted = {p.name for p in parameters if p.name in occasional and p.default is not p.empty}
        for index, parameter in enumerate(parameters):
            unknown = parameter.name not in offered and parameter.default is parameter.empty
            if parameter.kind is parameter.VAR_KEYWORD:
                self.wanted = [name for name in offered if name != self._first]
            elif index == 0 and unknown and parameter.kind is not parameter.KEYWORD_ONLY:
                self._first = offered[0]
            elif parameter.name in offered:
                self.wanted = [*self.wanted, parameter.name]
            elif unknown and parameter.kind is not parameter.VAR_POSITIONAL:
                raise SetupError(f"{label} takes {parameter.name!r}, but is given only: {', '.join(offered)}")

    def given(self, offer: Mapping[str, Any], first: str | None = None) -> Callable[[], Any]:
        """The function with its arguments. `first` names another argument for such a first parameter."""
        positional = [offer[first or self._first]] if self._first else []
        named = {name: offer[name] for name in self.wanted if offer[name] or name not in self._defaulted}
        return functools.partial(self._function, *positional, **named)


async def call(work: Callable[[], Any], clock: CallClock, reader: PieceReader | None = None) -> Any:
    """Sync code gets a thread and async code a task, and the clock runs there."""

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
            return await _in_thread(lambda: in_thread(lambda: result), clock.context())
        return result

    if inspect.iscoroutinefunction(work) or inspect.isasyncgenfunction(work):
        return await run_on(clock.loop, lambda: in_task(work), clock.context())
    returned = await _in_thread(lambda: in_thread(work), clock.context())
    if inspect.isawaitable(returned) or isinstance(returned, AsyncIterator):
        return await run_on(clock.loop, lambda: in_task(lambda: returned), clock.context())
    return returned


async def on_bodies_loop(work: Callable[[], Awaitable[_T]]) -> _T:
    """For what an agent may call of ours from its own loop: our limits and the journal live on that of the bodies."""
    __tracebackhide__ = True
    clock = current_clock.get()
    if clock is None or clock.home is asyncio.get_running_loop():
        return await work()
    with clock.running(clock.home):
        return await run_on(clock.home, work)


def _in_thread(work: Callable[[], Any], context: contextvars.Context) -> asyncio.Future[Any]:
    """A daemon thread for each call: a pool's threads would make Ctrl-C wait for them."""
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except StopIteration as error:  # which a future refuses to carry
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=context.run, args=(run,), daemon=True).start()
    return asyncio.wrap_future(future)
