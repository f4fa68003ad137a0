"""A row's documents, as the pages that its body gets."""

from collections.abc import Sequence

from pytest_mmeval.media.base import Media
from pytest_mmeval.media.image import Image


def with_pages(named: Sequence[Media]) -> list[Media]:
    """Each page takes a `number`, as an item of a list does, so later pieces move up. Raises SampleError."""
    # No number changes until every document is known to open.
    pages_of_each = [each.pages if isinstance(each, Image) else [each] for each in named]
    found: list[Media] = []
    added = 0
    for pages in pages_of_each:
        for place, page in enumerate(pages):
            if page.number:
                page.number += added + place
            found.append(page)
        added += len(pages) - 1
    return found
