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


class Column(NamedTuple):
    position: int
    # What a bare number counts, in seconds. None for samples and frames.
    unit: float | None = 1


@functools.lru_cache(maxsize=1024)
def _meaning(name: str) -> tuple[str, int, float | None] | None:
    words = re.findall(r"[a-z0-9]+", unaccented(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    unit: float | None = next((_UNITS[word] for word in words if word in _UNITS), 1)
    if _UNCONVERTIBLE.intersection(words):
        unit = None
    kept = [word for word in words if word not in _FILLER and word not in _UNITS and word not in _UNCONVERTIBLE]
    if not kept and _TIME_WORDS.intersection(words):
        return "start", 99, unit
    if len(kept) > 1 and kept[0] in ("segment", "event", "in", "t") and "".join(kept) not in _ROLES:
        kept = kept[1:]
    if len(kept) > 1 and kept[-1] in ("in", "offset"):
        kept = kept[:-1]
    joined = "".join(kept)
    found = _ROLES.get(joined) or _ROLES.get(re.sub(r"time(code)?$|secs?$", "", joined))
    return found and (found[0], found[1] + 100 * (unit is None), unit)


@functools.lru_cache(maxsize=64)
def _find(names: tuple[str, ...]) -> dict[str, Column]:
    meanings = [(meaning, position) for position, name in enumerate(names) if (meaning := _meaning(name))]
    found: dict[str, Column] = {}
    for (role, _, unit), position in sorted(meanings, key=lambda each: each[0][1]):
        found.setdefault(role, Column(position, unit))
    # Beside a duration, an offset is where a segment starts.
    if found.keys() & {"start", "end", "duration"} == {"end", "duration"} and (
        "offset" in names[found["end"].position].lower()
    ):
        found["start"] = found.pop("end")
    return found


def find_columns(names: Iterable[str]) -> dict[str, Column]:
    """Where each role stands among these names."""
    return _find(tuple(names))
