"""The segments of each recording in a file or a folder, in whichever format. Each function raises SetupError."""

import functools
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from pytest_mmeval.data import packed
from pytest_mmeval.data.file_names import composed
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.kinds import suffixes_by_kind
from pytest_mmeval.segment import Segment
from pytest_mmeval.text import listing, short_path

from .lines import RTTM_TURN, check_has_no_choice, filled_lines, rttm_lines, stm_lines, uem_lines
from .seglst import read_seglst

Format = Literal["rttm", "stm", "seglst", "uem"]
Recordings = Mapping[str, Sequence[Segment]]

_FORMATS: dict[str, Format] = {".rttm": "rttm", ".stm": "stm", ".seglst": "seglst", ".json": "seglst", ".uem": "uem"}
_LINES = {"rttm": rttm_lines, "stm": stm_lines, "uem": uem_lines}
# In STM, the speaker of the silences between segments.
_NO_SPEAKER = "inter_segment_gap"


class EmptyFile(SetupError):
    pass


def format_by_name(path: Path) -> Format | None:
    return _FORMATS.get(_unpacked_name(path).suffix.lower())


def recordings_at(path: Path, format: Format | None = None) -> Recordings:
    """In a folder, an empty file is a recording in which nothing was found."""
    if not path.is_dir():
        return recordings_in_file(path, format)
    wanted = [format] if format else ["rttm", "stm", "seglst"]
    files = [file for file in sorted(path.rglob("*")) if format_by_name(file) in wanted and _is_plain(file, path)]
    if not files:
        raise SetupError(f"{short_path(path)} has no file of {' or '.join(wanted).upper()}")
    by_file: dict[Path, Recordings] = {}
    for file in files:
        try:
            by_file[file] = recordings_in_file(file, format)
        except EmptyFile:
            by_file[file] = {_stem(file): ()}
    return {recording: by_file[file][recording] for recording, file in file_of_each(by_file).items()}


def file_of_each(by_file: Mapping[Path, Recordings]) -> dict[str, Path]:
    """Two files of one recording may be a reference and an output, which must not be mixed."""
    files: dict[str, Path] = {}
    for file, recordings in by_file.items():
        for recording in recordings:
            if files.setdefault(recording, file) != file:
                both = f"{short_path(files[recording])} and {short_path(file)}"
                raise SetupError(f"{both} both have the recording {recording!r}. Name one file, or keep one there.")
    return files


def recordings_in_file(path: Path, format: Format | None = None) -> Recordings:
    try:
        status = path.stat()
    except (OSError, ValueError):
        raise SetupError(f"there is no file {short_path(path)}") from None
    return _read_file(path.absolute(), format, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=8)
def _read_file(path: Path, format: Format | None, _modified: int, _size: int) -> Recordings:
    """Cached, as one file may serve a thousand samples."""
    return recordings_in_text(read_text(path), short_path(path), format)


def recordings_in_text(text: str, name: str, format: Format | None = None) -> Recordings:
    text = text.replace("\ufeff", "")
    format = format or _format_of(text, Path(name))
    if next(filled_lines(text), None) is None:
        raise EmptyFile(f"{name}: the file is empty. For a recording without speech, write a line with no length.")
    found: dict[str, list[Segment]] = {}
    if format == "seglst":
        found = read_seglst(text, name, _stem(Path(name)))
    else:
        for line in _LINES[format](text, name):
            segments = found.setdefault(line.recording, [])
            if line.segment and (line.segment.text or line.segment.label != _NO_SPEAKER):
                check_has_no_choice(line.segment.text, f"{name}, line {line.number}")
                segments.append(line.segment)
    return found


def recording_named(name: str, recordings: Recordings, where: str) -> str:
    """The key of that recording. Failing its very name, `clips/monday.wav` is `monday`, if nothing else could be."""
    if name in recordings:
        return name
    for form in (composed, _without_suffix, bare_name):
        found = [each for each in recordings if form(each) == form(name) and _is_within(each, name)]
        if len(found) == 1:
            return found[0]
    raise SetupError(f"{where} has no recording {name!r}, only {listing(recordings, 5)}")


def _is_within(*names: str) -> bool:
    """`a/1.wav` is not `b/1.wav`."""
    folders = {posixpath.dirname(name.replace("\\", "/")) for name in names}
    return len(folders - {""}) < 2


def _without_suffix(name: str) -> str:
    stem, suffix = posixpath.splitext(composed(name))
    return stem if suffix.lower() in suffixes_by_kind()["audio"] else stem + suffix


def bare_name(name: str) -> str:
    """Without its folder, and without the suffix of a sound file."""
    return posixpath.basename(_without_suffix(name).replace("\\", "/"))


def _format_of(text: str, path: Path) -> Format:
    """The content comes first, since a line of RTTM could pass for one of STM."""
    if text.lstrip().startswith(("[", "{")):
        return "seglst"
    if RTTM_TURN.search(text):
        return "rttm"
    _, fields = next(filled_lines(text), (0, []))
    return format_by_name(path) or ("uem" if len(fields) == 4 else "stm")


def _unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in packed.SUFFIXES else path


def _stem(path: Path) -> str:
    return _unpacked_name(path).stem.removesuffix(".seglst")


def _is_plain(file: Path, folder: Path) -> bool:
    parts: Iterable[str] = file.relative_to(folder).parts
    return file.is_file() and not any(part.startswith((".", "__MACOSX")) for part in parts)
