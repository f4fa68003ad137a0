"""Tells a mark that a model uses from one that it only speaks of, as in "the <think> tag"."""

import re

# Stretches in which a mark is only text: a block of code, a span of code, a value in JSON, and a quotation.
QUOTED = (
    r"(?m:^)```(?s:.*?)\n```|`[^`\n]++`"
    r'|(?:(?<=":)|(?<=": ))"(?:[^"\\]|\\.)*+"(?=\s*[,}])'
    r'|(?<![\w\\])"(?:[^"\\\n]|\\.)*+"(?!\w)|“[^“”\n]*+”'
)
_OPENING_QUOTE = re.compile(r"(?:\A|[\s(:])[`\"'“‘«「*]{1,2}\Z")
_CLOSING_QUOTE = re.compile(r"[`\"'”’»」*]")
_AFTER_WORD = re.compile(r"(?:[\w,:] |\()\Z")
_SENTENCE_GOES_ON = re.compile(r" [a-zà-ÿа-я(]|[.,;:!?)](?!\d)")
_CALLS_IT_A_MARK = re.compile(
    r" (?:tags?|tokens?|markers?)\b| (?:and|or) [<\[◁]| is (?:an?|the|used)\b| ?(?:标[签记]|タグ|태그)"
)
_BLANK_TO_END = re.compile(r"\s*+\Z")
_LOOKS_BACK = 3


def is_in_quotes(text: str, start: int, end: int) -> bool:
    """Whether quotation marks or backticks stand directly around this stretch."""
    return _follows(_OPENING_QUOTE, text, start) and bool(_CLOSING_QUOTE.match(text, end))


def is_in_sentence(text: str, start: int, end: int) -> bool:
    """Whether this stretch stands where a word could, with the same sentence on both sides of it."""
    return _follows(_AFTER_WORD, text, start) and bool(_SENTENCE_GOES_ON.match(text, end))


def is_last_word(text: str, start: int, end: int) -> bool:
    return _follows(_AFTER_WORD, text, start) and bool(_BLANK_TO_END.match(text, end))


def is_mentioned(text: str, start: int, end: int) -> bool:
    return is_in_quotes(text, start, end) or is_in_sentence(text, start, end) or bool(_CALLS_IT_A_MARK.match(text, end))


def _follows(pattern: re.Pattern[str], text: str, place: int) -> bool:
    return bool(pattern.search(text, max(0, place - _LOOKS_BACK), place))
