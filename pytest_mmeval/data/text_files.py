"""Text files in Unicode. Code pages are refused, since nothing in a file tells one from another."""

import codecs
import json
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.media import unsupported
from pytest_mmeval.media.formats import recognise

from . import packed

MAX_TEXT_BYTES = 1 << 30


def read_text(path: str | Path) -> str:
    """Read UTF-8, UTF-16 or UTF-32, compressed or not, with line feeds for line ends. Raises `SetupError`."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise SetupError(f"{path}: over the limit of {MAX_TEXT_BYTES >> 30} GiB for a text file")
        raw = packed.read_bytes(path, MAX_TEXT_BYTES)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    try:
        if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise SetupError(f"{path}: this is not a text file")
        text = _decode(raw, path)
    except SetupError:
        if other := unsupported.describe(raw):
            raise SetupError(f"{path}: this is {other}") from None
        if not raw.startswith(codecs.BOM_UTF16_LE) and (format := recognise(raw)):
            raise SetupError(f"{path}: this is a {format} file, not text. Name its folder, or a table.") from None
        raise
    del raw
    return _with_line_feeds(text).rstrip("\x1a")


def _decode(raw: bytes, path: Path) -> str:
    encoding = json.detect_encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        # Only these two come from a byte order mark, and vouch that zero bytes are part of a text.
        if b"\0" in raw and encoding not in ("utf-16", "utf-32"):
            raise SetupError(f"{path}: this is not a text file") from None
        before = error.object[: error.start].decode(error.encoding)
        line = _with_line_feeds(before).count("\n") + 1
        raise SetupError(
            f"{path}, line {line}: not valid {error.encoding.upper()}, and the file does not say which encoding it "
            'has. Save it as UTF-8 (in Excel, as "CSV UTF-8").'
        ) from None
    if "\x00" in text:
        raise SetupError(f"{path}: this is not a text file")
    return text


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
