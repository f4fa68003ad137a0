"""Reduces a name to its words, so that case, accents, punctuation and abbreviations make no difference."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

# Letters that Unicode does not take apart into a base and an accent.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("øłđðıħŧə", "olddihte", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th", "ʼ": "'", "ʻ": "'", "\u0640": ""}
)
# Latin, Greek and Cyrillic accents, the optional vowels of Hebrew and Arabic, and what is invisible.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u00ad\u200b-\u200f\ufe00-\ufe0f\ufeff]")
# Up to this length, any other mark makes another word, as in バス and パス.
_SHORT_NAME = 4
_RESPELLINGS = (
    (re.compile(r"\bn°"), "no "),
    (re.compile(r"\$(?=[a-z])|(?<=[a-z])\$"), "s"),
    (re.compile(r"(?<=\b[a-g])#(?!\d)|♯"), " sharp "),
    (re.compile(r"♭"), " flat "),
    (re.compile(r"\+(?=\+*\s*$)"), " plus "),
    (re.compile(r"(?<=\d),(?=\d{3}\b)"), ""),
)
_NO_BREAK = str.maketrans("", "", "'‘’`\"“”*")
_ABBREVIATIONS = {"volume": "vol", "pt": "part", "bros": "brothers", "orch": "orchestra", "junior": "jr"}
_NUMBER_SIGNS = ("no", "nr", "number")
_COUNTED = ("vol", "part", "chapter", "disc", "book", *_NUMBER_SIGNS)
_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = {"x" * (number // 10) + _UNITS[number % 10]: number for number in range(1, 40)}
_SPELLED = {
    name: number
    for number, name in enumerate(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 1)
}


class Word(NamedTuple):
    text: str
    # The punctuation between the previous word and this one, apart from quotation marks.
    before: str


def fold(text: str) -> str:
    """The text without case or accents, in any script."""
    text = unicodedata.normalize("NFKD", re.sub("[™®©]", "", text.replace("´", "'"))).casefold()
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).translate(_PLAIN_LETTERS)
    if not text.isascii() and sum(map(str.isalpha, text)) > _SHORT_NAME:
        text = "".join(character for character in text if not unicodedata.combining(character))
    return unicodedata.normalize("NFC", text)


@functools.lru_cache(maxsize=1024)
def words(text: str) -> tuple[Word, ...]:
    """The words and numbers of a name. One that has none, such as `!!!`, is its symbols."""
    folded = respelled = fold(text)
    if any(map(str.isalnum, folded)):
        for pattern, replacement in _RESPELLINGS:
            respelled = pattern.sub(replacement, respelled)
    found: list[Word] = []
    for word in _split(respelled):
        previous = found[-1].text if found else ""
        spelled = _standard(word.text, counts=previous in _COUNTED)
        if previous in _NUMBER_SIGNS and spelled.isdecimal() and len(found) > 1:
            word = found.pop()
        found.append(Word(spelled, word.before))
    if not found and (symbols := "".join(folded.split() or text.split())):
        found.append(Word(symbols, ""))
    return tuple(found)


@functools.cache
def _kind(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Nd":
        return "digit"
    # Marks are the vowels of Indic scripts, and a ♥ is as good as a word.
    return "letter" if category[0] in "LMN" or (category == "So" and character != "°") else "gap"


def _split(text: str) -> Iterator[Word]:
    before = ""
    for kind, characters in itertools.groupby(text, _kind):
        run = "".join(characters)
        if kind == "gap":
            before = run.translate(_NO_BREAK).strip()
            continue
        yield Word("".join(str(unicodedata.digit(each)) for each in run) if kind == "digit" else run, before)
        before = ""


def _standard(word: str, *, counts: bool) -> str:
    """`counts` says that a number is due, as after `Vol.`; elsewhere `I`, `X` and `One` are words."""
    if word in _ROMAN and (counts or len(word) > 1):
        return str(_ROMAN[word])
    if counts and word in _SPELLED:
        return str(_SPELLED[word])
    if counts and word.isdecimal():
        return word.lstrip("0") or "0"
    return _ABBREVIATIONS.get(word, word)
