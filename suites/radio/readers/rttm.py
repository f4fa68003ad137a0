"""NIST's RTTM: type, recording, channel, start, duration, two more fields, speaker and confidence."""

import re
from collections.abc import Sequence

from .reading import Reading
from .typed import Line

_TURN = re.compile(r"\s*SPEAKER\s+\S+\s+\w+\s+[-+]?[\d.,]+\s+[-+]?[\d.,]+\s+\S+\s+\S+\s+\S", re.I)
# The types that mark words, noises and sentences. They have times, but say nothing of who speaks when.
_NO_TURNS = {"LEXEME", "NON-LEX", "NON-SPEECH", "FILLER", "EDIT", "IP", "SU", "CB", "A/P", "SEGMENT"}


def is_rttm(lines: Sequence[Line]) -> bool:
    return any(_TURN.match(text) and ("<NA>" in text.upper() or text.split()[0].isupper()) for _, text in lines)


def read_rttm(lines: Sequence[Line], reading: Reading) -> None:
    for number, text in lines:
        fields = text.split()
        if fields[0].upper() != "SPEAKER":
            # SPKR-INFO describes a speaker, and has no time.
            if fields[0].upper() in _NO_TURNS:
                reading.leave_out(number, text, may_be_row=False)
            elif fields[0].upper() != "SPKR-INFO":
                reading.leave_out(number, text)
        elif len(fields) < 8:
            reading.fail(number, f"an RTTM row has at least 8 fields, and this has {len(fields)}")
        else:
            # Some tools write a speaker's name with its spaces.
            last = max(8, len(fields) - 2)
            label = " ".join(field for field in fields[7:last] if field != "<NA>")
            row = {"recording": fields[1], "start": fields[3], "duration": fields[4], "label": label}
            reading.add(number, {**row, "confidence": "".join(fields[last : last + 1])})
