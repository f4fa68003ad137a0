"""Records in about a third of the memory, for code that holds a whole run and only reads it."""

import dataclasses
import marshal
from typing import Any

from .record import Record

# Later versions of marshal may write equal values differently, depending on what else refers to them.
_MARSHAL_VERSION = 2
_MOST_REMEMBERED = 10_000

_FIELDS = [field.name for field in dataclasses.fields(Record)]
# These differ from record to record, and take far more room as objects than as bytes.
_PACKED_FIELDS = ("transcript", "exchange", "details", "timing")
# These are seldom the same in two records, so it does not pay to look.
_OWN_FIELDS = ("id", "nodeid", "position", "fingerprint")
_SHARED_FIELDS = frozenset(_FIELDS) - {*_PACKED_FIELDS, *_OWN_FIELDS}


class _Packed:
    """A field that is kept as bytes. Each read unpacks a new copy."""

    def __set_name__(self, owner: type, name: str) -> None:
        # The bytes go into the slot that `Record` has for the field.
        self._slot = getattr(Record, name)

    def __get__(self, record: Record, owner: type | None = None) -> Any:
        return marshal.loads(self._slot.__get__(record))

    def __set__(self, record: Record, value: Any) -> None:
        self._slot.__set__(record, marshal.dumps(value, _MARSHAL_VERSION))


class _CompactRecord(Record):
    __slots__ = ()

    transcript = _Packed()
    exchange = _Packed()
    details = _Packed()
    timing = _Packed()


class Compactor:
    """Makes copies of records that share their equal values, such as tags, scores and empty lists.

    A copy's field may be given a new value. Its lists and dicts must not be changed in place, as others have them too.
    """

    def __init__(self) -> None:
        # By their bytes, because Python takes 1, 1.0 and True for equal, and a score's type has a meaning.
        self._seen: dict[bytes, Any] = {}

    def compact(self, record: Record, **changed: Any) -> Record:
        """A copy, with any `changed` fields. It must hold only what JSON can, as a record read from its line does."""
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
        values = []
        for name in _FIELDS:
            value = changed[name] if name in changed else getattr(record, name)
            if value is not None and name in _SHARED_FIELDS:
                value = self._seen.setdefault(marshal.dumps(value, _MARSHAL_VERSION), value)
            values.append(value)
        return _CompactRecord(*values)
