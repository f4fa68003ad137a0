"""Reads a sentence into claims, as a listener would."""

from collections.abc import Iterator
from typing import NamedTuple

from .attachment import Group, Noun, groups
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
_VAGUE = (VOICE, SPEECH, SPEAKER, None)


class Mention(NamedTuple):
    dimension: str
    quality: Token
    is_hint: bool = False


def read_claims(sentence: str) -> dict[str, Claim]:
    """What the sentence says of each dimension that it mentions."""
    mentions = _Listener().hear(groups(phrases(tokenize(sentence))))
    claims = {name: _claim([each for each in mentions if each.dimension == name]) for name in DIMENSIONS}
    return {name: claim for name, claim in claims.items() if claim}


def _claim(mentions: list[Mention]) -> Claim | None:
    stated = [each for each in mentions if not each.quality.negated]
    hints = [each for each in stated if each.quality.level != MEDIUM] or stated
    if counted := [each.quality for each in [each for each in stated if not each.is_hint] or hints]:
        if len({quality.level for quality in counted}) > 1:
            return Claim(CONTRADICTION)
        return Claim(counted[0].level, all(quality.hedged for quality in counted))

    # "Not loud" leaves two levels open. "Neither loud nor soft" and "does not vary much" leave one.
    denied = [each.quality for each in mentions]
    hedged = any(quality.hedged for quality in denied)
    if {quality.level for quality in denied} == {LOW, HIGH}:
        return Claim(MEDIUM, hedged)
    lacks_movement = (each.level == HIGH and each.sense in (AMOUNT, SIZE, VARYING, LIVELINESS) for each in denied)
    return Claim(LOW, hedged) if any(lacks_movement) and mentions[0].dimension in SPREADS else None


def _topic(subject: str) -> str:
    return subject.partition("_")[0]


def _mention(quality: Token, subject: str | None, *, is_next_to_it: bool = False) -> Mention | None:
    """What a quality says when it describes this subject."""
    sense = quality.sense
    assert sense
    if sense.alone and not is_next_to_it and subject not in (OTHER, VOLUME):
        return Mention(sense.alone, quality)
    if subject in sense.on:
        return Mention(sense.on[subject], quality)
    if subject in sense.hints:
        return Mention(sense.hints[subject], quality, is_hint=True)
    # "Loud music" and "a slow change in pitch" are not about the speaker's volume and rate.
    if sense.alone and not (is_next_to_it and subject == OTHER):
        return Mention(sense.alone, quality)
    return None


class _Listener:
    """Goes through a sentence's groups in order, and keeps in mind what it is speaking of."""

    def __init__(self) -> None:
        self._mentions: list[Mention] = []
        self._rated: set[str] = set()
        # Which of pitch, volume and rate came up last: what a bare "variation" refers to.
        self._topics: list[str] = []
        # What a quality without a noun may be about.
        self._subjects: list[str] = []
        # The last quality heard, and the nouns after it that it described.
        self._qualities: list[Token] = []
        self._ahead: list[Noun] = []
        self._resolved: dict[Noun, list[str]] = {}

    def hear(self, sentence: list[Group]) -> list[Mention]:
        described = {noun for group in sentence for noun in (*group.left, *group.right)}
        for group in sentence:
            if group.nouns:
                self._hear_nouns(group, described)
            else:
                self._hear_qualities(group)
        return self._mentions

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

    def _hear_nouns(self, group: Group, described: set[Noun]) -> None:
        self._resolve(group.nouns)
        # After "a high pitch and a volume", the talk is of the volume.
        self._subjects = self._resolve([noun for noun in group.nouns if noun not in self._ahead] or group.nouns)
        self._topics = _topics_of(self._subjects) or self._topics or [PITCH] * (VOICE in self._subjects)
        if group.nouns[0] in described:
            return
        if fits(".* LIKEWISE THE?", group.before):
            self._add([_mention(quality, subject) for quality in self._qualities for subject in self._subjects])
        elif fits(".* WITH", group.before) and fits("((COMMA|AND|BREAK|AT) .*)?", group.after):
            # "With fluctuations in volume" says that there is something to notice.
            present = Token("QUALITY", sense=AMOUNT, level=HIGH)
            self._add([Mention(each, present, is_hint=True) for each in self._subjects if each.endswith(VARIATION)])

    def _hear_qualities(self, group: Group) -> None:
        pairs = list(self._pairs(group))
        heard = [_mention(quality, subject, is_next_to_it=is_next) for quality, subject, is_next in pairs]
        settled = [each.dimension for each in heard if each and not _is_vague(each)]
        topics = _topics_of([each.dimension for each in heard if each and each.dimension not in SPREADS] or settled)
        main = next((topic for topic in (PITCH, VOLUME, RATE) if topic in topics), None)
        for index, (quality, subject, _) in enumerate(pairs):
            # What is steady in "a loud, steady voice" is the volume.
            if main and subject in _VAGUE and quality.sense in (STEADINESS, VARYING):
                heard[index] = Mention(spread_of(main, VARIATION), quality, is_hint=True)
            elif subject is None and group.tokens[-1].text in ("pitched", "paced") and heard[index] is None:
                heard[index] = _mention(quality, PITCH if group.tokens[-1].text == "pitched" else RATE)
            elif main and subject in (SPEAKER, None) and quality.sense is HEIGHT:
                heard[index] = _mention(quality, SPEECH)  # "low and slow"
        self._add(heard)
        self._qualities, self._ahead = group.tokens[-1:], group.right
        if main and all(subject in _VAGUE for _, subject, _ in pairs):
            self._topics = self._subjects = [main]
        elif main and main not in self._topics and not group.right:
            self._topics = [main]

    def _pairs(self, group: Group) -> Iterator[tuple[Token, str | None, bool]]:
        """Each quality with each subject that it describes, and whether it is the nearest to that subject."""
        qualities = [token for token in group.tokens if token.kind == "QUALITY"]
        left, right = self._resolve(group.left), self._resolve(group.right)
        if len(left) == len(qualities) and fits("COMMA? RESPECTIVELY .*", group.after):
            yield from ((quality, subject, False) for quality, subject in zip(qualities, left, strict=True))
            return
        if right and self._names_a_level(group, qualities[-1]):
            right = [_topic(right[0]), *right[1:]]
        # Between two nouns, the qualities after the last comma, "and" or "but" belong to the second.
        joints = [n for n, token in enumerate(group.tokens) if token.kind in ("COMMA", "AND", "BUT")]
        first_right = joints[-1] if left and joints else 0
        for index, quality in enumerate(group.tokens):
            if quality.kind != "QUALITY":
                continue
            is_last = index == len(group.tokens) - 1
            if right and (index >= first_right or not any(_mention(quality, each) for each in left)):
                subjects: list[str] = right
                if not is_last and quality.sense is HEIGHT and qualities[-1].sense not in _LEVEL_SENSES:
                    subjects = [_topic(each) for each in right]  # "a high, narrow pitch range"
                is_next = is_last and not group.after
            elif is_last and fits("WORD .*", group.after) and quality.sense in _LEVEL_SENSES and (index or not left):
                subjects, is_next = [OTHER], False  # "high stakes"
            else:
                subjects, is_next = left or self._nearby(group, quality), bool(left) and index == 0
            for subject in subjects or [None]:
                yield quality, subject, is_next and subject == subjects[0]

    def _names_a_level(self, group: Group, quality: Token) -> bool:
        """A pitch "in the upper range" is high, whatever its range."""
        subjects = group.right[0].subjects
        if subjects not in ((RANGE,), (PITCH_RANGE,)) or not fits(".* (IN|AT) THE?", group.before):
            return False
        is_unrated = subjects == (RANGE,) and not self._rated & set(self._topics)
        return quality.sense is HEIGHT or (quality.level == MEDIUM and is_unrated)

    def _nearby(self, group: Group, quality: Token) -> list[str]:
        if not group.is_nearby or (fits("WORD .*", group.after) and group.tokens[-1].sense is STEADINESS):
            return []
        # In "at a fast pace, high and loud" the pace has been dealt with.
        if quality.sense in _LEVEL_SENSES and self._rated & set(self._subjects) and not fits(".* THAT .*", group.before):
            return [SPEECH]
        return [each for each in self._subjects if each != OTHER]

    def _add(self, heard: list[Mention | None]) -> None:
        mentions = [each for each in heard if each]
        self._mentions += mentions
        self._rated |= {each.dimension for each in mentions if not each.quality.negated}


def _is_vague(mention: Mention) -> bool:
    return mention.is_hint and mention.quality.sense in (STEADINESS, VARYING)


def _topics_of(subjects: list[str]) -> list[str]:
    return list(dict.fromkeys(_topic(subject) for subject in subjects if subject in DIMENSIONS))
