"""A file of pages that stands in for the web."""

import functools
import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_mmeval import SetupError, read_rows

from .release import Release
from .spelling import words

Page = dict[str, str]

# Chinese and Japanese have no spaces, so each of their characters is a term.
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff])")


class Catalogue:
    """Rows with a `title`, `url` and `text`, or releases with an `artist` and an `album`."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise SetupError(f"--set search={path}: expected a JSON, JSON Lines, CSV or Parquet file")
        self.digest = hashlib.sha256(path.read_bytes()).hexdigest()
        self._pages = [_page(row) for row in read_rows(path, ["title", "url", "text", "artist", "album"])]
        if not self._pages:
            raise SetupError(f"--set search={path}: the catalogue is empty")
        self._index: dict[str, list[int]] = defaultdict(list)
        for number, page in enumerate(self._pages):
            if not page["title"] and not page["text"]:
                raise SetupError(f"{path}, row {number + 1}: expected a title or a text, or an artist and an album")
            for term in _terms(f"{page['title']} {page['text']}"):
                self._index[term].append(number)

    def search(self, query: str, most: int) -> list[Page]:
        """The pages that share the most with the query, a rare word counting for more."""
        scores: dict[int, float] = defaultdict(float)
        for term in sorted(_terms(query) & self._index.keys()):
            for number in self._index[term]:
                scores[number] += math.log(1 + len(self._pages) / len(self._index[term]))
        return [self._pages[number] for number in sorted(scores, key=lambda number: (-scores[number], number))[:most]]


open_catalogue = functools.cache(Catalogue)


def _terms(text: str) -> set[str]:
    pieces = _UNSPACED.sub(r" \1 ", text).split()
    return {word.text for piece in pieces for word in words(piece)}


def _page(row: Mapping[str, Any]) -> Page:
    page = {name: str(row.get(name) or "").strip() for name in ("title", "url", "text")}
    names = {"artist": row.get("artist") or row.get("artists"), "album": row.get("album") or page["title"]}
    try:
        page["title"] = str(Release.of(names))
    except ValueError:
        return page
    facts = (f"{name}: {cell}" for name, cell in row.items() if cell and name not in (*names, *page, "artists"))
    return {**page, "text": page["text"] or "; ".join(facts)}
