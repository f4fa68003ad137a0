"""What a reply in sentences says about the options that it names."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterable, Sequence

from .languages import finder, phrases
from .mentions import ADVERBS, Mention, MentionFinder

_STATEMENT = re.compile(rf"{phrases('states')} ?:?\s?")
_CONFIRMATION = re.compile(rf"[ ,)\"']{{0,3}}{phrases('confirms')}(?! ?[?吗嗎か])")
# "This answer is based on…" gives no answer, and takes none back.
_REMARK = re.compile(
    r"(?:correct|based|consistent|supported|derived|obtained|determined|found|explained|chosen|because|as follows)\b"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])[\"')]? |\n|(?<=。)|(?<=[!?])(?=\w)")
_CLAUSE_START = re.compile(
    rf"[.;:!?\n。]|, (?=(?i:it|this|that|I)\b)|,(?=[^\x00-\x7f])| [-–—] |{phrases('contrasts', 'concludes')}"
)
_NEGATION, _SUPPOSITION, _DECLINING = finder("denies"), finder("supposes"), finder("declines")
_UNSURE = finder("is_unsure")
_CORRECTION, _REASON, _CONCLUSION = finder("corrects"), finder("explains"), finder("concludes")
_DISMISSAL = re.compile(rf"[^\w.。\n]{{0,6}}{phrases('dismisses')}")
_DISMISSAL_OF_ALL = re.compile(rf"[^\w.。\n]{{0,6}}{phrases('dismisses_all')}")
# In "This is wrong because…", "this" tends to be what the option says, as when the question asks for the false one.
_RETRACTION = re.compile(rf"{phrases('retracts')}(?=[.!,;。\n]|\Z| [-–—])|(?i:\bthat(?: answer)?(?: is|'s) wrong\b)")
_BEFORE_RETRACTION = re.compile(
    r"(?:[^.!?\n。]*+[.!?\n。]|[^.!?\n。,;]*+[,;]|\W)?"
    rf"(?:\W|{phrases('contrasts', 'corrects')}|(?i:no|hmm|well|oh)\b)*+"
)
_MATCHING = re.compile(r"\b(?:correspond(?:s|ing) to|match(?:es|ing)|which is) _")
_EMPTY_LEAD = re.compile(rf"{ADVERBS}[\s\"'$]*", re.I)
_ALTERNATIVE = re.compile(
    rf"[ ,/&)($]*(?:(?:{phrases('joins', 'corrects')}|possibly)[ ,]*){{0,3}}(?:(?:an?|the|la|le|el) )?[$(]*"
)
_QUESTION_MARK = re.compile(r"[ )\"']{0,2}(?:です|でしょう)?[か吗嗎]?\?")
_DENIED_AT_ONCE = re.compile(r"(?:not|unlikely to be|anything but|hardly) _")
_HYPOTHETICAL = re.compile(r" (?:would|might|could)\b")
_LINE_OPENING = re.compile(r"(?:^|\n)[-#>$\"' ]*\Z")
_LINE_CLOSING = re.compile(r"[.,;!)}$\"' 。]*(?:\n|\Z)")
# How far a "not" reaches.
_NEARBY = 200


class Prose:
    """A plain text, with its mentions of options and its statements of an answer.

    Each kind of phrase is sought once in the whole text, so that the time taken is linear in its length.
    """

    def __init__(self, text: str, options: Sequence[str], letters_first: bool) -> None:
        self._options = options
        self._statements = list(_STATEMENT.finditer(text))
        self._mentions = MentionFinder(text, options, [each.span() for each in self._statements], letters_first).find()
        # Each mention becomes underscores, so that an option such as "No" is not read as a denial.
        self._masked_text = _masked(text, self._mentions)

    @functools.cached_property
    def answer_start(self) -> int | None:
        """Where the last answer that the reply states begins."""
        confirmed = [each.start for each in self._mentions if self._is_confirmed(each)]
        return max(self._stated_starts + confirmed, default=None)

    def is_taken_back(self, start: int, option: str) -> bool:
        """Whether a reply that gave this option at `start` goes on to another, or to none."""
        if any(each.option == option and self._is_stated_to_be_wrong(each) for each in self._mentions_from(start)):
            return True
        if self._is_retracted(start, option):
            return True
        last_line = self._choice_on_its_own_line()
        if last_line and last_line.start > start and last_line.option != option and self._ends_reply(last_line):
            return True
        correction = _CORRECTION.search(self._masked_text, start)
        if correction is None:
            return False
        if _DECLINING.search(self._masked_text, correction.end()):
            return True
        since = self._chosen_from(max(start, self._clause_start(correction.start())))
        # A second look that ends in "Yes, B." takes nothing back.
        if since and since[-1].option == option and self._closes_reply(since[-1]):
            return self._has_alternative(since[-1])
        return any(each.option != option for each in since)

    def is_listed(self, start: int) -> bool:
        """Whether the option at `start` is offered together with another."""
        return any(each.start <= start + 1 and self._has_alternative(each) for each in self._mentions_from(start)[:1])

    def stated_choice(self, start: int) -> Mention | None:
        """The one option in the sentence that begins at `start`."""
        later = self._chosen_from(start)
        sentence = self._first_sentence(start, later)
        if not sentence or _DECLINING.search(self._masked_text, start, sentence[0].start):
            return None
        if self._has_alternative(sentence[0]) or self._is_asked(sentence[0]):
            return None
        return _only([each for each in sentence if each.by_letter] if sentence[0].by_letter else sentence)

    def unstated_choice(self) -> Mention | None:
        """A line that is only a choice, or else a conclusion, or else the one option that is named and not denied."""
        if own_line := self._choice_on_its_own_line():
            return own_line
        if _DECLINING.search(self._masked_text) and not self._only_hedges():
            return None
        return self._only_choice() or self._concluding_choice()

    def last_line_after(self, start: int) -> Mention | None:
        """After a statement that came to nothing: a line that is only a choice, at the end or after a colon."""
        own_line = self._choice_on_its_own_line()
        if own_line is None or own_line.start <= self._sentence_end(start):
            return None
        return own_line if self._ends_reply(own_line) or self._masked_text.endswith(":\n", 0, own_line.start) else None

    def _only_hedges(self) -> bool:
        """Whether the reply opens with a line that is only a labelled option, and then says that it cannot be sure."""
        first = self._mentions[0] if self._mentions else None
        if first is None or not first.by_letter or not self._fills_line(first):
            return False
        if any(map(str.isalnum, self._masked_text[: first.start])) or self.is_taken_back(
            first.start, first.option or ""
        ):
            return False
        if any(each.by_letter and each.option != first.option for each in self._mentions):
            return False
        return not _DECLINING.search(_UNSURE.sub("", self._masked_text))

    def _only_choice(self) -> Mention | None:
        chosen = self._chosen_from(0)
        sentence = self._first_sentence(0, chosen)
        if self._masked_text[: self._sentence_end(0)].endswith("?"):
            return _only(each for each in chosen[len(sentence) :] if not self._is_asked(each))
        if not sentence or not sentence[0].by_letter:
            return _only(chosen)
        if len(sentence) > 1 and not _EMPTY_LEAD.fullmatch(self._masked_text, 0, sentence[0].start):
            return _only(chosen)
        # A reply that opens with a letter may name other options' texts as it explains.
        if self._has_alternative(sentence[0]):
            return None
        letters = (each for each in chosen if each.by_letter)
        return _only(
            each for each in letters if each <= sentence[-1] or not _HYPOTHETICAL.match(self._masked_text, each.end)
        )

    def _concluding_choice(self) -> Mention | None:
        """The letter in a last sentence such as "Thus it is 1.9, which is option D"."""
        ends = [each.end() for each in _SENTENCE_END.finditer(self._masked_text, 0, len(self._masked_text) - 1)]
        if not ends or self._masked_text.endswith("?") or _CORRECTION.search(self._masked_text, ends[-1]):
            return None
        sentence = self._chosen_from(ends[-1])
        if not any(each.by_letter for each in sentence):
            return None
        if _CONCLUSION.match(self._masked_text, ends[-1]):
            return _only(sentence)
        is_only_letter = _only(each for each in self._chosen_from(0) if each.by_letter)
        return _only(sentence) if is_only_letter and _MATCHING.search(self._masked_text, ends[-1]) else None

    def _choice_on_its_own_line(self) -> Mention | None:
        """The last line that is only a choice, if it is no part of a list and no other letter follows."""
        line = next((each for each in reversed(self._mentions) if self._fills_line(each)), None)
        if line is None or any(each.by_letter and each.option != line.option for each in self._chosen_from(line.end)):
            return None
        line_start = max(0, self._masked_text.rfind("\n", 0, line.start))
        lead_start = self._masked_text.rfind("\n", 0, line_start) + 1
        lead = self._masked_text[lead_start:line_start]
        if lead.endswith(":"):
            clause = _CLAUSE_START.split(lead[:-1])[-1]
            is_offered = not _NEGATION.search(clause) and not self._is_denied(line)
            return line if is_offered and (line.by_letter or self._ends_reply(line)) else None
        openers = [each for each in self._mentions if each.start < line.start and self._opens_line(each)]
        is_listed = openers and openers[-1].start >= lead_start and self._fills_line(openers[-1])
        is_heading = (
            any(each.by_letter and each.option != line.option for each in openers) and line.end - line.start > 3
        )
        return line if self._ends_reply(line) and not is_listed and not is_heading else None

    def _first_sentence(self, start: int, later: list[Mention]) -> list[Mention]:
        """The mentions in the sentence at `start`, up to the reason that it gives."""
        end = self._sentence_end(start)
        if later and (reason := _REASON.search(self._masked_text, later[0].end, max(later[0].end, end))):
            end = reason.start()
        return [each for each in later if each.start < end]

    def _sentence_end(self, start: int) -> int:
        end = _SENTENCE_END.search(self._masked_text, start + 1)
        return end.start() if end else len(self._masked_text)

    def _has_alternative(self, mention: Mention) -> bool:
        """Whether another option is offered with it: "A or B", or one to a line."""
        index = bisect.bisect_left(self._mentions, (mention.start,))
        for first, second in itertools.pairwise(self._mentions[max(0, index - 1) : index + 2]):
            is_next_line = first == mention and self._masked_text.count("\n", first.end, second.start) == 1
            is_joined = _ALTERNATIVE.fullmatch(self._masked_text, first.end, second.start) or (
                is_next_line and self._begins_list(first, second) and self._fills_line(second)
            )
            if is_joined and first.option != second.option and not any(map(self._is_denied, (first, second))):
                return True
        return False

    def _begins_list(self, first: Mention, second: Mention) -> bool:
        """A list of the options may begin on the line of "Answer:", and then it goes in their order."""
        in_order = any((first.option, second.option) == pair for pair in itertools.pairwise(self._options))
        return (in_order or self._opens_line(first)) and bool(_LINE_CLOSING.match(self._masked_text, first.end))

    def _mentions_from(self, start: int) -> list[Mention]:
        return self._mentions[bisect.bisect_left(self._mentions, (start,)) :]

    def _chosen_from(self, start: int) -> list[Mention]:
        return [each for each in self._mentions_from(start) if not self._is_denied(each)]

    def _is_retracted(self, start: int, option: str) -> bool:
        """Whether "That is wrong" follows this option, or follows `start` where the option stood before the text."""
        later = self._mentions_from(start)
        if any(each.option == option and each.end in self._retracted_ends for each in later):
            return True
        return start == 0 and 0 in self._retracted_ends

    def _gives_answer(self, statement: re.Match[str]) -> bool:
        start, end = statement.span()
        if self._masked_text[start] == "_" or _REMARK.match(self._masked_text, end) or end == len(self._masked_text):
            return False
        lead_start = start - len(self._since_comma(start))
        if _latest(self._statement_denials, start - 1) >= lead_start or self._is_supposed(start):
            return False
        # "The answer is not B" says what it is not.
        return not _DENIED_AT_ONCE.match(self._masked_text, end)

    def _is_confirmed(self, mention: Mention) -> bool:
        if not _CONFIRMATION.match(self._masked_text, mention.end) or self._is_denied(mention):
            return False
        return not _DECLINING.search(self._since_comma(mention.start))

    def _is_denied(self, mention: Mention) -> bool:
        """Whether it is denied or only supposed. A denial lasts until its clause ends or an answer is stated."""
        if mention in self._dismissed or mention.end in self._retracted_ends or self._is_supposed(mention.start):
            return True
        reach = max(self._clause_start(mention.start), _latest(self._stated_starts, mention.start) + 1)
        return _latest(self._negation_ends, mention.start) >= reach

    def _is_supposed(self, place: int) -> bool:
        latest = _latest(self._supposition_ends, place)
        return latest >= self._clause_start(place) and "," not in self._masked_text[latest:place]

    def _is_stated_to_be_wrong(self, mention: Mention) -> bool:
        return self._masked_text.endswith("answer is not ", 0, mention.start)

    def _is_asked(self, mention: Mention) -> bool:
        return bool(_QUESTION_MARK.match(self._masked_text, mention.end)) and not (mention.option or "").endswith("?")

    def _clause_start(self, place: int) -> int:
        return max(0, place - _NEARBY, _latest(self._clause_starts, place))

    def _since_comma(self, place: int) -> str:
        return self._masked_text[self._clause_start(place) : place].rpartition(",")[2]

    @functools.cached_property
    def _stated_starts(self) -> list[int]:
        return [each.end() for each in self._statements if self._gives_answer(each)]

    @functools.cached_property
    def _dismissed(self) -> set[Mention]:
        """In "A, B and C are wrong", the dismissal reaches back through the list, but not to a stated answer."""
        dismissed, stated = set(), set(self._stated_starts)
        list_start = None
        for each in reversed(self._mentions):
            is_in_list = _DISMISSAL_OF_ALL.match(self._masked_text, each.end) or (
                list_start
                and each.start not in stated
                and _ALTERNATIVE.fullmatch(self._masked_text, each.end, list_start)
            )
            list_start = each.start if is_in_list else None
            if is_in_list or _DISMISSAL.match(self._masked_text, each.end):
                dismissed.add(each)
        return dismissed

    @functools.cached_property
    def _retracted_ends(self) -> set[int]:
        """The ends of the mentions that "That is wrong" follows, directly or after the rest of their sentence."""
        ends, found = [0, *(each.end for each in self._mentions)], set()
        for retraction in _RETRACTION.finditer(self._masked_text):
            end = _latest(ends, retraction.start())
            is_near = retraction.start() - end < _NEARBY
            if is_near and _BEFORE_RETRACTION.fullmatch(self._masked_text, end, retraction.start()):
                found.add(end)
        return found

    @functools.cached_property
    def _clause_starts(self) -> list[int]:
        return [each.end() for each in _CLAUSE_START.finditer(self._masked_text)]

    @functools.cached_property
    def _negations(self) -> list[re.Match[str]]:
        return list(_NEGATION.finditer(self._masked_text))

    @functools.cached_property
    def _negation_ends(self) -> list[int]:
        return [each.end() for each in self._negations]

    @functools.cached_property
    def _statement_denials(self) -> list[int]:
        """Where the negations begin that can cancel a statement. "No" cannot: it is also Portuguese for "in the"."""
        return [each.start() for each in self._negations if each[0].lower() != "no"]

    @functools.cached_property
    def _supposition_ends(self) -> list[int]:
        return [each.end() for each in _SUPPOSITION.finditer(self._masked_text)]

    def _opens_line(self, mention: Mention) -> bool:
        return bool(_LINE_OPENING.search(self._masked_text, max(0, mention.start - 8), mention.start))

    def _fills_line(self, mention: Mention) -> bool:
        return self._opens_line(mention) and bool(_LINE_CLOSING.match(self._masked_text, mention.end))

    def _closes_reply(self, mention: Mention) -> bool:
        return bool(_LINE_CLOSING.fullmatch(self._masked_text, mention.end))

    def _ends_reply(self, mention: Mention) -> bool:
        return "\n" not in self._masked_text[mention.end :]


def _latest(places: list[int], limit: int) -> int:
    """The last of these ascending places that is not past the limit, or -1."""
    index = bisect.bisect_right(places, limit)
    return places[index - 1] if index else -1


def _masked(text: str, mentions: Iterable[Mention]) -> str:
    pieces, done = [], 0
    for mention in mentions:
        pieces += [text[done : mention.start], "_" * (mention.end - mention.start)]
        done = mention.end
    return "".join([*pieces, text[done:]])


def _only(mentions: Iterable[Mention]) -> Mention | None:
    """The first, if all name one option."""
    listed = list(mentions)
    return listed[0] if len({each.option for each in listed}) == 1 else None
