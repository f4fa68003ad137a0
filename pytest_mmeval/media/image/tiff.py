"""Finds the pages of a TIFF."""

import io
import struct

from .limits import MOST_PAGES, UnusableDocument

# A tag, and its bits that mark a frame as a smaller copy of another or as a mask.
_SUBFILE_TYPE, _NO_PAGE = 254, 0b101
_BIG_TIFF = (b"II+\x00", b"MM\x00+")


def page_frames(content: bytes) -> list[int]:
    """The index of each frame that is a page. Raises UnusableDocument."""
    frames = _count_frames(content)
    if frames == 1:
        return [0]
    import PIL.Image

    pages = []
    try:
        picture = PIL.Image.open(io.BytesIO(content), formats=["TIFF"])
        for frame in range(frames):
            picture.seek(frame)
            if not picture.getexif().get(_SUBFILE_TYPE, 0) & _NO_PAGE:
                pages.append(frame)
    except Exception as error:  # Pillow raises many kinds for a frame with odd tags.
        raise UnusableDocument(f"the TIFF is damaged: page {len(pages) + 1} cannot be read: {error}") from None
    if len(pages) > MOST_PAGES:
        raise UnusableDocument(f"the TIFF has {len(pages):,} pages, over the limit of {MOST_PAGES}. Split it.")
    return pages or [0]


def _count_frames(content: bytes) -> int:
    """Each frame's tags end with the place of the next frame's. Pillow takes a break in that chain for its end."""
    order = "<" if content.startswith(b"II") else ">"
    place_form, count_form, tag_bytes, link = ("Q", "Q", 20, 8) if content.startswith(_BIG_TIFF) else ("I", "H", 12, 4)
    seen: set[int] = set()
    try:
        while (place := struct.unpack_from(order + place_form, content, link)[0]) and place not in seen:
            seen.add(place)
            if len(seen) > 10 * MOST_PAGES:
                raise UnusableDocument(f"the TIFF is over the limit of {MOST_PAGES} pages. Split it.")
            (tags,) = struct.unpack_from(order + count_form, content, place)
            link = place + struct.calcsize(count_form) + tags * tag_bytes
    except (struct.error, OverflowError):
        # Damage to the first frame is found when it is decoded, as for any picture.
        if len(seen) > 1:
            raise UnusableDocument(f"the TIFF is damaged: it breaks off at page {len(seen)}") from None
    return max(1, len(seen))
