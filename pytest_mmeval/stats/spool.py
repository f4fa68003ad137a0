"""Arrays that wait in a temporary file, so that memory need hold only one run's at a time."""

from __future__ import annotations

import os
from typing import IO, Any, NamedTuple


class Place(NamedTuple):
    offset: int
    size: int
    dtype: Any


class Spool:
    """Its owner opens and closes the file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, array: Any) -> Place:
        offset = self._file.seek(0, os.SEEK_END)
        return Place(offset, self._file.write(array.tobytes()), array.dtype)

    def read(self, place: Place) -> Any:
        import numpy

        self._file.seek(place.offset)
        return numpy.frombuffer(self._file.read(place.size), place.dtype)
