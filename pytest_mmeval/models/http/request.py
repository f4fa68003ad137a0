"""A request, and its body as a stream."""

import math
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, NamedTuple

import pybase64

from pytest_mmeval.jsonio import dumps

# Stands in a request's text for the base64 of its next blob. It is random, so that no prompt can hold it.
BLOB = secrets.token_hex(16)
# A multiple of 3, so that the pieces' base64 joins without padding.
_PIECE = 3 << 17


class Request(NamedTuple):
    """`fields` go as JSON, or as a form if there are `files`, which map a field to a file's name and content."""

    path: str
    fields: Mapping[str, Any]
    blobs: Sequence[bytes] = ()
    files: Mapping[str, tuple[str, bytes]] | None = None

    def as_json(self) -> tuple[dict[str, str], AsyncIterator[bytes]]:
        """The headers and the body. Blobs are encoded as they go out, so a call in flight holds no second copy."""
        texts = dumps(self.fields).split(BLOB.encode())
        size = sum(map(len, texts)) + sum(4 * math.ceil(len(blob) / 3) for blob in self.blobs)

        async def body() -> AsyncIterator[bytes]:
            yield texts[0]
            for blob, text in zip(self.blobs, texts[1:], strict=True):
                for start in range(0, len(blob), _PIECE):
                    yield pybase64.b64encode(memoryview(blob)[start : start + _PIECE])
                yield text

        return {"Content-Type": "application/json", "Content-Length": str(size)}, body()
