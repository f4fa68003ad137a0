"""The VQA challenge's score for one answer."""

import functools
import re
from collections.abc import Sequence

# By the number of references that agree: min(1, agreeing / 3), averaged over the ten ways to leave one of ten out.
CREDIT = (0, 0.3, 0.6, 0.9, 1)
_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_DIGITS = {"none": "0"} | {word: str(number) for number, word in enumerate(_NUMBERS)}
_MARKS = re.compile(r"""[;/\[\]"{}()=+\\_><@`!-]""")
_FULL_STOP = re.compile(r"\.(?!\d)")


@functools.lru_cache(maxsize=1024)
def normalised(answer: str) -> str:
    text = re.sub(r"[\n\t]", " ", re.sub("[,?]", "", answer.lower()).replace("'s", " 's")).strip()
    # A mark parts two words, unless it stands beside a space anywhere in the answer.
    gaps = {mark: "" if f" {mark}" in text or f"{mark} " in text else " " for mark in set(_MARKS.findall(text))}
    words = _FULL_STOP.sub("", text.translate(str.maketrans(gaps))).split()
    return " ".join(_DIGITS.get(word, word) for word in words if word not in ("a", "an", "the"))


def credit(answer: str, references: Sequence[str]) -> float:
    """A blank reply earns nothing, even where references such as "a" normalise to nothing too."""
    agreeing = list(map(normalised, references)).count(normalised(answer)) if answer else 0
    return CREDIT[min(agreeing, len(CREDIT) - 1)]
