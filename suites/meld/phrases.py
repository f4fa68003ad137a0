"""Joins tokens into nouns ("variation in pitch") and qualities ("not very loud", "slightly high")."""

from .claims import HIGH, LOW, MEDIUM, PITCH, PITCH_RANGE, PITCH_VARIATION, VOLUME, VOLUME_VARIATION
from .tokens import Token, rewrite
from .vocabulary import (
    AMOUNT,
    HEIGHT,
    LIVELINESS,
    MIDDLE,
    OTHER,
    RANGE,
    STEADINESS,
    VARIATION,
    VARYING,
    VOICE,
    Sense,
)

_VARIATIONS = {VARIATION, PITCH_VARIATION, VOLUME_VARIATION}
_JOINTS = ("AND", "OR", "BUT", "COMMA", "BREAK")
_MIDDLES = ("medium", "mid", "mid_range", "middle", "moderate")
_EXTREMES = ("low", "lower", "high", "upper", "fast", "slow", "loud", "soft")
_SWEEP = {PITCH: PITCH_VARIATION, VOLUME: VOLUME_VARIATION}


def spread_of(topic: str, aspect: str) -> str:
    """The dimension meant by a topic's variation or range."""
    if topic in (PITCH, PITCH_VARIATION, PITCH_RANGE, VOICE):
        return PITCH_RANGE if aspect == RANGE else PITCH_VARIATION
    return VOLUME_VARIATION if topic in (VOLUME, VOLUME_VARIATION) else OTHER


def phrases(tokens: list[Token]) -> list[Token]:
    """Afterwards each subject is a NOUN, and each QUALITY carries its own hedge and negation."""
    tokens = _with_negation(_with_hedges(_qualities(_nouns(tokens))))
    return rewrite(tokens, "QUALITY NOUN NOUN?", _compound)


def _nouns(tokens: list[Token]) -> list[Token]:
    # "Speaking rate" and "the pitch of her voice" are about the rate and the pitch.
    tokens = rewrite(tokens, "VOICE+ TOPIC?", lambda found: found[-1:])
    tokens = rewrite(tokens, "(TOPIC ASPECT? | ASPECT) (OF|IN|AT|THE) THE? VOICE", _without_voice)
    # A list of topics ends before one that is the subject of a verb.
    last = "(IN? TOPIC | THE TOPIC (?!THAT|QUALITY)) (?!IS | ASPECT | (OF|IN) TOPIC)"
    topics = f"(TOPIC|VOICE) ((COMMA TOPIC){{0,4}} COMMA? (AND|OR|NOT) {last})?"
    tokens = rewrite(tokens, f"(?<!TOPIC) ASPECT (AND ASPECT)? (IN|OF) THE? {topics}", _spread)
    tokens = rewrite(tokens, "(?<!TOPIC) ASPECT (IN|OF) THE? WORD", lambda found: [Token("NOUN", subjects=(OTHER,))])
    tokens = rewrite(tokens, "QUALITY ASPECT (TOPIC|VOICE)", _without_range)
    two_clauses = "(?<=QUALITY) TOPIC AND TOPIC ASPECT IS"
    tokens = rewrite(tokens, f"((?<!AND) (?!{two_clauses}) TOPIC (AND|OR))? (TOPIC|VOICE) ASPECT", _shared_spread)
    return [token.but(kind="NOUN") if token.subjects else token for token in tokens]


def _without_voice(found: list[Token]) -> list[Token]:
    """Variation "in the tone" is of pitch, while "in the clip" adds nothing."""
    if found[0].kind == "ASPECT" and found[-1].subjects == (VOICE,):
        return found
    return [token for token in found if token.kind in ("TOPIC", "ASPECT")]


def _spread(found: list[Token]) -> list[Token]:
    aspects = [token.subjects[0] for token in found if token.kind == "ASPECT"]
    topics = [token.subjects[0] for token in found if token.kind in ("TOPIC", "VOICE")]
    return [Token("NOUN", subjects=tuple(spread_of(topic, aspect) for topic in topics for aspect in aspects))]


def _shared_spread(found: list[Token]) -> list[Token]:
    """Both vary in "pitch and volume variation", but not in "pace and pitch variation"."""
    if len(found) == 4:
        shared = {*found[0].subjects, *found[2].subjects} == {PITCH, VOLUME} and found[3].subjects == (VARIATION,)
        if not shared:
            return found[:2] + _spread(found[2:])
    return _spread(found)


def _without_range(found: list[Token]) -> list[Token]:
    """A "high-range voice" is high, and a "wide-range pitch" wide."""
    quality, aspect, noun = found
    is_redundant = aspect.subjects == (RANGE,) and (quality.sense in (HEIGHT, MIDDLE) or noun.subjects == (PITCH,))
    return [quality, noun] if is_redundant else found


def _qualities(tokens: list[Token]) -> list[Token]:
    tokens = rewrite(tokens, "DEGREE OF", lambda found: found[:1])
    tokens = rewrite(tokens, "QUALITY OF (?=NOUN)", lambda found: found[:1])
    tokens = rewrite(tokens, "DEGREE{2,}", lambda found: [found[-1].but(hedged=found[0].hedged)])
    tokens = rewrite(tokens, "DEGREE QUALITY", lambda found: [_graded(found[1], found[0])])
    tokens = rewrite(tokens, "QUALITY (IN? THE? NOUN (AND NOUN)?)? DEGREE (?!NOUN)", _graded_afterwards)
    tokens = rewrite(tokens, "(?<!NOUN) DEGREE WORD", _without_adverb)
    tokens = [token.but(kind="QUALITY") if token.kind == "DEGREE" else token for token in tokens]
    tokens = rewrite(tokens, "FROM THE? HEDGE? QUALITY (TO|AND) THE? HEDGE? QUALITY", _between)
    tokens = rewrite(tokens, "QUALITY TO HEDGE? QUALITY", _between)
    return rewrite(tokens, "QUALITY{2,}", _stacked)


def _graded(quality: Token, degree: Token) -> Token:
    if quality.sense is VARYING or (quality.sense is LIVELINESS and degree.level == MEDIUM):
        return quality.but(level=degree.level, hedged=degree.hedged)
    if degree.hedged or degree.level == MEDIUM:
        return quality.but(hedged=True)
    return quality.but(negated=degree.level == LOW)


def _graded_afterwards(found: list[Token]) -> list[Token]:
    """As in "varies her pitch very little", or "raised slightly"."""
    quality, *middle, degree = found
    if quality.sense is VARYING or (degree.hedged and not any(set(t.subjects) & _VARIATIONS for t in middle)):
        return [_graded(quality, degree), *middle]
    return found


def _without_adverb(found: list[Token]) -> list[Token]:
    """A "slightly rising intonation" is not a slight one."""
    return found[1:] if found[0].text.endswith("ly") else found


def _between(found: list[Token]) -> list[Token]:
    """Medium to high is a hedged high. From soft to loud is much variation."""
    first, last = (token for token in found if token.kind == "QUALITY")
    assert first.sense and last.sense
    if (first.level == MEDIUM) != (last.level == MEDIUM):
        return [(last if first.level == MEDIUM else first).but(hedged=True)]
    if found[0].kind == "FROM" and {first.level, last.level} == {LOW, HIGH}:
        topic = first.sense.alone or last.sense.alone
        sense = Sense(alone=_SWEEP.get(topic, OTHER)) if topic else VARYING
        return [Token("QUALITY", sense=sense, level=HIGH)]
    return [first, Token("OR"), last]


def _stacked(found: list[Token]) -> list[Token]:
    """In "medium-high" and "consistently loud", the first word only grades the second."""
    if len(found) == 2:
        first, last = found
        for middle, extreme in ((first, last), (last, first)):
            if middle.text in _MIDDLES and extreme.text in _EXTREMES:
                return [extreme.but(hedged=True)]
        if (first.sense is STEADINESS and first.text.endswith("ly")) or first.text == "some":
            return [last]
    return found


def _compound(found: list[Token]) -> list[Token]:
    """Fast-paced, and low-volume in "a low-volume voice", are adjectives: the ones before do not share their noun."""
    quality, noun, *rest = found
    is_compound = noun.text in ("pitched", "paced") or (rest and rest[0].subjects == (VOICE,))
    if not is_compound or not quality.sense or len(noun.subjects) > 1:
        return found
    if dimension := quality.sense.on.get(PITCH_RANGE if noun.subjects == (RANGE,) else noun.subjects[0]):
        return [quality.but(text=noun.text, sense=Sense(alone=dimension)), *rest]
    return [quality, *rest] if (quality.sense.alone,) == noun.subjects else found


def _with_hedges(tokens: list[Token]) -> list[Token]:
    def hedge_last(found: list[Token]) -> list[Token]:
        return [*found[1:-1], found[-1].but(hedged=True)]

    def hedge_first(found: list[Token]) -> list[Token]:
        return [found[0].but(hedged=True), *found[1:]]

    # In "softly, possibly suggesting calm" the doubt is about the calm.
    tokens = rewrite(tokens, "GUESS BREAK", lambda found: found[1:] if found[1].text.isalpha() else found)
    tokens = rewrite(tokens, "HEDGE THE? QUALITY", hedge_last)
    tokens = rewrite(tokens, "GUESS [^ AND OR BUT COMMA BREAK QUALITY]{0,8} QUALITY", hedge_last)
    tokens = rewrite(tokens, "QUALITY NOUN? COMMA? (HEDGE|GUESS) (?=AND|BUT|COMMA|BREAK|$)", hedge_first)
    return [token for token in tokens if token.kind not in ("HEDGE", "GUESS")]


def _with_negation(tokens: list[Token]) -> list[Token]:
    """A negation reaches the next quality of its clause, and on through "or". A doubt voids its whole clause."""
    tokens = rewrite(tokens, "(NO|NOT) (QUALITY NOUN? COMMA){1,4} (QUALITY NOUN?)? OR", _as_alternatives)
    result: list[Token] = []
    negation, spent, doubted = "", False, False
    for token in tokens:
        if token.kind in ("NO", "NOT"):
            negation, spent = token.kind, False
            if token.text == "nor":
                result.append(Token("OR"))
            continue
        if token.kind == "DOUBT" or token.kind in ("BUT", "COMMA", "BREAK"):
            doubted = token.kind == "DOUBT"
        if token.kind == "OR":
            spent = False
        elif token.kind in _JOINTS or (token.kind in ("WITH", "AT", "IN", "THAT") and (spent or negation == "NO")):
            negation = ""
        elif token.kind == "QUALITY":
            if doubted:
                continue
            token, spent = token.but(negated=token.negated or (bool(negation) and not spent)), True
        elif negation and not spent and set(token.subjects) & _VARIATIONS and not doubted:
            # "No variation" is a claim, where "not loud" is none.
            result.append(Token("QUALITY", sense=AMOUNT, level=LOW))
        result.append(token)
    return result


def _as_alternatives(found: list[Token]) -> list[Token]:
    return [Token("OR") if token.kind == "COMMA" else token for token in found]
