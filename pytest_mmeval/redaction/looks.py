"""Tells a key from a name by its looks alone."""

import re
from collections.abc import Callable

HIDDEN = "[key]"
# Takes a secret, and gives what is to stand in its place.
Replace = Callable[[str], str]

# As well-known services start their keys.
ISSUED_KEY = re.compile(
    r"(?<![\w-])(?:(?:sk|xai|nvapi|xox[abp]|glpat)-|(?:sk|gsk|hf|gh[opsu]|github_pat|r8)_|AIza|eyJ)[\w.-]{8,}", re.ASCII
)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_LETTERS = re.compile(r"[A-Z][a-z]{3,}|[a-z]{4,}|[A-Z]{4,}(?![a-z])")
_NO_WORD = re.compile(r"[^aeiouy]{5}|^[a-f]+$|q[^uw]")
_SHORTEST_GENERATED = 16


def looks_generated(text: str) -> bool:
    """Whether it is mostly random letters and digits. A model's name is words, with short codes and dates between."""
    if _UUID.fullmatch(text):
        return True
    runs = [run for run in _LONG_RUN.findall(text) if not run.isdigit()]
    length = sum(map(len, runs))
    if length < _SHORTEST_GENERATED:
        return False
    # In lower case, random letters often read as a word. But no name has so many numbers without a dash between.
    numbers = max(len(re.findall(r"\d+", run)) for run in runs)
    if numbers >= 4 or (numbers and max(map(len, runs)) >= 32):
        return True
    in_words = sum(len(letters) for run in runs for letters in _LETTERS.findall(run) if _is_word(letters.lower()))
    return in_words < length * 0.45


def looks_like_key(text: str) -> bool:
    return bool(ISSUED_KEY.fullmatch(text)) or looks_generated(text)


def _is_word(letters: str) -> bool:
    vowels = sum(letter in "aeiouy" for letter in letters)
    return vowels * 4 >= len(letters) and not _NO_WORD.search(letters)
