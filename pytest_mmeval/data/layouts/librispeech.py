"""LibriSpeech: SPEAKER/CHAPTER/ holds the clips, and their words in a `.trans.txt`."""

from collections.abc import Sequence
from pathlib import Path

from pytest_mmeval.data.rows import Row, make_row
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.kinds import suffixes_by_kind
from pytest_mmeval.text import listing

from .keyed_lines import read_lines
from .layout import Layout

LAYOUT = Layout("LibriSpeech", {"id": "id", "audio": "audio"})
SUFFIX = ".trans.txt"


def read(folder: Path, files: Sequence[Path]) -> list[Row]:
    """`files` are all that is in the folder."""
    suffixes = suffixes_by_kind()["audio"]
    clips = {path.with_suffix(""): path for path in reversed(files) if path.suffix.lower() in suffixes}
    rows, transcribed = [], set()
    for transcripts in (path for path in files if path.name.endswith(SUFFIX)):
        for id, text, place in read_lines(transcripts):
            transcribed.add(stem := transcripts.parent / id.replace("/", "_"))
            clip = clips.get(stem, Path(f"{stem}.flac")).relative_to(folder).as_posix()
            speaker, _, rest = id.partition("-")
            cells = {"id": id, "audio": clip, "text": text, "speaker": speaker, "chapter": rest.partition("-")[0]}
            rows.append(make_row(cells, place))
    if bare := sorted(path.relative_to(folder) for stem, path in clips.items() if stem not in transcribed):
        raise SetupError(f"{folder}: no line of a {SUFFIX} file transcribes {listing(bare)}")
    return rows
