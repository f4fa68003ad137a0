"""The authors' rules for reading a reply, with their faults, but without the random guess where they read nothing."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

_STRAY_MARKS = ",.!?;:'"
_CONCLUDING = ("could be ", "so ", "is ", "thus ", "therefore ", "final ", "answer ", "result ")
# With thousands, with an exponent, and plain. They overlap, so 1,000 also yields 0.
_NUMBERS = [
    re.compile(r"-?\b\d{1,3}(?:,\d{3})+\b"),
    re.compile(r"-?\d+(?:\.\d+)?e[+-]?\d+"),
    re.compile(r"-?(?:\d*\.\d+|\d+\b)(?!e[+-]?\d|[,\d])"),
]


def options_seen(cell: object, options: Sequence[str]) -> dict[str, str]:
    """By letter. One row of MMMU-Pro has its options in a list within a list, which the authors take as one option."""
    if str(cell).startswith("[["):
        return {"A": str(list(options))}
    return dict(zip(ascii_uppercase, options, strict=False))


def read_letter(reply: str, by_letter: Mapping[str, str], *, is_pro: bool) -> str | None:
    """The last letter in brackets, or else the last lone letter, or else in a longer reply the last option's text."""
    _, marker, tail = reply.rpartition("Answer:")
    if is_pro and marker and len(in_tail := set(tail) & set(by_letter)) == 1:
        return in_tail.pop()
    for mark in _STRAY_MARKS:
        reply = reply.strip(mark)
    reply = f" {reply} "
    forms = ("({})", "{} ", "{}.") if is_pro else ("({})", " {} ")
    for form in forms:
        if found := [letter for letter in by_letter if form.format(letter) in reply]:
            # Pro finds letters in more forms than it ranks them by, so a tie goes to the first in the alphabet.
            ranked_form = form if form == "({})" else " {} "
            return max(found, key=lambda letter: reply.rfind(ranked_form.format(letter)))
    places = {letter: reply.lower().rfind(text.lower()) for letter, text in by_letter.items()}
    last = max(places, key=places.__getitem__)
    return last if places[last] >= 0 and len(reply.split()) > 5 else None


def accepts_open(reply: str, accepted: Sequence[str]) -> bool:
    """Whether the end of any concluding line holds an accepted text, or an accepted number to two decimals."""
    endings = _endings(reply.strip().strip(".").lower())
    numbers = [number for ending in endings for pattern in _NUMBERS for number in pattern.findall(ending)]
    said = [form for each in endings + numbers for form in _forms(each)]
    return any(
        wanted in each if isinstance(wanted, str) and isinstance(each, str) else wanted == each
        for answer in accepted
        for wanted in _forms(answer)
        for each in said
    )


def _endings(reply: str) -> list[str]:
    """Each line's shortest ending after a concluding word. In the last line, an equals sign is such a word too."""
    lines, endings = reply.split("\n"), []
    for number, line in enumerate(lines, 1):
        words = (*_CONCLUDING, "=") if number == len(lines) else _CONCLUDING
        tails = filter(None, (line.rpartition(word)[2].strip() for word in words if word in line))
        if (ending := min(tails, key=len, default="")) not in ("", *_STRAY_MARKS):
            endings.append(ending)
    return endings or [reply]


def _forms(text: str) -> Sequence[float | str]:
    text = text.strip().lower()
    try:
        return [round(float(text.replace(",", "")), 2)]
    except ValueError:
        return [f" {text}", f"{text} "] if len(text) == 1 else [text]
