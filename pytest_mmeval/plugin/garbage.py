"""Spares the garbage collector its scans of modules and items, which live to the end of the run anyway.

PYTEST_DONT_REWRITE
"""

import contextlib
import gc

import pytest

_YOUNG_OBJECTS = 20_000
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


def leave_out_what_is_loaded(config: pytest.Config) -> None:
    """Called after collection. Whatever the tests make from then on is scanned and freed as usual.

    This is undone before Python exits, or it would not free what is frozen, nor flush a file that is left open.
    """
    if _LAST_CLEANUP in config.stash:
        gc.freeze()
        config.stash[_LAST_CLEANUP].callback(gc.unfreeze)
