"""`normalize="spoken"`: Whisper's rules, less those that hide an error or invent one."""

import functools

import regex
from whisper_normalizer.basic import remove_symbols

from pytest_mmeval.answers.language_codes import Language

from .amounts import MINUS, with_plain_figures
from .english import SpokenEnglish
from .letters import plain_letters
from .tags import without_tags

_FIGURE = r"\d+(?:\.\d+)?"
# With several points it is no decimal, but a date, a version or a list.
_SERIES = regex.compile(r"(?<!\d)\d++(?:\.\d++){2,}")
_UNIT_FIRST = regex.compile(rf"({MINUS}?)(?<!\d ?)([\p{{Sc}}%]) ?({_FIGURE})")
_AMOUNT = regex.compile(rf"({MINUS}?{_FIGURE})(?: ?([\p{{Sc}}%‰°]))?")
# The commonest words for the signs, after a figure.
_SIGN_NAMES = {
    "%": r"prozent|procent|prosent|pour ?cent|por ciento|por cento|per ?cento|процент(?:а|ов)?|퍼센트|パーセント",
    "€": r"euros?|евро",
    "$": r"dollars?|dólar(?:es)?|dollar[io]|доллар(?:а|ов)?",
}
_NAMED_SIGNS = {sign: regex.compile(rf"(?<=\d ?)(?:{names})\b") for sign, names in _SIGN_NAMES.items()}


def spoken(text: str, language: Language) -> str:
    text = " ".join(without_tags(plain_letters(text, language)).split())
    text = with_plain_figures(text, language)
    return _english()(text) if language.code == "en" else _without_punctuation(text)


@functools.cache
def _english() -> SpokenEnglish:
    return SpokenEnglish()


def _without_punctuation(text: str) -> str:
    """As Whisper's basic normaliser, but a number keeps its minus and its decimals, and its unit follows as a word."""
    for sign, name in _NAMED_SIGNS.items():
        text = name.sub(sign, text)
    text = _SERIES.sub(lambda series: series[0].replace(".", " "), text)
    text = _UNIT_FIRST.sub(r" \1\3\2", text)
    pieces, start = [], 0
    for amount in _AMOUNT.finditer(text):
        figure, unit = amount.groups()
        pieces.append(remove_symbols(text[start : amount.start()], preserve_marks=True))
        pieces.append(figure.replace(MINUS, "-"))
        if unit:
            pieces.append(f" {unit} ")
        start = amount.end()
    pieces.append(remove_symbols(text[start:], preserve_marks=True))
    return "".join(pieces)
