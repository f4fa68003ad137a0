"""Reads a sentence into claims, as a listener would."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from .attachment import Noun, WordGroup, groups
from .claims import CONTRADICTION, DIMENSIONS, HIGH, LOW, MEDIUM, PITCH, PITCH_RANGE, RATE, VOLUME, Claim
from .phrases import phrases, spread_of
from .tokens import Token, fits, tokenize
from .vocabulary import (
    AMOUNT,
    HEIGHT,
    LIVELINESS,
    MIDDLE,
    OTHER,
    RANGE,
    SCALE,
    SIZE,
    SPEAKER,
    SPEECH,
    SPREADS,
    STEADINESS,
    VARIATION,
    VARYING,
    VOICE,
)

_LEVEL_SENSES = (HEIGHT, MIDDLE, SCALE)
_NEED_A_SUBJECT = (*_LEVEL_SENSES, STEADINESS)
_VAGUE = (VOICE, SPEECH, SPEAKER, None)


class Attribution(NamedTuple):
    """A quality said of a subject."""

    quality: Token
    subject: str | None = None
    is_next_to_it: bool = False


class Rating(NamedTuple):
    """A quality said of a dimension. A hint gives way to any rating that is not one."""

    dimension: str
    quality: Token
    is_hint: bool = False


def read_claims(sentence: str) -> dict[str, Claim]:
    """What the sentence says of each dimension that it mentions."""
    ratings = _Listener().hear(groups(phrases(tokenize(sentence))))
    claims = {name: _claim([each for each in ratings if each.dimension == name]) for name in DIMENSIONS}
    return {name: claim for name, claim in claims.items() if claim}


def _claim(ratings: list[Rating]) -> Claim | None:
    stated = [each for each in ratings if not each.quality.negated]
    outright = [each for each in stated if not each.is_hint]
    # Of two hints, as in "a measured, deliberate pace", the one that leans a way says more.
    leaning = [each for each in stated if each.quality.level != MEDIUM]
    if counted := [each.quality for each in outright or leaning or stated]:
        if len({quality.level for quality in counted}) > 1:
            return Claim(CONTRADICTION)
        return Claim(counted[0].level, all(quality.hedged for quality in counted))

    # "Not loud" leaves two levels open. "Neither loud nor soft" and "does not vary much" leave one.
    denied = [each.quality for each in ratings]
    hedged = any(quality.hedged for quality in denied)
    if {quality.level for quality in denied} == {LOW, HIGH}:
        return Claim(MEDIUM, hedged)
    lacks_movement = (each.level == HIGH and each.sense in (AMOUNT, SIZE, VARYING, LIVELINESS) for each in denied)
    return Claim(LOW, hedged) if any(lacks_movement) and ratings[0].dimension in SPREADS else None


def _topic(subject: str) -> str:
    return subject.partition("_")[0]


def _rating(quality: Token, subject: str | None, is_next_to_it: bool = False) -> Rating | None:
    """What a quality says when it describes this subject."""
    sense = quality.sense
    assert sense
    if sense.alone and not is_next_to_it and subject not in (OTHER, VOLUME):
        return Rating(sense.alone, quality)
    if subject and subject in sense.on:
        return Rating(sense.on[subject], quality)
    if subject in sense.hints:
        return Rating(sense.hints[subject], quality, is_hint=True)
    # "Loud music" and "a slow change in pitch" are not about the speaker's volume and rate.
    if sense.alone and not (is_next_to_it and subject == OTHER):
        return Rating(sense.alone, quality)
    return None


class _Listener:
    """Goes through a sentence's groups in order, and keeps in mind what it is speaking of."""

    def __init__(self) -> None:
        self._ratings: list[Rating] = []
        self._rated: set[str] = set()
        # Which of pitch, volume and rate came up last: what a bare "variation" refers to.
        self._topics: list[str] = []
        # What a quality without a noun may be about.
        self._subjects: list[str] = []
        # The last quality heard, and the nouns after it that it described.
        self._qualities: list[Token] = []
        self._ahead: list[Noun] = []
        self._resolved: dict[Noun, list[str]] = {}

    def hear(self, sentence: list[WordGroup]) -> list[Rating]:
        described = {noun for group in sentence for noun in (*group.left, *group.right)}
        for group in sentence:
            if group.nouns:
                self._hear_nouns(group, described)
            else:
                self._hear_qualities(group)
        return self._ratings

    def _resolve(self, nouns: list[Noun]) -> list[str]:
        """The nouns' subjects, with a bare "variation" or "range" tied to the topic before it."""
        topics = self._topics
        for noun in nouns:
            if noun not in self._resolved:
                if noun.subjects == (RANGE,):
                    self._resolved[noun] = [spread_of(VOLUME if topics == [VOLUME] else PITCH, RANGE)]
                elif noun.subjects == (VARIATION,):
                    self._resolved[noun] = [spread_of(topic, VARIATION) for topic in topics] or [OTHER]
                else:
                    self._resolved[noun] = list(noun.subjects)
            topics = _topics_of(self._resolved[noun]) or topics
        return [subject for noun in nouns for subject in self._resolved[noun]]

    def _hear_nouns(self, group: WordGroup, described: set[Noun]) -> None:
        self._resolve(group.nouns)
        # After "a high pitch and a volume", the talk is of the volume.
        self._subjects = self._resolve([noun for noun in group.nouns if noun not in self._ahead] or group.nouns)
        if topics := _topics_of(self._subjects):
            self._topics = topics
        elif not self._topics and VOICE in self._subjects:
            self._topics = [PITCH]
        if group.nouns[0] in described:
            return
        if fits(".* LIKEWISE THE?", group.before):
            self._add([_rating(quality, subject) for quality in self._qualities for subject in self._subjects])
        elif fits(".* WITH", group.before) and fits("((COMMA|AND|BREAK|AT) .*)?", group.after):
            # "With fluctuations in volume" says that there is something to notice.
            present = Token("QUALITY", sense=AMOUNT, level=HIGH)
            self._add([Rating(each, present, is_hint=True) for each in self._subjects if each.endswith(VARIATION)])

    def _hear_qualities(self, group: WordGroup) -> None:
        attributions = list(self._attributions(group))
        heard = [_rating(*attribution) for attribution in attributions]
        dimensions = [each.dimension for each in heard if each and not _borrows_its_topic(each)]
        topics = _topics_of([each for each in dimensions if each not in SPREADS] or dimensions)
        main = next((topic for topic in (PITCH, VOLUME, RATE) if topic in topics), None)
        for index, attribution in enumerate(attributions):
            if main and attribution.subject in _VAGUE:
                partner = heard[index - 1] if index and _is_paired(group, attribution.quality) else None
                topic = _topic(partner.dimension) if partner else main
                heard[index] = _among_others(attribution, group, topic) or heard[index]
        self._add(heard)
        self._qualities, self._ahead = group.tokens[-1:], group.right
        if main and all(attribution.subject in _VAGUE for attribution in attributions):
            self._topics = self._subjects = [main]
        elif main and main not in self._topics and not group.right:
            self._topics = [main]

    def _attributions(self, group: WordGroup) -> Iterator[Attribution]:
        """Each quality with each subject that it describes."""
        qualities = [token for token in group.tokens if token.kind == "QUALITY"]
        left, right = self._resolve(group.left), self._resolve(group.right)
        if len(left) == len(qualities) and fits("COMMA? RESPECTIVELY .*", group.after):
            yield from map(Attribution, qualities, left)
            return
        if right and self._names_a_level(group, qualities[-1]):
            is_bare = group.right[0].subjects == (RANGE,)
            right = (self._topics if is_bare and self._topics else [PITCH]) + right[1:]
        # Between two nouns, the qualities after the last comma, "and" or "but" belong to the second.
        joints = [n for n, token in enumerate(group.tokens) if token.kind in ("COMMA", "AND", "BUT")]
        first_right = joints[-1] if left and joints else 0
        ends_in_a_word = fits("WORD .*", group.after)
        nearby = self._subjects if group.is_nearby else []
        for index, quality in enumerate(group.tokens):
            if quality.kind != "QUALITY":
                continue
            is_last = index == len(group.tokens) - 1
            if right and (index >= first_right or not any(_rating(quality, each) for each in left)):
                subjects, is_next = right, is_last and not group.after
                if not is_last and quality.sense is HEIGHT and qualities[-1].sense not in _LEVEL_SENSES:
                    subjects = [_topic(each) for each in right]  # "a high, narrow pitch range"
            elif is_last and ends_in_a_word and quality.sense in _NEED_A_SUBJECT and (index or not left):
                subjects, is_next = [OTHER], False  # "high stakes"
            else:
                subjects, is_next = left or self._left_open(nearby, group, quality), bool(left) and index == 0
            yield from [Attribution(quality, each, is_next and each == subjects[0]) for each in subjects] or [
                Attribution(quality)
            ]

    def _names_a_level(self, group: WordGroup, quality: Token) -> bool:
        """A pitch "in the upper range" is high, whatever its range."""
        subjects = group.right[0].subjects
        if subjects not in ((RANGE,), (PITCH_RANGE,)) or not fits(".* (IN|AT) THE?", group.before):
            return False
        is_unrated = subjects == (RANGE,) and not self._rated & set(self._topics)
        return quality.sense is HEIGHT or (quality.level == MEDIUM and is_unrated)

    def _left_open(self, subjects: list[str], group: WordGroup, quality: Token) -> list[str]:
        """In "at a fast pace, high and loud" the pace has its level already, so something else is high."""
        if quality.sense and quality.sense.alone:
            return []
        if quality.sense in _LEVEL_SENSES and self._rated & set(subjects):
            return [_topic(each) for each in subjects] if fits(".* THAT .*", group.before) else [SPEECH]
        return [each for each in subjects if each != OTHER]

    def _add(self, heard: list[Rating | None]) -> None:
        ratings = [each for each in heard if each]
        self._ratings += ratings
        self._rated |= {each.dimension for each in ratings if not each.quality.negated}


def _among_others(attribution: Attribution, group: WordGroup, topic: str) -> Rating | None:
    """A quality without a clear subject is understood from the others in its list, which are about this topic."""
    quality, suffix = attribution.quality, group.tokens[-1].text
    if quality.sense in (STEADINESS, VARYING):
        return Rating(spread_of(topic, VARIATION), quality, is_hint=True)  # "a loud, steady voice"
    if quality.sense in _LEVEL_SENSES and suffix in ("pitched", "paced") and attribution.subject is None:
        return _rating(quality, PITCH if suffix == "pitched" else RATE)  # "low- or high-pitched"
    if quality.sense is HEIGHT and attribution.subject != VOICE:
        return _rating(quality, SPEECH)  # "low and slow"
    return None


def _is_paired(group: WordGroup, quality: Token) -> bool:
    """As "steady" is with "loud" in "high, loud and steady"."""
    return any(token is quality and joint.kind in ("AND", "BUT") for joint, token in itertools.pairwise(group.tokens))


def _borrows_its_topic(rating: Rating) -> bool:
    return rating.is_hint and rating.quality.sense in (STEADINESS, VARYING)


def _topics_of(subjects: list[str]) -> list[str]:
    return list(dict.fromkeys(_topic(subject) for subject in subjects if subject in DIMENSIONS))
