"""Finds where a plain text names options, by their letters or by their words. It does not say which one is chosen."""

import bisect
import re
import string
from collections.abc import Sequence
from typing import NamedTuple

from .languages import phrases
from .option_texts import IN_WORD, STANDS_ALONE, TextMatch, echo_end, find_texts, wording

ADVERBS = r"(?i:(?:definitely|probably|possibly|clearly|likely|most|certainly|therefore|thus|actually|simply) ){0,3}"
_LETTER = re.compile(
    rf"(?<!\b[A-Za-z])\((?P<round>[A-Za-z])\)|[\[【](?P<square>[A-Z])[\]】]"
    rf"|{phrases('names')} ?(?P<named>[A-Z])(?!{IN_WORD}|[#'/-]|:{IN_WORD})"
    rf"|(?<!{IN_WORD})(?<![#/.°-])(?<!\w')(?<!\bz\. )(?P<bare>[A-Z])(?!{IN_WORD}|[#/+-]|'\w)"
)
_BEFORE_LETTER = re.compile(
    rf"(?:\n[-#> ]*|[.!?] |[,;。]|(?<![A-Z\d]):|: |{phrases('leads', 'joins', 'corrects', 'contrasts', 'concludes')})"
    rf" ?{ADVERBS}[\"'$({{\[「“]*\Z"
)
_LEAD_LENGTH = 40
_AFTER_PRONOUN = re.compile(r" (?!(?:is|or|and|because|since)\b)[a-z]|, (?:for one|too|myself)\b")
# Between a label and its text, as in "B) Woman".
_LABEL_GAP = re.compile(r"[ .:)\-–—(\"'$\\{\[、「]{0,8}")
_NEW_SENTENCE = re.compile(r" (?:would|is|does|might|could)\b")
_LINE_END = re.compile(r"[ .$}]{0,4}(?:\n|\Z)")


class Mention(NamedTuple):
    start: int
    end: int
    # None for a letter that no option has or that another option's text contradicts, and for words that fit two.
    option: str | None
    by_letter: bool


class MentionFinder:
    """Reads left to right and takes the longest mention at each place, so nothing inside an option's text is a label.

    `statements` are the spans of words such as "the answer is".
    """

    def __init__(
        self, text: str, options: Sequence[str], statements: Sequence[tuple[int, int]], letters_first: bool
    ) -> None:
        self._text, self._letters_first = text, letters_first
        self._by_letter = dict(zip(string.ascii_uppercase, options, strict=False))
        self._answer_starts = {end for _, end in statements}
        # In "the correct option is", "correct" is no option's text.
        in_statements = {
            place for start, end in statements for place in range(start + 1, start + len(text[start:end].rstrip()))
        }
        self._texts = {
            start: named for start, named in find_texts(text, options).items() if named.end not in in_statements
        }
        self._text_starts = sorted(self._texts)

    def find(self) -> list[Mention]:
        candidates = {
            start: Mention(start, named.end, named.options[0] if len(named.options) == 1 else None, False)
            for start, named in self._texts.items()
        }
        labels = [*map(self._as_label, _LETTER.finditer(self._text)), *map(self._joined_label, self._answer_starts)]
        for label in filter(None, labels):
            candidates[label.start] = self._likelier(label, candidates.get(label.start))
        mentions: list[Mention] = []
        for mention in sorted(candidates.values()):
            if not mentions or mention.start >= mentions[-1].end:
                mentions.append(mention)
            elif mention.end > mentions[-1].end and not mentions[-1].by_letter:
                # "Cm to Eb to F" names two options that share a word.
                mentions.append(mention._replace(start=mentions[-1].end))
        return mentions

    def _likelier(self, label: Mention, other: Mention | None) -> Mention:
        """Chooses between a label and an option's text that start at the same place. The longer one wins."""
        if other is None or other.end < label.end:
            return label
        is_bare_letter = label.end - label.start <= 1
        if other.end == label.end and not is_bare_letter:
            return label
        is_unclear = self._letters_first and other.end == label.end and other.option != label.option
        return other._replace(option=None) if is_unclear else other

    def _as_label(self, match: re.Match[str]) -> Mention | None:
        start, end = match.span()
        option = self._by_letter.get(match[match.lastgroup or 0].upper())
        is_punctuated = not match["bare"] or self._text.startswith((".", ":", ")"), end)
        own_end = echo_end(self._text, end, option) if option and is_punctuated else None
        following = self._text_after(end)
        # In "Answer: B cat", B is a label. An A or an I could be a word.
        opens_answer = start in self._answer_starts and match[0] not in "AI" and following and option
        if not (own_end or opens_answer or self._stands_as_label(match, option is not None)):
            return None
        if following and following.end > (own_end or 0):
            is_own = option is not None and any(wording(each).key == wording(option).key for each in following.options)
            return Mention(start, following.end, option if is_own else None, True)
        return Mention(start, own_end or end, option, True)

    def _joined_label(self, start: int) -> Mention | None:
        """An answer that is a letter and its own text with no punctuation between them, as in "Answer: B 24kN"."""
        option = self._by_letter.get(self._text[start : start + 1])
        if not option or self._text[start + 1 : start + 2].isalpha():
            return None
        end = echo_end(self._text, start + 1, option)
        return Mention(start, end, option, True) if end and _LINE_END.match(self._text, end) else None

    def _stands_as_label(self, match: re.Match[str], is_option: bool) -> bool:
        start, end = match.span()
        if match[0].endswith("I") and _AFTER_PRONOUN.match(self._text, end):
            return False
        if not match["bare"]:
            # A capital that labels no option, such as "(G)", is still a label, unless it is an option's text.
            letter = match.lastgroup or 0
            return is_option or (match[letter].isupper() and match.start(letter) not in self._texts)
        before = f"\n{self._text[:start]}" if start < _LEAD_LENGTH else self._text[start - _LEAD_LENGTH : start]
        return (
            is_option
            and bool(STANDS_ALONE.match(self._text, end))
            and (start in self._answer_starts or bool(_BEFORE_LETTER.search(before)))
        )

    def _text_after(self, label_end: int) -> TextMatch | None:
        """The option's text that directly follows a label."""
        index = bisect.bisect_left(self._text_starts, label_end)
        if index == len(self._text_starts):
            return None
        start = self._text_starts[index]
        gap, named = _LABEL_GAP.fullmatch(self._text, label_end, start), self._texts[start]
        if not gap or self._text.find("\n", start, named.end) >= 0:
            return None
        # In "It is B. Rain would be softer", the full stop ends a sentence.
        return None if "." in gap[0] and _NEW_SENTENCE.match(self._text, named.end) else named
