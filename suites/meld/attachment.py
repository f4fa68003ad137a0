"""Finds the noun that each quality describes: the one before it, the one after it, or none."""

import itertools
from dataclasses import dataclass, field

from .tokens import Token, fits, pattern, shape
from .vocabulary import SPEAKER, SPEECH, VOICE

_JOINT = "(COMMA|AND|OR|BUT)"
# Qualities in a row, perhaps with adjectives among them that we do not know; or nouns in a row.
_LISTS = f"""
    QUALITY (({_JOINT}{{1,2}} WORD){{0,2}} {_JOINT}{{0,3}} THE? QUALITY)*
    | NOUN ((COMMA|AND|OR){{1,2}} THE? NOUN)*
"""
_BEFORE_ITS_NOUN = f"({_JOINT}{{1,2}} WORD){{0,2}} WORD{{0,2}} | IN? THE?"
_VERB = "(COMMA? THAT)? WORD? IS+ (WORD{0,2} | (AT|IN|TO) THE? | THE) (WORD " + _JOINT + "{1,2}){0,2} | THAT?"
_NEARBY = f"({_JOINT}|THAT|IS|AT|IN|TO|THE|WITH){{0,5}} | THAT? WORD{{1,2}} (AT|IN|TO)? THE?"
_PERSONS = {VOICE, SPEECH, SPEAKER}


@dataclass(eq=False)
class Noun:
    """`joint` is what stands between this noun and the one before it in a list."""

    subjects: tuple[str, ...]
    joint: list[Token]


@dataclass(eq=False)
class WordGroup:
    """A list of qualities or of nouns. `before` holds the tokens since the previous group."""

    before: list[Token]
    tokens: list[Token]
    after: list[Token] = field(default_factory=list)
    nouns: list[Noun] = field(default_factory=list)
    # For qualities: the nouns on either side that they may describe.
    left: list[Noun] = field(default_factory=list)
    right: list[Noun] = field(default_factory=list)

    @property
    def is_nearby(self) -> bool:
        """Whether only small words part this group from the previous one."""
        return fits(_NEARBY, self.before)


def groups(tokens: list[Token]) -> list[WordGroup]:
    found = _lists(tokens)
    for previous, group, following in zip([None, *found], found, [*found[1:], None], strict=False):
        if not group.nouns:
            if following and fits(_BEFORE_ITS_NOUN, following.before):
                group.right = _sharing(following.nouns)
            if previous and fits(_VERB, group.before):
                group.left = previous.nouns
    for index, group in enumerate(found):
        if group.left and group.right:
            _choose_side(group, found[index - 2] if index > 1 else None, found[index + 2 : index + 3])
    for first, nouns, last in zip(found, found[1:], found[2:], strict=False):
        if first.right and last.left and len(nouns.nouns) > 1:
            _divide(first, nouns.nouns, last)
    return found


def _lists(tokens: list[Token]) -> list[WordGroup]:
    found: list[WordGroup] = []
    at = 0
    for match in pattern(_LISTS).finditer(shape(tokens)):
        before, listed, at = tokens[at : match.start()], tokens[match.start() : match.end()], match.end()
        found += _noun_lists(before, listed) if listed[0].kind == "NOUN" else [WordGroup(before, listed)]
    for group, after in zip(found, [*(group.before for group in found[1:]), tokens[at:]], strict=False):
        group.after = after
    return found


def _noun_lists(joint: list[Token], listed: list[Token]) -> list[WordGroup]:
    """Pitch, tone and pace make a list, but the speaker is never part of one."""
    found: list[WordGroup] = []
    for token in listed:
        if token.kind != "NOUN":
            joint = [*joint, token]
            continue
        if found and not {SPEAKER, SPEECH} & {*token.subjects, *found[-1].nouns[-1].subjects}:
            found[-1].nouns.append(Noun(token.subjects, joint))
        else:
            found.append(WordGroup(joint, [token], nouns=[Noun(token.subjects, [])]))
        joint = []
    return found


def _sharing(nouns: list[Noun]) -> list[Noun]:
    """An adjective describes the nouns of a list up to one that has an article of its own."""
    return list(itertools.takewhile(lambda noun: not fits(".* THE", noun.joint), nouns))


def _choose_side(group: WordGroup, earlier: WordGroup | None, later: list[WordGroup]) -> None:
    """For qualities between two nouns. If both sides stay, the last qualities go right and the others left."""
    has_verb = any(token.kind == "IS" for token in group.before)
    is_person = set(group.left[-1].subjects) <= _PERSONS
    if not has_verb and (is_person or (earlier and earlier.right)):
        group.left = []  # "high pitch low volume"
    elif not fits("WORD* | IN THE?", group.after):
        group.right = []  # "the pitch is high, raspy voice"
    elif later and later[0].left and not is_person and not group.after and len(group.tokens) == 1:
        # "pitch high volume low", unless the word cannot describe the first noun: "pitch barely changes at all".
        sense = group.tokens[0].sense
        if sense and group.left[-1].subjects[0] in sense.on:
            group.right = []


def _divide(first: WordGroup, nouns: list[Noun], last: WordGroup) -> None:
    """Shares out a list with qualities on both sides, as in "with a high pitch, volume and pace are moderate"."""
    verb = next((token for token in last.before if token.kind == "IS"), None)
    is_plural = verb is not None and verb.text.isalpha() and not verb.text.endswith("s")
    if is_plural:
        at = next((n for n, noun in enumerate(nouns) if fits(".* THE", noun.joint)), 0)
        if not at and fits("COMMA", nouns[1].joint) and not fits(".* THAT .*", last.before):
            at = 1
    else:
        at = len(nouns) - 1
    if at:
        first.right, last.left = first.right[:at], nouns[at:]
