"""Lists a folder's files, and finds those that are named after a broadcast."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from .labels import AUDIO_NAME, unaccented

_NOT_SEGMENTS = re.compile(
    r"\.(py|pyc|sh|md|html|pdf|png|jpe?g|svg|log|toml|ini|bak|aup3?)$|^(readme|licen[cs]e)\b|~$|^thumbs\.db$", re.I
)
# Words that say what a file is, and not which broadcast it is of.
_ROLE = re.compile(
    r"ground|truths?|groundtruth|gt|refs?|references?|labels?|annotations?|timecodes?|timestamps?|segments?"
    r"|results?|detections?|preds?|predictions?|hyps?|outputs?|audio"
)


@functools.cache
def words_of(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", unaccented(name)))


def core_of(name: str) -> tuple[str, ...]:
    """What `monday_truth`, `results/Monday` and `monday/audio` have in common."""
    return tuple(word for word in words_of(name) if not _ROLE.fullmatch(word))


class Files:
    """Files, by their paths within a folder without the extension."""

    def __init__(self, folder: Path, paths: Sequence[Path]) -> None:
        self.names = {path: path.relative_to(folder).with_suffix("").as_posix() for path in paths}
        self._by_words, self._by_core = defaultdict(list), defaultdict(list)
        for path, name in self.names.items():
            self._by_words[words_of(name)].append(path)
            self._by_core[core_of(name)].append(path)

    def alike(self, name: str) -> list[Path]:
        """The files whose names differ from this one only in saying what kind of file they are."""
        return self._by_core.get(core_of(name), [])

    def named(self, name: str) -> list[Path]:
        close = self._by_words.get(words_of(name)) or self.alike(name)
        return [path for path in close if self.names[path] == name] or close


def list_files(folder: Path, pattern: str) -> tuple[Files, Files]:
    """The files of segments, and the audio."""
    paths = [
        path
        for path in sorted(folder.glob(pattern))
        if not path.is_dir()
        and not any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
        and not _NOT_SEGMENTS.search(path.name)
    ]
    audio = {path: None for path in paths if AUDIO_NAME.search(path.name)}
    return Files(folder, [path for path in paths if path not in audio]), Files(folder, list(audio))


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
