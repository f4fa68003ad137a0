"""The right answer, read from a row in any of the shapes that Discogs data comes in."""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from .names import uninverted, without_suffixes

# Each artist of a release may go by either of two names. Beyond this many mixtures, the judge decides.
_MOST_MIXTURES = 16


class Credit(NamedTuple):
    """One artist of a release: the name in Discogs, the name on this cover, and what joins it to the next."""

    name: str
    printed: str
    join: str

    @property
    def spellings(self) -> list[str]:
        """The name in Discogs and, if it differs, the one on the cover."""
        return list(dict.fromkeys(uninverted(without_suffixes(name)) for name in (self.name, self.printed)))


@dataclass(frozen=True)
class Release:
    credits: tuple[Credit, ...]
    album: str
    other_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Release":
        """Raises ValueError if the row lacks its artist or album."""
        credits, album = _credits(row.get("artist")), _text(row.get("album"))
        if not credits or not album:
            raise ValueError(f"the {'album' if credits else 'artist'} is empty")
        other_names = filter(None, map(_text, _listed(row.get("artist_variations"))))
        return cls(credits, album, tuple(other_names))

    def __str__(self) -> str:
        return f"{self.artist} - {self.album}"

    @property
    def artist(self) -> str:
        """As Discogs lists it."""
        return self._joined([credit.name for credit in self.credits])

    @property
    def printed_artist(self) -> str:
        """As the cover has it."""
        return self._joined([uninverted(without_suffixes(credit.printed)) for credit in self.credits])

    def artist_spellings(self) -> list[str]:
        """Every way to name the artists that the row vouches for."""
        choices = [credit.spellings for credit in self.credits]
        mixtures = list(itertools.islice(itertools.product(*choices), _MOST_MIXTURES))
        # The cover's own spelling is tried even if the limit has cut it off.
        mixtures.append(tuple(spellings[-1] for spellings in choices))
        joined = (spelling for names in mixtures for spelling in (self._joined([*names]), " & ".join(names)))
        return list(dict.fromkeys([self.artist, *joined, *self.other_names]))

    def for_judge(self) -> dict[str, Any]:
        others = [name for name in dict.fromkeys([self.printed_artist, *self.other_names]) if name != self.artist]
        if others:
            return {"artist": self.artist, "artist_also_written": others, "album": self.album}
        return {"artist": self.artist, "album": self.album}

    def _joined(self, names: list[str]) -> str:
        joints = [", " if credit.join in ("", ",") else f" {credit.join} " for credit in self.credits[:-1]]
        return "".join(name + joint for name, joint in zip(names, [*joints, ""], strict=True))


def with_tags(row: dict[str, Any]) -> dict[str, Any]:
    """The row with its genres as a list, and with a decade if it only has a year."""
    year = re.match(r"[12]\d\d(?=\d)", _text(row.get("year") or row.get("released")))
    return {**row, "decade": row.get("decade") or (year and f"{year[0]}0s"), "genre": _listed(row.get("genre"))}


def _credits(cell: Any) -> tuple[Credit, ...]:
    credits = []
    for artist in _listed(cell):
        fields = artist if isinstance(artist, Mapping) else {"name": artist}
        if name := _text(fields.get("name")):
            credits.append(Credit(name, _text(fields.get("anv")) or name, _text(fields.get("join"))))
    return tuple(credits)


def _listed(cell: Any) -> list[Any]:
    """A list, also from its JSON in a CSV cell, or from the object of lists that `datasets` makes of it."""
    if isinstance(cell, str) and re.match(r'\[\s*[{"]|\[\]$', cell):
        with contextlib.suppress(ValueError):
            cell = json.loads(cell)
    if isinstance(cell, Mapping) and cell and all(isinstance(column, list) for column in cell.values()):
        return [dict(zip(cell, values, strict=True)) for values in itertools.zip_longest(*cell.values())]
    if isinstance(cell, list | tuple):
        return list(cell)
    return [] if cell is None else [cell]


def _text(cell: Any) -> str:
    """A spreadsheet turns the title 1989 into a number."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(str(cell).split())
