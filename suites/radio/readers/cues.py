"""SRT and WebVTT, in which a cue's text is the label."""

import html
import re

from .reading import Reading

_TIMING = re.compile(r"\s*([^\s>]+?)\s*-->\s*(\S+)((?:\s+[A-Za-z]\w*:\S+)*)\s*")
_MARKUP = re.compile(r"</?[A-Za-z\d][^<>]*>|\{\\[^{}]*\}")
_VOICE = re.compile(r"<v[.\w]*\s+([^<>]+)>")


def has_cues(text: str) -> bool:
    """A typed list may have arrows too, but its labels are beside them, and it has no line for a cue's number."""
    if text.lstrip().startswith("WEBVTT"):
        return True
    lines = text.split("\n")
    arrows = [at for at, line in enumerate(lines) if "-->" in line]
    timings = [at for at in arrows if _TIMING.fullmatch(lines[at])]
    around = [[line.strip() for line in ["", *lines[max(0, at - 1) : at + 2], ""]] for at in timings[:50]]
    with_text = sum(any(line and "-->" not in line for line in near) for near in around)
    return 2 * len(timings) > len(arrows) and 2 * with_text > len(around)


def read_cues(text: str, reading: Reading) -> None:
    names_cues = text.lstrip().startswith("WEBVTT")
    for block in _blocks(text.split("\n")):
        number, first = block[0]
        timing = next((at for at, (_, line) in enumerate(block[:2]) if _is_timing(line)), None)
        if timing is None or first.startswith("NOTE"):
            whole = " ".join(line for _, line in block)
            if first.startswith("NOTE"):
                reading.leave_out(number, whole, may_be_row=False)
            elif not first.startswith(("WEBVTT", "STYLE", "REGION")):
                reading.leave_out(number, whole)
            continue
        if timing and not first.isdigit() and not names_cues:
            reading.leave_out(number, first)
        number, line = block[timing]
        start, _, rest = line.partition("-->")
        words = " ".join(line for _, line in block[timing + 1 :])
        label = _MARKUP.sub("", words).strip() or " ".join(_VOICE.findall(words))
        reading.add(number, {"start": start, "end": "".join(rest.split()[:1]), "label": html.unescape(label)})


def _is_timing(line: str) -> bool:
    return "-->" in line and bool(re.match(r"[\d?]", line) or _TIMING.fullmatch(line))


def _blocks(lines: list[str]) -> list[list[tuple[int, str]]]:
    """Blank lines part the cues. So does a timing line, where the blank line was forgotten."""
    blocks: list[list[tuple[int, str]]] = [[]]
    for number, line in enumerate(map(str.strip, lines), 1):
        block = blocks[-1]
        if not line:
            blocks.append([])
        elif _is_timing(line) and (len(block) > 1 or (block and _is_timing(block[0][1]))):
            # A number on the line before belongs to the new cue.
            _, line_before = block[-1]
            blocks.append([block.pop()] if line_before.isdigit() else [])
            blocks[-1].append((number, line))
        else:
            block.append((number, line))
    return [block for block in blocks if block]
