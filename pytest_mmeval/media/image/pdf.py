"""Counts and draws the pages of a PDF. Each function raises UnusableDocument."""

from __future__ import annotations

import contextlib
import math
import re
import threading
import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .limits import MOST_PAGES, UnusableDocument

if TYPE_CHECKING:
    import PIL.Image

# Stored runs name a page by its number alone, so a change to either of these changes what they refer to.
DOTS_PER_INCH = 150
# Scanners often make a page as many points wide as the scan has pixels. A larger page is drawn at this size.
MOST_PAGE_PIXELS = 12_000_000

_POINTS_PER_INCH = 72
_OBJECT = re.compile(rb"\d\s+obj\b")
_DEFLATED = re.compile(rb"/Filter\s{0,9}(?:\[\s{0,9})?/FlateDecode(?:(?!endobj|stream).){0,1000}+stream\r?\n", re.S)
_INFLATED_AT_ONCE, _MOST_INFLATED = 1 << 14, 1 << 30

# PDFium may be used by one thread at a time, even for different documents.
_PDFIUM = threading.Lock()


def count_pages(content: bytes) -> int:
    """PDFium draws what it can of a damaged file and leaves the rest blank, so damage is looked for here."""
    end = content.rfind(b"%%EOF")
    if end < 0 or _OBJECT.search(content, end):
        raise UnusableDocument("the PDF is damaged: its end is missing")
    with _opened(content) as document:
        import pypdfium2.raw

        pages = len(document)
        if pages > MOST_PAGES:
            raise UnusableDocument(f"the PDF has {pages:,} pages, over the limit of {MOST_PAGES}. Split it.")
        if not pages:
            raise UnusableDocument("the PDF has no pages")
        if document.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
            raise UnusableDocument("the PDF is an XFA form, whose pages cannot be drawn. Print it to a plain PDF.")
        for index in range(pages):
            document.get_page_size(index)
        is_scrambled = pypdfium2.raw.FPDF_GetSecurityHandlerRevision(document) >= 0
    if not is_scrambled:
        _check_streams(content)
    return pages


def draw_page(content: bytes, index: int) -> PIL.Image.Image:
    """As a viewer shows it: turned as the page says, and with its form fields and annotations."""
    with _opened(content) as document:
        import pypdfium2.raw

        document.init_forms()
        if document.formenv:
            pypdfium2.raw.FPDF_SetFormFieldHighlightAlpha(document.formenv, 0)
        page = document[index]
        width, height = page.get_size()
        scale = min(DOTS_PER_INCH / _POINTS_PER_INCH, math.sqrt(MOST_PAGE_PIXELS / (width * height)))
        # The size is rounded up, and a floating-point error must not add a pixel to it.
        with contextlib.closing(page.render(scale=scale * (1 - 1e-9))) as bitmap:
            picture: PIL.Image.Image = bitmap.to_pil().copy()
    return picture


@contextlib.contextmanager
def _opened(content: bytes) -> Iterator[Any]:
    """It is closed under the lock, as the garbage collector would close it in any thread."""
    with _PDFIUM:
        import pypdfium2
        import pypdfium2.raw

        try:
            with contextlib.closing(pypdfium2.PdfDocument(content)) as document:
                yield document
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
                raise UnusableDocument("the PDF is encrypted. Save a copy without its password.") from None
            raise UnusableDocument(f"the PDF is damaged: {error}") from None


def _check_streams(content: bytes) -> None:
    """A page's text and fonts are nearly always compressed, and so have a checksum."""
    inflated = place = 0
    while stream := _DEFLATED.search(content, place):
        place = content.find(b"endstream", stream.end())
        if place < 0:
            raise UnusableDocument("the PDF is damaged: a part of it has no end")
        inflater, deflated = zlib.decompressobj(), content[stream.end() : place].rstrip(b"\r\n")
        for start in range(0, len(deflated), _INFLATED_AT_ONCE):
            try:
                inflated += len(inflater.decompress(deflated[start : start + _INFLATED_AT_ONCE]))
            except zlib.error:
                raise UnusableDocument(f"the PDF is damaged: the part at byte {stream.end():,} is corrupt") from None
            if inflated > _MOST_INFLATED:
                return
