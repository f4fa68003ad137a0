"""A request, and its body as a stream."""

import itertools
import math
import secrets
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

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
    # Whether the reply is to be plain text. It is then read as if it were `{"text": …}`.
    wants_text: bool = False
    # Whether it is to be a file. It is then read as its bytes, unless the server says that it is JSON or text.
    wants_file: bool = False
    # Whether the reply may be far longer than its text, as a stream or speech is.
    is_bulky: bool = False
    # A GET has no body, and only the direct transport makes one.
    method: Literal["POST", "GET"] = "POST"

    def as_form(self) -> list[tuple[str, str]]:
        """The fields, spelled as the `openai` SDK spells them in a form."""
        return [pair for name, value in self.fields.items() for pair in _form_fields(name, value)]

    def as_json(self) -> tuple[dict[str, str], AsyncIterator[bytes]]:
        """The headers and the body. As a stream it is made only to be sent, and not held while the reply is awaited."""
        texts = dumps(self.fields).split(BLOB.encode())
        size = sum(map(len, texts)) + sum(4 * math.ceil(len(blob) / 3) for blob in self.blobs)

        async def body() -> AsyncIterator[bytes]:
            # In one write. If a server refuses early and hangs up, a second write would fail before its answer is read.
            pairs = itertools.zip_longest(texts, map(pybase64.b64encode, self.blobs), fillvalue=b"")
            yield b"".join(itertools.chain.from_iterable(pairs))

        return {"Content-Type": "application/json", "Content-Length": str(size)}, body()


def _form_fields(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from _form_fields(f"{name}[{key}]", each)
    elif isinstance(value, list):
        for each in value:
            yield from _form_fields(f"{name}[]", each)
    elif value not in (None, ""):
        yield name, str(value).lower() if isinstance(value, bool) else str(value)
