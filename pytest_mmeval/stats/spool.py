"""Values that wait in a temporary file, so that memory need hold only those in use."""

import os
import pickle
from typing import IO, Any

# Where in the file a value starts.
Place = int


class Spool:
    """The file must be one that nothing else can write to. Its owner opens and closes it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, value: Any) -> Place:
        place = self._file.seek(0, os.SEEK_END)
        _Writer(self._file).dump(value)
        return place

    def read(self, place: Place) -> Any:
        self._file.seek(place)
        return _Reader(self._file, self).load()


class _Writer(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        """A value may refer to its spool, which is not written with it."""
        return "spool" if isinstance(value, Spool) else None


class _Reader(pickle.Unpickler):
    def __init__(self, file: IO[bytes], spool: Spool) -> None:
        super().__init__(file)
        self._spool = spool

    def persistent_load(self, _: Any) -> Spool:
        return self._spool
