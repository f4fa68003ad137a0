"""NIST's RTTM, among radio's other formats. The speaker is the label."""

import contextlib
import re
from collections.abc import Sequence

from pytest_mmeval import SampleError, read_recordings

from .reading import Reading
from .typed import Line

_TURN = re.compile(r"\s*SPEAKER\s+\S+\s+\w+\s+[-+]?[\d.,]+\s+[-+]?[\d.,]+\s+\S+\s+\S+\s+\S", re.I)


def is_rttm(lines: Sequence[Line]) -> bool:
    return any(_TURN.match(text) and ("<NA>" in text.upper() or text.split()[0].isupper()) for _, text in lines)


def read_rttm(lines: Sequence[Line], reading: Reading) -> None:
    """A line that is no turn is accounted for as in the other formats. It is blanked, so the rest keep their place."""
    turns = [""] * (lines[-1][0] + 1)
    for number, text in lines:
        kind = text.split()[0].upper()
        if kind == "SPEAKER":
            turns[number - 1] = text
        elif kind != "SPKR-INFO":
            reading.leave_out(number, text, may_be_row=False if _is_other_type(text) else None)
    for recording, segments in read_recordings("\n".join(turns), format="rttm", name=reading.name).items():
        reading.add_turns(recording, segments)


def _is_other_type(text: str) -> bool:
    """Whether it is a line of RTTM that marks a word, a noise or the like."""
    with contextlib.suppress(SampleError):
        return bool(read_recordings(text + "\n", format="rttm"))
    return False
