"""A clip that is cut from a longer file."""

import io
import os
import re
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from pytest_mmeval.errors import SampleError
from pytest_mmeval.media.audio import Audio
from pytest_mmeval.media.base import MAX_MEDIA_BYTES
from pytest_mmeval.text import one_line

from . import cache
from .rows import as_text

if TYPE_CHECKING:
    from pytest_mmeval.media.audio.sound import Frames

# Times are rounded, and lossy formats blur a file's end. Kaldi allows as much.
_OVERSHOOT_SECONDS = 0.5
_ROUNDING_SECONDS = 0.01
_TIME = re.compile(r"(?:(?:(\d{1,6}):)?(\d{1,6}):)?(\d+(?:[.,]\d*)?(?:e[-+]?\d{1,2})?|\.\d+)", re.I)


class TimeRange(NamedTuple):
    """Seconds from the start of a file. Without an end, it runs to the file's."""

    start: float
    end: float | None

    def __str__(self) -> str:
        return f"{self.start:.10g}-{'' if self.end is None else format(self.end, '.10g')}"


def seconds_in(cell: Any) -> float | None:
    """A number of seconds, or a time such as 1:02:03.5. None for an empty cell. Raises ValueError."""
    if not (text := as_text(cell)):
        return None
    if len(text) > 40 or not (time := _TIME.fullmatch(text)):
        raise ValueError(f"expected seconds or a time such as 1:02.5, and found {one_line(text, 40)!r}")
    return int(time[1] or 0) * 3600 + int(time[2] or 0) * 60 + float(time[3].replace(",", "."))


def span_of(start: float | None, end: float | None) -> TimeRange | None:
    """None for a whole file. Raises ValueError."""
    if end is not None and end <= (start or 0):
        raise ValueError(f"the clip ends at {end:g} s, which is not after its start at {start or 0:g} s")
    return TimeRange(start or 0.0, end) if start or end else None


class Excerpt(Audio):
    """In every way the cut alone: its `data` is a WAV of it, and its `path` a file of that in the cache."""

    def __init__(self, source: str | os.PathLike[str] | bytes | None, span: TimeRange, *, problem: str = "") -> None:
        super().__init__(source, problem=problem)
        self.whole, self._span = Audio(source, problem=problem), span
        self._data = None

    @property
    def path(self) -> Path | None:
        if not self.given or self._is_all:
            return self.whole.path
        return cache.keep(self.data)

    @property
    def name(self) -> str:
        return f"{self.whole.name} ({self._span} s)"

    @property
    def given(self) -> bool:
        return self.whole.given

    def reference(self) -> dict[str, Any]:
        return {**super().reference(), "span": list(self._span)}

    def find_digest(self) -> None:
        try:
            self._digest = self.digest
        except SampleError:  # such as a cut of hours, which was streamed
            super().find_digest()

    def frames(self, start: float = 0) -> "Frames":
        from pytest_mmeval.media.audio import sound

        self._used = True
        if self._is_all:
            yield from self.whole.frames(start)
            return
        first, last = self._span
        pieces = self.whole.frames(first + start)
        reached = first + start
        for piece, rate in pieces if last is None else sound.first_seconds(pieces, last - reached):
            reached += len(piece) / rate
            if len(piece):
                yield piece, rate
        if reached == first + start or reached < (last or 0) - _OVERSHOOT_SECONDS:
            raise self._outside()

    @property
    def _is_all(self) -> bool:
        """Manifests give a span for whole files too, and those go out untouched."""
        start, end = self._span
        return not start and -_ROUNDING_SECONDS <= (end or 0) - self.whole.seconds <= _OVERSHOOT_SECONDS

    def _measure(self) -> float:
        (start, end), whole = self._span, self.whole.seconds
        if start >= whole or (end or 0) > whole + _OVERSHOOT_SECONDS:
            raise self._outside()
        return whole if self._is_all else round(min(end or whole, whole) - start, 6)

    def _outside(self) -> SampleError:
        return SampleError(f"{self.name}: the cut is outside the file, which lasts {self.whole.seconds:,.2f} s")

    def _is_quickly_examined(self) -> bool:
        return False

    def is_ready(self, accepted: Collection[str] | None) -> bool:
        return self._data is not None and super().is_ready(accepted)

    def _read(self) -> bytes:
        from pytest_mmeval.media.audio import sound

        return self.whole.data if self._is_all else sound.to_wav(self.frames(), self.name, MAX_MEDIA_BYTES)

    def _opened(self) -> AbstractContextManager[BinaryIO]:  # type: ignore[override]
        return io.BytesIO(self.data)
