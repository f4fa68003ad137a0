"""Text files, in the encodings that people save them in."""

import codecs
import re
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.media import unsupported
from pytest_mmeval.media.formats import recognise

from . import packed

MAX_TEXT_BYTES = 1 << 30

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UTF8_LETTER = re.compile(rb"[\xc2-\xd1][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


def read_text(path: str | Path) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, compressed or not, with line feeds for line ends. Raises `SetupError`."""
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
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def _encoding(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    head = raw[:400]
    if head.count(0) > len(head) // 4:
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    return "utf-8"


def _decode(raw: bytes, path: Path) -> str:
    encoding = _encoding(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        # A file that is UTF-8 in part would turn to nonsense as Windows-1252.
        if encoding != "utf-8" or _UTF8_LETTER.search(raw):
            raise SetupError(f"{path}, line {line}: not valid {encoding}. Save it as UTF-8.") from None
        try:
            text = raw.decode("cp1252")
        except UnicodeDecodeError:
            raise SetupError(f"{path}, line {line}: an unknown encoding. Save it as UTF-8.") from None
    if "\x00" in text:
        raise SetupError(f"{path}: this is not a text file")
    return text
