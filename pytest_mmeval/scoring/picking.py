"""Reads which option a reply chooses. Where a reader could doubt it, the answer is None."""

import functools
import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .extract import boxed, tagged, without_thinking

_MARKUP = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\s*\{([^{}]*)\}|\*+|`+|__+|\\[()\[\]]")
_EDGES = " \t\n.,;:!\"'“”‘’$_。"
_BARE_LETTER = re.compile(r"(?:(?:option|choice|letter|answer)\s*:?\s*)?[(\[{<]?\s*([a-z])\s*[)\]}>]?", re.I)
# A word keeps what makes it another chord, time or number: F#, A:min/5, 2.14, twenty-one, C++.
_WORD = re.compile(r"(?:(?<![\w.])-(?=\d))?\w+(?:(?:[#+]*[:/'-]|(?<=\d)[.,](?=\d)|#)\w+)*[#+]*")
# "Bells, water and a choir" names the option "Bells, water, choir".
_FILLERS = ("a", "an", "the", "and")
_ARTICLE = re.compile(r"\b(?:an?|the) $", re.I)
_NOTE_A = re.compile(r"A(?:[,;]| (?i:major|minor|flat|sharp|natural|dominant|diminished|augmented|to|and|then)\b)")
_SENTENCE_END = re.compile(r"(?<=[.!?])[\"')]?\s+|\n+")
_STATEMENT = re.compile(
    r"\b(?:answer|(?:correct|best|right|closest|final|my|likely|appropriate|suitable) (?:option|choice|match))"
    r"(?:['\"]?\s*[:=]|(?: (?:to|for) [^.:\n]{1,80}?)? (?:is|would be|should be|must be|will be)\b\s*:?)"
    r"|\bI(?: would| will|'d|'ll)? (?:pick|choose|select|go with)\b\s*:?",
    re.I,
)
_ADVERBS = r"(?:(?:definitely|probably|clearly|likely|most|certainly|therefore|thus|actually|simply)\s+)*"
_LETTER = re.compile(
    r"\((?P<round>[A-Za-z])\)|\[(?P<square>[A-Z])\]|\b(?i:option|choice|letter)\s+(?P<named>[A-Z])(?![\w#'/-]|:\w)"
    r"|(?<![\w#'/.°-])(?<![A-Za-z\d]:)(?P<bare>[A-Z])(?![\w#'/+-]|[:.]\w)"
)
# What follows a capital that is an option's letter, and never the article A or the pronoun I.
_AFTER_LETTER = re.compile(
    r"\s*(?:$|[.,;:!?)\]}\"'$\n(–—]|-\s|(?:is|or|and|because|since|as|would|seems|fits|but|nor)\b)"
)
_BEFORE_LETTER = re.compile(
    rf"(?:^|\n|[.!?,;]\s|:|\b(?:is|it's|be|both|or|and|nor|not|but|either|between|say|think|with|maybe|so)\s)"
    rf"\s*{_ADVERBS}[\"'$({{\[]*$",
    re.I,
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|neither|nor|none|cannot|without|unlike|except|rather than|instead of|other than"
    r"|rul(?:e|ed|es|ing) out|eliminat\w+|exclud\w+)\b|n't\b",
    re.I,
)
_DISMISSAL = re.compile(
    r"\W*(?:(?:is|are|was|seems?|would be|can be)\s+(?:also\s+)?"
    r"(?:not\b|wrong|incorrect|unlikely|absent|impossible|ruled out|eliminated|excluded)"
    r"|(?:is|are|was|does|do|would|ca)n't\b|(?:does|do|would|can) ?not\b)",
    re.I,
)
_CLAUSE_START = re.compile(r"[.;:!?\n]|,\s+(?=(?:it|this|that|the answer|I)\b)|\b(?:but|so|however)\b|\s[-–—]\s", re.I)
_DOUBT = re.compile(
    r"\b(?:whether|(?:can(?:no|')t|unable to|impossible to|not possible to|not able to) "
    r"(?:tell|say|determine|decide|hear|listen|identify|answer))\b",
    re.I,
)
_CORRECTION = re.compile(r"\b(?:wait|actually|on second thought|correction|maybe|perhaps|alternatively)\b", re.I)
_REASON = re.compile(r"\b(?:because|since|although|though|whereas)\b", re.I)
_EMPTY_LEAD = re.compile(rf"\s*{_ADVERBS}[\s\"'$]*", re.I)
_NEARBY = 200


class Mention(NamedTuple):
    start: int
    end: int
    # None for a letter that no option has, or that another option's text contradicts.
    option: str | None
    by_letter: bool


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("♯", "#").replace("♭", "b")
    return _MARKUP.sub(lambda match: match[1] or "", text)


def _key(text: str) -> str:
    return " ".join(text.strip(_EDGES).split())


@functools.lru_cache(maxsize=4096)
def _option_key(option: str) -> str:
    return _key(_plain(option))


class Picker:
    def __init__(self, options: Sequence[str], *, letters_first: bool = False) -> None:
        self._letters_first = letters_first
        self._keys = {option: _option_key(option) for option in options}
        self._by_letter = dict(zip(string.ascii_uppercase, options, strict=False))

    def pick(self, reply: str) -> str | None:
        if self._letters_first and (lettered := self._as_letter(reply)):
            return lettered
        if (stripped := reply.strip()) in self._keys:
            return stripped
        letter, _, rest = stripped.partition(") ")
        if self._by_letter.get(letter.removeprefix("(")) == rest:
            return rest
        text = without_thinking(reply)
        marked = next((found for found in (boxed(text), tagged(text, "answer")) if found is not None), text)
        text = _plain(marked).strip()
        if (whole := self._as_whole(text)) is not None:
            return whole
        return self._from_prose(text)

    def is_letter(self, reply: str) -> bool:
        text = _plain(reply)
        return not self._equal_options(text) and self._as_letter(text) is not None

    def _equal_options(self, text: str) -> list[str]:
        key = _key(text)
        exact = [option for option, own in self._keys.items() if own == key]
        alike = exact or [option for option, own in self._keys.items() if own.casefold() == key.casefold()]
        return alike if key else []

    def _as_letter(self, text: str) -> str | None:
        letter = _BARE_LETTER.fullmatch(_key(text))
        return self._by_letter.get(letter[1].upper()) if letter else None

    def _as_whole(self, text: str) -> str | None:
        """The option, if the text is nothing but its words or its letter."""
        if equal := self._equal_options(text):
            return equal[0] if len(equal) == 1 else None
        return self._as_letter(text)

    def _from_prose(self, text: str) -> str | None:
        mentions = self._mentions(text)
        # What an option itself says ("No", "The answer is blowing…") is not the reply's own grammar.
        masked = list(text)
        for mention in mentions:
            masked[mention.start : mention.end] = "_" * (mention.end - mention.start)
        frame = "".join(masked)
        chosen = [mention for mention in mentions if not _is_denied(frame, mention)]
        statements = [found for found in _STATEMENT.finditer(frame) if not _is_denied_statement(frame, found)]
        if statements:
            start = statements[-1].end()
            start += len(frame[start:]) - len(frame[start:].lstrip())
            if (stated := self._as_whole(text[start:].partition("\n")[0].rstrip("}"))) is not None:
                return stated if not _CORRECTION.search(frame, start) or _agree(chosen, start, stated) else None
            return _from_first_sentence(frame, start, chosen, stated=True)
        if (alone := self._as_whole(text.rpartition("\n")[2])) is not None and not _lists_options(text, mentions):
            return alone
        if _DOUBT.search(frame):
            return None
        return _from_first_sentence(frame, 0, chosen, stated=False)

    def _mentions(self, text: str) -> list[Mention]:
        texts = self._text_mentions(text)
        letters = []
        for match in _LETTER.finditer(text):
            start, end = match.span()
            around = [each for each in texts if each.start < end and start < each.end]
            if any(each.end - each.start > 1 for each in around) or (
                around and match["bare"] and not _labels(text, end, texts)
            ):
                continue
            letter = match[match.lastgroup or 0].upper()
            if match["bare"] and not _stands_as_letter(text, start, end, letter in self._by_letter):
                continue
            if letter not in self._by_letter and (around or not match[0].isupper()):
                continue
            texts = [each for each in texts if each not in around]
            option = self._by_letter.get(letter)
            if labelled := _labels(text, end, texts):
                texts.remove(labelled)
                same = option is not None and labelled.option in [option, *self._equal_options(option)]
                option, end = option if same else None, labelled.end
            letters.append(Mention(start, end, option, True))
        return sorted(texts + letters)

    def _text_mentions(self, text: str) -> list[Mention]:
        every_word = list(_WORD.finditer(text))
        telling = [word for word in every_word if word[0].casefold() not in _FILLERS]
        spans: dict[tuple[int, int], list[str]] = {}
        for option, key in self._keys.items():
            own = [word.casefold() for word in _WORD.findall(key)]
            # In "A minor" and "Plan A", the A is what the option says.
            says_a = "A" in _WORD.findall(key)[1:] or _NOTE_A.match(key)
            wanted = [] if says_a else [word for word in own if word not in _FILLERS]
            for start, end in _runs(telling, wanted) if wanted else _runs(every_word, own):
                if len(key) > 2 or not key.isalpha():
                    article = _ARTICLE.search(text, max(0, start - 4), start)
                    spans.setdefault((article.start() if article else start, end), []).append(option)
                elif _is_short_option(text, (start, end), key):
                    spans.setdefault((start, end), []).append(option)
        mentions: list[Mention] = []
        for (start, end), options in sorted(spans.items(), key=lambda item: (item[0][0], -item[0][1])):
            # "Rain" inside "rain and thunder" is no mention of its own.
            if not mentions or end > mentions[-1].end:
                exact = [option for option in options if self._keys[option] == text[start:end]] or options
                mentions.append(Mention(start, end, exact[0] if len(exact) == 1 else None, False))
        return mentions


def _runs(found: list[re.Match[str]], wanted: list[str]) -> Iterator[tuple[int, int]]:
    """Where these words follow each other."""
    folded = [word[0].casefold() for word in found]
    for at, word in enumerate(folded if wanted else ()):
        if word == wanted[0] and folded[at : at + len(wanted)] == wanted:
            yield found[at].start(), found[at + len(wanted) - 1].end()


def _is_short_option(text: str, span: tuple[int, int], key: str) -> bool:
    """Options such as "A", "Am" and "No" are also common words, so they count only where they stand apart."""
    start, end = span
    same_case = text[start:end] == key or (len(key) == 2 and key.casefold() == "no")
    common = key.casefold() in ("a", "i", "no", "am", "an", "it", "is", "to", "in", "on", "of", "so", "be")
    return same_case and (not common or bool(_AFTER_LETTER.match(text, end)))


def _stands_as_letter(text: str, start: int, end: int, is_option: bool) -> bool:
    before = text[max(0, start - 40) : start]
    placed = _BEFORE_LETTER.search(before if start <= 40 else f"_{before}") or _STATEMENT.search(before)
    return is_option and bool(placed) and bool(_AFTER_LETTER.match(text, end))


def _labels(text: str, end: int, texts: list[Mention]) -> Mention | None:
    """The option's text that directly follows a letter, as in "B) Woman"."""
    following = next((each for each in texts if each.start >= end), None)
    joined = following and re.fullmatch(r"[ .:)\-–—(\"']+", text[end : following.start])
    if not following or not joined:
        return None
    # In "It is B. Rain would be softer", the full stop ends a sentence.
    ends_sentence = "." in joined[0] and re.match(r" +(?:would|is|does|might|could)\b", text[following.end :])
    return None if ends_sentence else following


def _is_denied(frame: str, mention: Mention) -> bool:
    clause = _CLAUSE_START.split(frame[max(0, mention.start - _NEARBY) : mention.start])[-1]
    return bool(_NEGATION.search(clause) or _DISMISSAL.match(frame[mention.end : mention.end + 40].split(".")[0]))


def _is_denied_statement(frame: str, statement: re.Match[str]) -> bool:
    clause = _CLAUSE_START.split(frame[max(0, statement.start() - _NEARBY) : statement.start()])[-1]
    return bool(_NEGATION.search(clause) or re.search(r"\b(?:wrong|incorrect|if)\b", clause, re.I))


def _lists_options(text: str, mentions: list[Mention]) -> bool:
    """Whether the line before the last is an option too, as when a reply repeats the list."""
    lines = [line for line in re.finditer(r"[^\n]+", text) if line[0].strip()]
    if len(lines) < 2:
        return False
    start, end = lines[-2].span()
    covered = sum(each.end - each.start for each in mentions if start <= each.start < end)
    return covered > 0 and covered >= len(_key(lines[-2][0])) - 3


def _agree(mentions: list[Mention], start: int, option: str) -> bool:
    return all(each.option == option for each in mentions if each.start >= start)


def _only(mentions: list[Mention]) -> str | None:
    options = {mention.option for mention in mentions}
    return options.pop() if len(options) == 1 else None


def _from_first_sentence(frame: str, start: int, chosen: list[Mention], *, stated: bool) -> str | None:
    """The choice in the sentence at `start`. If it was not `stated` as the answer, the rest must agree."""
    later = [mention for mention in chosen if mention.start >= start]
    if not later:
        return None
    first = later[0]
    end = _SENTENCE_END.search(frame, start)
    end_at = end.start() if end else len(frame)
    if stated and first.start > end_at:
        return None
    if reason := _REASON.search(frame, first.end, max(first.end, end_at)):
        end_at = reason.start()
    sentence = [mention for mention in later if mention.start <= end_at]
    letters = [mention for mention in later if mention.by_letter]
    leads = bool(_EMPTY_LEAD.fullmatch(frame, start, first.start))
    if frame[end_at - 1 : end_at] == "?" and not stated:
        later = later[len(sentence) :]
        return _only(later)
    if first.by_letter and first in sentence and (stated or leads or len(sentence) == 1):
        offered_too = len(later) > 1 and re.fullmatch(
            r"[ ,/&)(]*(?:(?:or|and|maybe|possibly|perhaps)\b[\s,]*)*(?:an? |the )?",
            frame[first.end : later[1].start],
        )
        rivals = letters if not stated or _CORRECTION.search(frame, start) else [m for m in letters if m in sentence]
        rivals = [m for m in rivals if m in sentence or not re.match(r" (?:would|might|could)\b", frame[m.end :])]
        return _only(rivals + later[1:2] if offered_too else rivals)
    return _only(sentence if stated and not _CORRECTION.search(frame, start) else later)
