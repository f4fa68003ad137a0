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
_AFTER_LETTER = re.compile(r"\w ?\Z")
# No thought ends in one of these words, and no answer begins with one of the next.
_AWAITS_NOUN = re.compile(r"\b(?:with|the|use|using|write|output|emit|after|before|by|and|or) \Z")
_CONNECTIVE = re.compile(r" (?:and|or|then|to|before|after|when|once|so|followed)\b|[.,;:!?)]")
_END_OF_SENTENCE = re.compile(r"\n|(?<!\.)[.!?。](?![.\w])")
_OWN_PLAN = re.compile(r"\b(?:(?:I|[Ww]e)(?: should| must| need to| have to| will|'ll)|[Ll]et me)\b[^.!?\n]*\Z")
_BREAKS_OFF = re.compile(r"(?:,|\b(?:but|and|or|so|the|that|because|wait|hmm|let me|let's|maybe))\Z", re.I)
_LONGEST_PHRASE = 80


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


def is_close_mentioned(text: str, begins: int, start: int, end: int) -> bool:
    """Whether thinking that `begins` there only speaks of its close."""
    if is_in_quotes(text, start, end) or _follows(_AWAITS_NOUN, text, start, _LONGEST_PHRASE):
        return True
    if _follows(_AFTER_LETTER, text, start) and _CALLS_IT_A_MARK.match(text, end):
        return True
    # Some models set a space on either side of every mark, and then any close looks like a word.
    is_spaced = text.startswith(" ", begins)
    return is_in_sentence(text, start, end) and (not is_spaced or bool(_CONNECTIVE.match(text, end)))


def is_example(text: str, opening: tuple[int, int], close: int) -> bool:
    """Whether a close within thinking belongs to this inner opening, as in "the format <think>...</think>"."""
    return _is_short(text, opening[1], close) or not is_mentioned(text, *opening)


def is_phrase(text: str, start: int, end: int) -> bool:
    """Whether this stretch is a few words within a sentence."""
    return _is_short(text, start, end) and is_in_sentence(text, start, end)


def _is_short(text: str, start: int, end: int) -> bool:
    return end - start <= _LONGEST_PHRASE and not _END_OF_SENTENCE.search(text, start, end)


def is_in_draft(text: str, start: int, end: int) -> bool:
    """Whether a text that speaks of a mark here is itself thinking: it plans to write the mark, or it breaks off."""
    if is_in_quotes(text, start, end):
        return False
    breaks_off = _BREAKS_OFF.search(text.rstrip()[-_LONGEST_PHRASE:])
    return bool(breaks_off) or _follows(_OWN_PLAN, text, start, _LONGEST_PHRASE)


def _follows(pattern: re.Pattern[str], text: str, place: int, reach: int = _LOOKS_BACK) -> bool:
    return bool(pattern.search(text, max(0, place - reach), place))
