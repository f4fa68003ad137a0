"""Calls the user's functions, sync or async, with the arguments that they ask for by name."""

import asyncio
import concurrent.futures
import contextvars
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SetupError

from .spec import Spec


def import_function(spec: Spec, folders: Sequence[Path]) -> Callable[..., Any]:
    module_name, _, name = spec.target.rpartition(":")
    sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)
    try:
        found: Any = importlib.import_module(module_name)
        for attribute in name.split("."):
            found = getattr(found, attribute)
    except Exception as error:
        raise SetupError(f"--{spec.role}={spec.text}: {type(error).__name__}: {error}") from None
    if not callable(found):
        raise SetupError(f"--{spec.role}={spec.text}: {name} is not a function")
    function: Callable[..., Any] = found
    return function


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

    async def __call__(self, offer: Mapping[str, Any], first: str | None = None) -> Any:
        """`first` names another argument for such a first parameter."""
        positional = [offer[first or self._first]] if self._first else []
        named = {name: offer[name] for name in self.wanted if offer[name] or name not in self._defaulted}
        return await call(self._function, *positional, **named)


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await asyncio.wrap_future(_in_thread(lambda: function(*args, **kwargs)))
    return await result if inspect.isawaitable(result) else result


def _in_thread(work: Callable[[], Any]) -> concurrent.futures.Future[Any]:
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

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future
