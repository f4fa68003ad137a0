"""Reads truth and results alike, telling the format by the content."""

from pathlib import Path

from pytest_mmeval import SampleError, SetupError, read_text

from .cues import has_cues, read_cues
from .json_rows import is_json, read_json
from .reading import Reading as Reading
from .rttm import is_rttm, read_rttm
from .tables import read_table
from .typed import is_blank, read_typed


def shown(path: Path) -> str:
    """A path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def text_of(path: Path) -> str:
    """One broadcast's bad file is no reason to stop the run."""
    try:
        return read_text(shown(path))
    except SetupError as error:
        raise SampleError(str(error)) from None


def read_segments(text: str, name: str) -> Reading:
    """Raises SampleError, which names the file by `name` and gives the line."""
    reading = Reading(name)
    text = text.replace("\ufeff", "")
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if not is_blank(line)]
    if not lines:
        # A detector that crashed leaves the same file as one that found nothing.
        raise SampleError(f"{name}: the file is empty. If there are no segments, write [] in it.")
    if is_json(text):
        read_json(text, reading)
    elif has_cues(text):
        read_cues(text, reading)
    elif is_rttm(lines):
        read_rttm(lines, reading)
    elif not read_table(lines, reading):
        read_typed(lines, reading)
    reading.check_decimal_marks()
    if not reading.segments and (left_out := reading.doubts or reading.notes):
        raise SampleError(
            f"{left_out[0].removesuffix('.')}. No row of the file has a start and an end that can be read."
        )
    return reading
