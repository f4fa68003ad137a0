"""What a backend keeps open between calls: a session or a model's weights for a run, a connection for a sample."""

import asyncio
import contextlib
import contextvars
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from .faults import Transient, described

_T = TypeVar("_T")
# Such as a function with @contextlib.asynccontextmanager. It is entered and left on the bodies' loop, in different
# tasks, so slow work in it belongs in a thread.
Opener = Callable[[], contextlib.AbstractAsyncContextManager[_T]]

_CLOSING_SECONDS = 10


class Resource(Generic[_T]):
    """One thing that is opened once, however many calls ask for it at the same time."""

    def __init__(self, opener: Opener[_T], note: Callable[[str], None], context: contextvars.Context | None) -> None:
        self._opener, self._note, self._context = opener, note, context
        self._opening: asyncio.Task[_T] | None = None
        self._exits = contextlib.AsyncExitStack()

    async def get(self) -> _T:
        """Raises what the opener raised. After a `Transient` the next call opens it anew; any other failure stands."""
        opening = self.start_opening()
        if not opening.done():
            # Unlike a plain await, this leaves the task running for the others if this caller is cancelled.
            await asyncio.wait([opening])
        if opening.cancelled():
            raise Transient("the connection was closed while it was being opened")
        try:
            return opening.result()
        except Transient:
            if self._opening is opening:
                self._opening = None
            raise

    def start_opening(self) -> "asyncio.Task[_T]":
        if self._opening is None:
            self._opening = asyncio.create_task(self._open(self._exits), context=self._context)
            # The failure of something that no call needs is of no interest, and asyncio would log it.
            self._opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._opening

    async def close(self) -> None:
        """The next `get` opens it again, so this is also how a backend gives up a broken connection."""
        opening, exits = self._opening, self._exits
        self._opening, self._exits = None, contextlib.AsyncExitStack()
        try:
            async with asyncio.timeout(_CLOSING_SECONDS):
                if opening and opening.cancel():
                    await asyncio.wait([opening])
                await exits.aclose()
        except Exception as error:
            self._note(f"What a model held open could not be closed, which changes no reply: {described(error)}")

    async def _open(self, exits: contextlib.AsyncExitStack) -> _T:
        return await exits.enter_async_context(self._opener())


class Resources:
    """Those of the run or of one sample, by a key of the backend's choice."""

    def __init__(self, note: Callable[[str], None], context: contextvars.Context | None = None) -> None:
        """The openers run in `context`, or else in a copy of the context of the call that first needs them."""
        self._note, self._context = note, context
        self._by_key: dict[Hashable, Resource[Any]] = {}
        self.has_unopened = False

    def hold(self, key: Hashable, opener: Opener[_T]) -> Resource[_T]:
        """Opens nothing yet. Whoever gives the same key again gets the same resource."""
        if key not in self._by_key:
            self._by_key[key] = Resource(opener, self._note, self._context)
            self.has_unopened = True
        return self._by_key[key]

    async def open_all(self) -> None:
        """Raises nothing: a failure to open is raised by `get`, to the calls that need that resource."""
        while self.has_unopened:
            resources = list(self._by_key.values())
            await asyncio.wait([resource.start_opening() for resource in resources])
            self.has_unopened = len(self._by_key) > len(resources)

    async def close(self) -> None:
        for resource in reversed(list(self._by_key.values())):
            await resource.close()
