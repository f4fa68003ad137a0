"""What the names of columns and JSON keys mean."""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..labels import unaccented

# Within a role, the earlier name wins.
_NAMES = {
    "start": "start begin onset debut beginning starts started from in tmin tbeg tstart t0 anfang beginn inicio",
    "end": "end stop offset fin finish ends ended to out until tmax tend ende",
    "duration": "duration dur duree length len tdur dauer",
    "detected_at": "detectedat detected detect detection detectedtime detecte detectea emittedat",
    "confidence": "confidence conf confiance probability prob proba confidencescore score",
    "label": "label labels eventlabel nom name title titre chronique segmentname segmentlabel markername class "
    "classname event speaker speakerid classid category type annotation tag programme program segment topic "
    "text description",
    "recording": "filename file audiofile audiofilename recording recordingid broadcast uri fileid fichier audio",
}
_ROLES = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_TIME_WORDS = {"time", "timecode", "timestamp", "tc", "temps", "heure"}
_FILLER = _TIME_WORDS | {"s", "sec", "secs", "second", "seconds", "secondes", "hh", "h", "mm", "ss", "mmm", "de", "en"}
_UNITS = dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001) | dict.fromkeys(("min", "minutes"), 60.0)
_UNCONVERTIBLE = {"sample", "samples", "frame", "frames"}
# A column named only `time` is the start if no other is. One that counts samples or frames comes after even that.
_RANK_OF_BARE_TIME, _RANK_OF_UNCONVERTIBLE = 99, 100


class Column(NamedTuple):
    position: int
    # What a bare number counts, in seconds. None for samples and frames.
    unit: float | None = 1
    is_speaker: bool = False


class _Meaning(NamedTuple):
    role: str
    # Of several columns with one role, the one with the lowest rank is read.
    rank: int
    unit: float | None


@functools.lru_cache(maxsize=1024)
def _meaning(name: str) -> _Meaning | None:
    words = re.findall(r"[a-z0-9]+", unaccented(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    unit: float | None = next((_UNITS[word] for word in words if word in _UNITS), 1)
    if _UNCONVERTIBLE.intersection(words):
        unit = None
    kept = [word for word in words if word not in _FILLER and word not in _UNITS and word not in _UNCONVERTIBLE]
    if not kept and _TIME_WORDS.intersection(words):
        return _Meaning("start", _RANK_OF_BARE_TIME, unit)
    if len(kept) > 1 and kept[0] in ("segment", "event", "in", "t") and "".join(kept) not in _ROLES:
        kept = kept[1:]
    if len(kept) > 1 and kept[-1] in ("in", "offset"):
        kept = kept[:-1]
    joined = "".join(kept)
    found = _ROLES.get(joined) or _ROLES.get(re.sub(r"time(code)?$|secs?$", "", joined))
    if found is None:
        return None
    role, rank = found
    if unit is None:
        rank += _RANK_OF_UNCONVERTIBLE
    return _Meaning(role, rank, unit)


@functools.lru_cache(maxsize=64)
def _find(names: tuple[str, ...]) -> dict[str, Column]:
    meanings = {position: meaning for position, meaning in enumerate(map(_meaning, names)) if meaning}
    found: dict[str, Column] = {}
    for position in sorted(meanings, key=lambda position: meanings[position].rank):
        column = Column(position, meanings[position].unit, "speaker" in names[position].lower())
        found.setdefault(meanings[position].role, column)
    # Beside a duration, an offset is where a segment starts.
    lacks_only_start = "start" not in found and "end" in found and "duration" in found
    if lacks_only_start and "offset" in names[found["end"].position].lower():
        found["start"] = found.pop("end")
    return found


def find_columns(names: Iterable[str]) -> dict[str, Column]:
    """Where each role stands among these names."""
    return _find(tuple(names))
