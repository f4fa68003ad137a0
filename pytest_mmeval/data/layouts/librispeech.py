"""LibriSpeech: SPEAKER/CHAPTER/ holds the clips, and their words in a `.trans.txt`."""

import glob
from collections.abc import Sequence
from pathlib import Path

from pytest_mmeval.data.rows import Row, make_row
from pytest_mmeval.data.source import Layout, Source
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.kinds import suffixes_by_kind
from pytest_mmeval.text import listing

from .keyed_lines import read_lines
from .reader import LayoutReader

_LAYOUT = Layout("LibriSpeech", {"id": "id", "audio": "audio"})
_SUFFIX = ".trans.txt"


class LibriSpeech(LayoutReader):
    def from_file(self, path: Path) -> Source | None:
        if not path.name.endswith(_SUFFIX):
            return None
        chapter = path.name.partition(".")[0]
        clips = sorted(path.parent.rglob(f"{glob.escape(chapter)}-*"))
        return self.from_files(path.parent, [path, *clips])

    def from_files(self, folder: Path, files: Sequence[Path]) -> Source | None:
        if not any(path.name.endswith(_SUFFIX) for path in files):
            return None
        return Source(str(folder), _rows(folder, files), folder, _LAYOUT)


def _rows(folder: Path, files: Sequence[Path]) -> list[Row]:
    suffixes = suffixes_by_kind()["audio"]
    # Reversed, so that of one clip in two formats the first by name is kept.
    clips = {path.with_suffix(""): path for path in reversed(files) if path.suffix.lower() in suffixes}
    rows, transcribed = [], set()
    for transcripts in (path for path in files if path.name.endswith(_SUFFIX)):
        for id, text, place in read_lines(transcripts):
            stem = transcripts.parent / id.replace("/", "_")
            transcribed.add(stem)
            clip = clips.get(stem, Path(f"{stem}.flac")).relative_to(folder).as_posix()
            speaker, _, rest = id.partition("-")
            cells = {"id": id, "audio": clip, "text": text, "speaker": speaker, "chapter": rest.partition("-")[0]}
            rows.append(make_row(cells, place))
    if bare := sorted(path.relative_to(folder) for stem, path in clips.items() if stem not in transcribed):
        raise SetupError(f"{folder}: no line of a {_SUFFIX} file transcribes {listing(bare)}")
    return rows
