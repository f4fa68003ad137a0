"""Finds options' own words in a plain text."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .languages import phrases
from .notation import key_of

# In kana, Chinese characters and hangul, no space sets a word apart, so each character counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
IN_WORD = rf"[^\W{_UNSPACED}]"
# A word keeps what makes it another chord, time or number: F#, A:min/5, 2.14, twenty-one, C++. Signs are words too.
_WORD = re.compile(
    rf"(?:(?<![\w.])\.(?=\d)|(?<!{IN_WORD})(?<!\.)-(?=\d))?"
    rf"{IN_WORD}++(?:(?:[#+]*+[:/'-]|(?<=\d)[.,](?=\d)|#){IN_WORD}++)*+(?:[#+]++(?!\w))?"
    rf"|\w|[√∛∞<>≤≥≠±×÷^+→←↑↓]"
)
_WORD_GOES_ON = re.compile(rf"(?<={IN_WORD})(?:{IN_WORD}|[.,]\d)")
# "Bells, water and a choir" names the option "Bells, water, choir".
_FILLERS = ("a", "an", "the", "and")
_ARTICLE = re.compile(r"\b(?:an?|the) $", re.I)
_ARTICLE_A = re.compile(
    r"A (?!(?i:major|minor|flat|sharp|natural|dominant|diminished|augmented|to|and|or|then|is|only)\b)(?:\w\w|\d)"
)
_COMMON_WORDS = ("a", "i", "no", "am", "an", "it", "is", "to", "in", "on", "of", "so", "be")
_OPERATOR_BEFORE = re.compile(r"(?:[√∛^×÷/±+]|\d -) ?[({]?$|\d$")
_OPERATOR_AFTER = re.compile(r"[√∛]|\}? ?(?:[\^×÷/+π]|- \d)")
_BEFORE_CHARACTER = re.compile(rf"(?:[^{_UNSPACED}\d]|{phrases('states', 'leads', 'joins')}|[只隻条條个個])$")
_TYPESETTING = " \n${}\\"
_AFTER_LABEL = ".:)-–—(\"'“、"

# What follows a letter or a short word that stands by itself, and never the article A.
STANDS_ALONE = re.compile(
    r" ?(?:$|[,;!?)\]}\"'$\n(–—。、」”]|[.:](?![A-Za-z])|-\s|"
    + phrases("follows", "joins", "dismisses", "dismisses_all", "contrasts", "explains", "confirms")
    + ")"
)


class Wording(NamedTuple):
    """An option's text in three forms: plain and trimmed, as words, and as signs without spacing or typesetting."""

    key: str
    words: list[str]
    skips_fillers: bool
    signs: str


class TextMatch(NamedTuple):
    """Words that fit one option, or several alike."""

    end: int
    options: list[str]


@functools.lru_cache(maxsize=4096)
def wording(option: str) -> Wording:
    key = key_of(option)
    written = _WORD.findall(key)
    words = [word.casefold() for word in written]
    # In "A minor", "Plan A" and "a, b", the A is what the option says.
    says_a = "A" in written[1:] or (written[:1] == ["A"] and not _ARTICLE_A.match(key))
    signs = "".join(sign for sign in key if sign not in _TYPESETTING)
    is_only_letters = all(len(word) < 2 for word in words)
    telling = [word for word in words if word not in _FILLERS]
    if says_a or is_only_letters or not telling:
        return Wording(key, words, skips_fillers=False, signs=signs)
    return Wording(key, telling, skips_fillers=True, signs=signs)


def echo_end(text: str, label_end: int, option: str) -> int | None:
    """Where an option's text ends, if it follows a label sign for sign, however it is spaced and typeset."""
    own = wording(option)
    window = text[label_end : label_end + 3 * len(own.key) + 12]
    places = [place for place, sign in enumerate(window) if sign not in _TYPESETTING]
    signs = "".join(window[place] for place in places)
    skipped = signs.find(own.signs)
    if not own.signs or skipped < 0 or signs[:skipped].strip(_AFTER_LABEL):
        return None
    end = label_end + places[skipped + len(own.signs) - 1] + 1
    return None if _WORD_GOES_ON.match(text, end) else end


def find_texts(text: str, options: Sequence[str]) -> dict[int, TextMatch]:
    """For each place where an option's words begin, with any article before them, the longest such options."""
    every_word = _Words(list(_WORD.finditer(text)))
    telling_words = _Words([word for word in every_word.matches if word[0].casefold() not in _FILLERS])
    texts: dict[int, TextMatch] = {}
    for option in dict.fromkeys(options):
        own = wording(option)
        searched = telling_words if own.skips_fillers else every_word
        for start, end in searched.runs(own.words):
            if _stands_apart(text, start, end, own):
                article = _ARTICLE.search(text, max(0, start - 4), start) if len(own.key) > 2 else None
                start = article.start() if article else start
                if start not in texts or end > texts[start].end:
                    texts[start] = TextMatch(end, [option])
                elif end == texts[start].end:
                    texts[start].options.append(option)
    return {start: _narrowed(text, start, named) for start, named in texts.items()}


class _Words:
    def __init__(self, matches: list[re.Match[str]]) -> None:
        self.matches = matches
        self._folded = [match[0].casefold() for match in matches]

    def runs(self, wanted: list[str]) -> Iterator[tuple[int, int]]:
        """Where these words follow each other."""
        if not wanted:
            return
        for at, word in enumerate(self._folded):
            if word == wanted[0] and self._folded[at : at + len(wanted)] == wanted:
                yield self.matches[at].start(), self.matches[at + len(wanted) - 1].end()


def _stands_apart(text: str, start: int, end: int, option: Wording) -> bool:
    """Whether an option's words are not just part of something else: 2 in √2, or the article for the note A."""
    if text[start] in "0123456789√π" and _OPERATOR_BEFORE.search(text, max(0, start - 5), start):
        return False
    if text[end - 1].isdigit() and _OPERATOR_AFTER.match(text, end):
        return False
    word = text[start:end]
    if len(option.words) > 1 or len(word) > 2 or not word.isalpha():
        return True
    if not re.match(IN_WORD, word):
        # The panda, 熊猫, does not name the cat, 猫.
        ends_word = not text[end : end + 1].isalpha() or STANDS_ALONE.match(text, end)
        return bool(ends_word and _BEFORE_CHARACTER.search(f" {text[max(0, start - 8) : start]}"))
    same_case = word in option.key or word.casefold() == "no"
    return same_case and (word.casefold() not in _COMMON_WORDS or bool(STANDS_ALONE.match(text, end)))


def _narrowed(text: str, start: int, named: TextMatch) -> TextMatch:
    """Of options with the same words, such as 5 and 5%, the longest whose case and signs are there too."""

    def length_written(option: str) -> int:
        key = wording(option).key
        slack = max(0, len(key) - (named.end - start))
        return len(key) if key in text[max(0, start - slack) : named.end + slack] else 0

    if len(named.options) == 1:
        return named
    longest = max(map(length_written, named.options))
    return TextMatch(named.end, [option for option in named.options if length_written(option) == longest])
