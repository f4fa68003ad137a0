"""A request, and its body as a stream."""

import itertools
import math
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, NamedTuple

import pybase64

from pytest_mmeval.jsonio import dumps

# Stands in a request's text for the base64 of its next blob. It is random, so that no prompt can hold it.
BLOB = secrets.token_hex(16)


class Request(NamedTuple):
    """`fields` go as JSON, or as a form if there are `files`, which map a field to a file's name and content."""

    path: str
    fields: Mapping[str, Any]
    blobs: Sequence[bytes] = ()
    files: Mapping[str, tuple[str, bytes]] | None = None

    def as_json(self) -> tuple[dict[str, str], AsyncIterator[bytes]]:
        """The headers and the body. As a stream it is made only to be sent, and not held while the reply is awaited."""
        texts = dumps(self.fields).split(BLOB.encode())
        size = sum(map(len, texts)) + sum(4 * math.ceil(len(blob) / 3) for blob in self.blobs)

        async def body() -> AsyncIterator[bytes]:
            # In one write. If a server refuses early and hangs up, a second write would fail before its answer is read.
            pairs = itertools.zip_longest(texts, map(pybase64.b64encode, self.blobs), fillvalue=b"")
            yield b"".join(itertools.chain.from_iterable(pairs))

        return {"Content-Type": "application/json", "Content-Length": str(size)}, body()
