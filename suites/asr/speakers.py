"""The leaderboard's sets have no column for the speaker, but their ids tell which clips belong together."""

import re
from typing import Any

# The group is the speaker or, where the id does not name one, the recording.
_IDS = {
    "librispeech": r"(\d+)-\d+-\d+",
    "ami": r"AMI_[^_]+_[^_]+_([^_]+)_\d+_\d+",
    # One speech in the European Parliament, by its sitting and its time.
    "voxpopuli": r"(\d{8}-.+_\d{8}-[\d:]+)_\d+",
    "earnings22 and spgispeech": r"([0-9a-f]+)/\d+\.wav",
    "gigaspeech": r"([A-Z]{3}\d+)_S\d+",
}
_ID = re.compile("|".join(_IDS.values()))
# Other people's ids may have the same shapes, and mean something else.
_BOARDS_COLUMNS = ("dataset", "audio_length_s")


def with_speaker(row: dict[str, Any]) -> dict[str, Any]:
    speaker = ""
    if any(column in row for column in _BOARDS_COLUMNS) and (found := _ID.fullmatch(str(row.get("id")))):
        speaker = "".join(found.groups(default=""))
    return {"speaker": speaker, **row}
