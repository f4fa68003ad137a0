"""A progress bar as lines of text, which pytest and `mmeval` each show in their own way."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from .cache import ShowProgress

_T = TypeVar("_T")


def with_progress(items: Iterable[_T], total: int | None, title: str, unit: str, show: ShowProgress) -> Iterator[_T]:
    from tqdm import tqdm

    start = time.monotonic()

    def bar(done: int) -> str:
        return str(tqdm.format_meter(done, total, time.monotonic() - start, ncols=100, prefix=title, unit=unit))

    show(bar(0), False)
    done, shown_at = 0, start
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - shown_at > 0.2:
            shown_at = time.monotonic()
            show(bar(done), False)
    show(bar(done), True)
