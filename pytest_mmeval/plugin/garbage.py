"""Spares the garbage collector its scans of modules and items, which live to the end of the run anyway.

PYTEST_DONT_REWRITE
"""

import atexit
import contextlib
import gc
import io
import warnings
from collections.abc import Iterator

import pytest

_YOUNG_OBJECTS = 20_000
# Their finalisers only warn of what was left open. A generator that holds an open file is seen by that file.
_FINALISE_NOTHING = ("builtins", "asyncio", "_asyncio", "aiohttp")
_LAST_CLEANUP: pytest.StashKey[contextlib.ExitStack] = pytest.StashKey()


def reserve_last_cleanup(config: pytest.Config) -> None:
    """Clean-ups run in reverse order, so one that is added this early follows pytest's own final scan."""
    config.stash[_LAST_CLEANUP] = contextlib.ExitStack()
    config.add_cleanup(config.stash[_LAST_CLEANUP].close)


def collect_less_often(config: pytest.Config) -> None:
    thresholds = gc.get_threshold()
    if 0 < thresholds[0] < _YOUNG_OBJECTS:
        gc.set_threshold(_YOUNG_OBJECTS, *thresholds[1:])
        config.add_cleanup(lambda: gc.set_threshold(*thresholds))


@contextlib.contextmanager
def leaving_out_imports(config: pytest.Config) -> Iterator[None]:
    """Around the import of our own modules, which makes many objects and no garbage."""
    if _LAST_CLEANUP not in config.stash or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        _freeze(config)
        gc.enable()


def leave_out_what_is_loaded(config: pytest.Config) -> None:
    """Called after collection. Whatever the tests make from then on is scanned and freed as usual."""
    if _LAST_CLEANUP in config.stash:
        _freeze(config)
        atexit.unregister(_leave_out_all_at_exit)
        atexit.register(_leave_out_all_at_exit)


def leave_out_what_is_left(config: pytest.Config) -> None:
    """Called after the last test. One scan finds the tests' garbage, and spares pytest's two their walk of reports."""
    if _LAST_CLEANUP in config.stash:
        gc.collect()
        _freeze(config)


def _freeze(config: pytest.Config) -> None:
    """This is undone before Python exits, or it would not free what is frozen, nor flush a file that is left open."""
    # Where a warning can fail the run, pytest's last scans must see every leak.
    if any(action == "error" for action, *_ in warnings.filters):
        return
    gc.freeze()
    config.stash[_LAST_CLEANUP].callback(gc.unfreeze)


def _leave_out_all_at_exit() -> None:
    """Python's last scans take a quarter of a second, and matter only if they would close or finalise something."""
    objects = gc.get_objects()
    kinds = list(map(type, objects))
    finalised = {kind for kind in set(kinds) if hasattr(kind, "__del__")}
    if not any(_has_work_to_finish(objects[index]) for index, kind in enumerate(kinds) if kind in finalised):
        gc.freeze()


def _has_work_to_finish(value: object) -> bool:
    if not isinstance(value, io.IOBase):
        return type(value).__module__.partition(".")[0] not in _FINALISE_NOTHING
    if isinstance(value, io.BytesIO | io.StringIO):
        return False
    try:
        # Python flushes the standard streams in any case.
        return not value.closed and value.fileno() > 2
    except (OSError, ValueError):
        return True
