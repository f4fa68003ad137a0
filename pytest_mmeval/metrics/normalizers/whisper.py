"""Whisper's two normalisers as the Open ASR Leaderboard applies them, faults included, but in linear time."""

import re
from collections.abc import Iterator

from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishNumberNormalizer, EnglishTextNormalizer

from .loops import in_pieces, without_endless_marks

# whisper-normalizer rewrites these words, and Whisper does not. It would turn "your cause" into "your because".
_NOT_WHISPERS = ("cause", "kinda", "sorta", "dunno")
# Up to this many characters, quadratic time costs nothing.
_SHORT = 2000
# A longer run has more digits than Python will read as a number.
_LONGEST_RUN = 5000

# Whisper's own drops combining marks, and with them the vowels of Hindi or Thai.
_BASIC = BasicTextNormalizer(preserve_marks=True)


def english_rules() -> EnglishTextNormalizer:
    """A copy of the library's, which the caller may alter."""
    rules = EnglishTextNormalizer()
    for word in _NOT_WHISPERS:
        del rules.replacers[rf"\b{word}\b"]
    return rules


def basic(text: str) -> str:
    if len(text) > _SHORT:
        text = without_endless_marks(_without_brackets(text.lower()))
    return str(_BASIC(text))


class WhisperEnglish:
    def __init__(self) -> None:
        self._rules = english_rules()
        self._rules.standardize_numbers = _Numbers()

    def __call__(self, text: str) -> str:
        try:
            return str(self._rules(text if len(text) <= _SHORT else self._with_slow_steps_done(text)))
        except (ValueError, ArithmeticError, AssertionError):
            # The English rules fail on a number with thousands of digits, which only a model in a loop writes.
            return basic(text)

    def _with_slow_steps_done(self, text: str) -> str:
        text = re.sub(self._rules.ignore_patterns, "", _without_brackets(text.lower()))
        # Some rules tell one space from several, and none tells two from more.
        return without_endless_marks(re.sub(r"\s{3,}", "  ", text))


class _Numbers(EnglishNumberNormalizer):  # type: ignore[misc]
    def process_words(self, words: list[str]) -> Iterator[str]:
        for piece in in_pieces(words, lambda word: word in self.words or word[-1].isdigit(), _LONGEST_RUN):
            yield from super().process_words(piece)


def _without_brackets(text: str) -> str:
    """Whisper's first step, which searches to the end of the text from each bracket that never closes."""
    end = max(text.rfind("]"), text.rfind(">")) + 1
    text = re.sub(r"[<\[][^>\]]*[>\]]", "", text[:end]) + text[end:]
    end = text.rfind(")") + 1
    text = re.sub(r"\([^)]+\)", "", text[:end]) + text[end:]
    # Those that are left become a sign which the later steps treat alike, and which starts no search.
    return re.sub(r"[<\[(]", "{", text)
