"""The English of `spoken`: Whisper's tables and its reading of numbers, in steps that lose nothing which was said."""

import itertools
import re
from collections.abc import Callable, Iterator

import regex
from whisper_normalizer.basic import remove_symbols_and_diacritics
from whisper_normalizer.english import EnglishNumberNormalizer

from .amounts import MINUS
from .loops import in_pieces
from .whisper import english_rules

# Whisper knows the first four, and drops any other.
_CURRENCIES = "$¢€£¥฿" + "".join(map(chr, range(ord("₠"), ord("₿") + 1)))
_CURRENCY_NAMES = {"yen": "¥", "rupee": "₹", "rupees": "₹", "ruble": "₽", "rubles": "₽", "rouble": "₽", "roubles": "₽"}
_LONGEST_RUN = 100
# With the figure too, or else "the one mm gap" and "the 1 mm gap" would differ.
_PRONOUN_ONE = (
    r"\b(?:that|this|the|which|no|any|each|every|another|a)"
    r"(?: (?!(?:is|was|of|by|to|at|point|\w+ty)\b)[a-z]{1,12})? (?:one|1)"
)
# A code such as 007, whose zeros were spoken, or the figures of a model in a loop.
_NO_QUANTITY = re.compile(r"0\d{2,}|\S{100,}")

_BEFORE_WHISPERS_RULES = [
    (r" '(?=(?:s|d|m|t|re|ll|ve)\b)", "'"),
    (r"\bo' ?clock\b", "oclock"),
    (r"(?<=\d)'s\b", "s"),
    (r"(?<=\d) 1⁄2(?!\d)", ".5"),
    (r"(?<![\d.])(\d\d?)\.([0-5]\d)(?= ?[ap]\.? ?m\b)", r"\1:\2"),
    # Whisper reads "ten thirty" as 1030.
    (r"(?<![\d:])0?(\d{1,2}):00(?![\d:])", r"\1"),
    (r"(?<![\d:])0?(\d{1,2}):([0-5]\d)(?![\d:])", r"\1\2"),
    (MINUS, " minus "),
    (rf"\+ ?(?=[{_CURRENCIES}]?\d)", " plus "),
    (r"&(?:amp;)?", " and "),
    (r"° ?c\b", " degrees celsius"),
    (r"° ?f\b", " degrees fahrenheit"),
    (r"°", " degrees "),
    (r"(?<=\d) ?%", " percent "),
    # A currency goes before its number: 5€ and € 5 become €5, and one without a number goes.
    (rf"(?<![\d.])(\d[\d.]{{0,30}})(?<!\.)(?: (?!. ?\.?\d))?([{_CURRENCIES}])(?!\.?\d)", r"\2\1 "),
    (rf"([{_CURRENCIES}]) ?(?=\.?\d)", r" \1"),
    (rf"[{_CURRENCIES}](?!\.?\d)|\.(?!\d)", " "),
    (r"(?<=[a-z.])\.(?=\d)", " "),
]
_AFTER_NUMBERS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?<=\d )([ap]) m\b", r"\1m"),
    (rf"(?<!\S)(?:minus|negative) (?=[{_CURRENCIES}]?\.?\d)", "-"),
    (rf"(?<!\S)(?:plus|positive) (?=[{_CURRENCIES}]?\.?\d)", "+"),
    (r"([$€£]\d+) (?:and )?¢(\d\d?)(?!\S)", lambda amount: f"{amount[1]}.{amount[2]:0>2}"),
    (r"([$€£]\d+\.\d)(?!\S)", r"\g<1>0"),
    (r"\$0\.0?(\d|(?<!0)\d\d)(?!\S)", r"¢\1"),
    # Whisper does this to every 1, and so loses the rest of $1, 1% and 2.1.
    (r"(?<!\S)1(s?)(?!\S)", r"one\1"),
]


class SpokenEnglish:
    """For text that has been through `plain_letters` and `with_plain_figures`."""

    def __init__(self) -> None:
        whisper = english_rules()
        self._numbers = _Numbers()
        # The library's table has a scrap of HTML in it.
        whisper.standardize_spellings.mapping["archaeology"] = "archeology"
        self._spellings = whisper.standardize_spellings
        number = "|".join([*self._numbers.ones, *self._numbers.tens, "hundred", "thousand"])
        # After a number, mm is a unit, unless it starts "mm-hmm" or the number is the pronoun of "that one".
        self._fillers = regex.compile(
            rf"(?=mm\b(?![- ]h?mm\b))(?<=(?:\b(?:{number})|\d)[ -])(?<!{_PRONOUN_ONE} )mm(*SKIP)(*FAIL)"
            rf"|{whisper.ignore_patterns}"
        )
        steps = [*_BEFORE_WHISPERS_RULES, *whisper.replacers.items()]
        self._steps = [(re.compile(pattern), replacement) for pattern, replacement in steps]

    def __call__(self, text: str) -> str:
        text = " ".join(self._fillers.sub("", text).split())
        for pattern, replacement in self._steps:
            text = pattern.sub(replacement, text)
        text = remove_symbols_and_diacritics(text, keep="." + _CURRENCIES)
        return str(self._spellings(self._numbers(text)))


class _Numbers(EnglishNumberNormalizer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.following_prefixers |= _CURRENCY_NAMES
        self.prefixes = set(_CURRENCIES)
        # Whisper keeps one sign for a number, so "minus five dollars" would lose its minus. Ours is added afterwards.
        self.words: set[str] = (self.words | set(_CURRENCY_NAMES)) - set(self.preceding_prefixers)

    def process_words(self, words: list[str]) -> Iterator[str]:
        for is_literal, pairs in itertools.groupby(itertools.pairwise([*words, ""]), self._is_literal):
            run = [word for word, _ in pairs]
            if is_literal:
                yield from run
                continue
            for piece in in_pieces(run, lambda word: word in self.words or word[-1].isdigit(), _LONGEST_RUN):
                yield from super().process_words(piece)

    def _is_literal(self, word_and_next: tuple[str, str]) -> bool:
        word, following = word_and_next
        # Whisper loses the "point" of "the point and".
        if word == "point":
            return following in self.words and following not in self.decimals
        return bool(_NO_QUANTITY.fullmatch(word))

    def postprocess(self, text: str) -> str:
        for pattern, replacement in _AFTER_NUMBERS:
            text = re.sub(pattern, replacement, text)
        return text
