"""The cues of an SRT or WebVTT file. `webvtt` passes over what it cannot read, so it is given one cue at a time."""

import html
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_mmeval.data.excerpt import seconds_in
from pytest_mmeval.data.text_files import read_text
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import one_line

from .timed_text import TimedText

# A line of times that is mistyped must not pass for words, so this takes much more than `webvtt` does.
_TIMES = re.compile(
    r"""
    .*-->\s*-?\d+[:.,]\d                                 # anything before an arrow and a time
    | -?\d+[:.,]\d.*-->                                  # a time and an arrow before anything
    | \d+:\d+(:\d+)?[.,]\d+\s*([-–—=>→]|\d+:\d|$)        # a time with a broken arrow, or none
    """,
    re.VERBOSE,
)
_NO_CUE = re.compile(r"WEBVTT\b|NOTE(\s|$)|(STYLE|REGION)$")
# SubStation's styles, as in {\an8}, and the reading aids above Japanese words.
_UNSPOKEN = re.compile(r"\{\\[^{}]*\}|\{/?[biu]\}|<rt>[^<]*")
_BREAK = re.compile(r"<br\s*/?>|\\[Nh]|(?<=\S)(?=<v[ .])", re.I)
_NO_TAG = re.compile(r"<(?![A-Za-z/]|\d+:\d)")


class _Line(NamedTuple):
    number: int
    text: str


def read_cues(path: Path) -> list[TimedText]:
    """Every cue, with its words alone. Raises SetupError."""
    return [_cue(path, times, words) for times, *words in _lines_by_cue(path)]


def _blocks(text: str) -> Iterator[list[_Line]]:
    lines = (_Line(number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
    for has_text, block in itertools.groupby(lines, key=lambda line: bool(line.text)):
        if has_text:
            yield list(block)


def _lines_by_cue(path: Path) -> list[list[_Line]]:
    """Each cue's line of times, then its words. People forget the blank line between cues, and put one within."""
    text = read_text(path).replace("\ufeff", "")
    is_webvtt = text.lstrip().startswith("WEBVTT")
    cues: list[list[_Line]] = []
    for block in _blocks(text):
        starts = [at for at, line in enumerate(block) if _TIMES.match(line.text)]
        if is_webvtt and _NO_CUE.match(block[0].text):
            # A header may run straight into the first cue, but a comment may quote one.
            has_cue = starts and (starts[0] == 1 or block[0].text.startswith("WEBVTT"))
            block = block[starts[0] :] if has_cue else []
        elif starts[:1] == [1] and (is_webvtt or block[0].text.isdecimal()):
            block = block[1:]
        elif starts[:1] == [0] and cues and _ends_in_next_number(cues):
            cues[-1].pop()
        for at, line in enumerate(block):
            is_number = line.text.isdecimal() and at + 1 < len(block) and _TIMES.match(block[at + 1].text)
            if _TIMES.match(line.text):
                cues.append([line])
            elif not is_number:
                _add_words(path, cues, line)
    for cue in cues:
        _check_no_cue_is_lost(path, cue)
    return cues


def _add_words(path: Path, cues: list[list[_Line]], line: _Line) -> None:
    if cues:
        cues[-1].append(line)
    elif not line.text.isdecimal():
        raise SetupError(f"{path}, line {line.number}: expected a cue's times, and found {one_line(line.text, 60)!r}")


def _ends_in_next_number(cues: list[list[_Line]]) -> bool:
    """As in a file with a blank line after every line."""
    return cues[-1][-1].text == str(len(cues) + 1) and len(cues[-1]) > 2


def _check_no_cue_is_lost(path: Path, cue: list[_Line]) -> None:
    """A number after a blank line starts a cue. Without its times, its words would pass for those of the one before."""
    for before, line in itertools.pairwise(cue[1:]):
        if line.text.isdecimal() and line.number > before.number + 1:
            raise SetupError(f"{path}, line {line.number}: cue {line.text[:20]} has no times")


def _cue(path: Path, times: _Line, lines: list[_Line]) -> TimedText:
    import webvtt

    marked = _BREAK.sub(" ", _UNSPOKEN.sub("", " ".join(line.text for line in lines)))
    marked = _NO_TAG.sub("&lt;", marked).replace("-->", "--&gt;").strip()
    # An SRT cue is one of WebVTT but for its decimal commas. The empty tag keeps a cue that has no words.
    captions = webvtt.from_string(f"WEBVTT\n\n{times.text.replace(',', '.')}\n{marked}<c></c>").captions
    if not captions:
        raise SetupError(
            f"{path}, line {times.number}: expected times such as 00:01:02,500 --> 00:01:04,000, "
            f"and found {one_line(times.text, 60)!r}"
        )
    caption = captions[0]
    start, end = (round(seconds_in(time) or 0.0, 3) for time in (caption.start, caption.end))
    words = " ".join(html.unescape(caption.text).split())
    speaker = html.unescape(caption.voice).strip() if caption.voice else None
    return TimedText(path, times.number, path.stem, start, end, words, speaker)
