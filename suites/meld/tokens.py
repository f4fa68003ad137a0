"""From text to tokens, and patterns over them."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from . import vocabulary
from .claims import LEVELS, LOW, MEDIUM
from .vocabulary import AMOUNT, RANGE, SCALE, SPEAKER, SPEECH, VARIATION, VOICE, Sense


@dataclass(frozen=True)
class Token:
    """A word or phrase. A noun has `subjects`; a quality has a `sense` and a `level`."""

    kind: str
    text: str = ""
    subjects: tuple[str, ...] = ()
    sense: Sense | None = None
    level: str = ""
    hedged: bool = False
    negated: bool = False

    def but(self, **changes: object) -> "Token":
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]


_USUAL = "(?:the )?(?:average|normal|usual|typical|moderate)"
_MOVES = "(?:ris(?:es?|ing)|fall(?:s|ing)?|dip(?:s|ping)?|drop(?:s|ping)?|swell(?:s|ing)?|fad(?:es?|ing))"
_LEVELLED = "(?:pitch|tone|voice|intonation|volume|loudness)"
# Idioms, and words whose meaning depends on their neighbours, in plainer words.
_PLAINER = [
    (re.compile(pattern), plain)
    for pattern, plain in {
        r"\bcan ?not\b|\bcan't\b": "cannot",
        r"n't\b": " not",
        r"\b(it|that|he|she|there)'s\b": r"\1 is",
        r"\b(?:seem|appear)(s?)(?:ed|ing)?\b": lambda match: "is likely" if match[1] else "are likely",
        r"\b(high|low|fast|slow|quick|loud|quiet|soft|deep|flat|wide|narrow|medium)t? ?ish\b": r"somewhat \1",
        r"\b(?:on|towards?|at) the (\w+(?: \w+)?) side\b": r"somewhat \1",
        r"\b(low|lower|high|higher|upper) end\b(?: of (?:the|his|her|their|its) range)?": r"\1",
        rf"\babove {_USUAL}\b": "higher",
        rf"\bbelow {_USUAL}\b": "lower",
        r"\b(?:barely|hardly|scarcely) audible\b|\b(?:barely|just|hardly|no) (?:above|louder than)(?= a whisper)": "soft",
        r"\bunder (?:his|her|their) breath\b": "softly",
        r"\b(?:at the )?top of (?:his|her|their) (?:voice|lungs)\b": "loudly",
        r"\blow key\b|\bhigh spirited\b|\bdeep(?:ly)? (?:in|felt)\b(?! (?:pitch|tone))": "",
        r"\b(slow|fast|quick|brisk|rapid|moderate|leisurely) clip\b": r"\1 pace",
        r"\b(?:little|few|minimal) (?:to|or|if) (?:no|any)\b|\bnext to no\b": "no",
        r"\b(?:ups and downs|highs and lows|peaks and (?:valleys|troughs|dips))\b(?! in| of)": "intonation",
        r"\b(?:ups and downs|highs and lows|peaks and \w+|(?:rises?|falls?) and (?:rises?|falls?)(?= in| of))": "changes",
        rf"\b{_MOVES} and {_MOVES}\b": "varying",
        rf"\blevel(?= {_LEVELLED}\b)(?<!moderate level)(?<!low level)(?<!high level)(?<!mid level)": "steady",
        r"\b(is|are|stays?|remains?|fairly|mostly|relatively|and|but) level\b(?! of)": r"\1 steady",
        r"\b(is|are|stays?|remains?|fairly|mostly|relatively) even (?=with|as|while|at)": r"\1 steady ",
        r"\beven (?=though|when|if|as|while|more|at|with\b|\w+er\b)": "",
        r"\brather than\b": "than",
        r",? (?:on the whole|for the most part|on average|in general|at times|however),?": "",
        r"\bpitch dynamics\b|\bdynamics (?:in|of) pitch\b": "pitch variation",
        r"\b(?:volume|loudness|intensity) dynamics\b": "volume variation",
        r"\bin (?:both|either|each)(?= ?(?:[,.;]|$| and\b))": "in pitch and volume",
        r"\brang(?:es?|ing)(?= (?:from|between) (?:\w+ ){0,3}(?:moderate|medium|mid)\b)": "is",
        r"\b(?:ranging|spanning|spans)(?= from| between| widely)": "ranges",
        r"\d[\d.,]*(?<![.,]) ?(?:k?hz|hertz|db|decibels|wpm)\b": "",
    }.items()
]
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W_]+|[.,;:!?()\[\]=&/—]")
_LONGEST_PHRASE = 4
_NOUN_KINDS = {VARIATION: "ASPECT", RANGE: "ASPECT", VOICE: "VOICE", SPEECH: "VOICE", SPEAKER: "VOICE"}
_KINDS = (*vocabulary.GRAMMAR, "TOPIC", "ASPECT", "VOICE", "NOUN", "QUALITY", "DEGREE", "WORD")
_LETTERS = {kind: chr(0x100 + index) for index, kind in enumerate(_KINDS)}


def _entries() -> Iterator[tuple[str, Token | None]]:
    yield vocabulary.FILLERS, None
    for kind, words in vocabulary.GRAMMAR.items():
        yield words, Token(kind)
    for subject, words in vocabulary.NOUNS.items():
        yield words, Token(_NOUN_KINDS.get(subject, "TOPIC"), subjects=(subject,))
    for sense, *lists in vocabulary.QUALITIES:
        for level, words in zip(LEVELS, lists, strict=True):
            yield words, Token("QUALITY", sense=sense, level=level)
    for level, words in vocabulary.DEGREES.items():
        yield words, Token("DEGREE", sense=SCALE if level == MEDIUM else AMOUNT, level=level)
    yield vocabulary.SLIGHT, Token("DEGREE", sense=AMOUNT, level=LOW, hedged=True)


@functools.cache
def _lexicon() -> dict[str, Token | None]:
    return {phrase: token and token.but(text=phrase) for words, token in _entries() for phrase in words.split()}


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("\n", " ; ")
    text = re.sub(r"\s[-–]+\s|--", " — ", text)
    text = " ".join(re.sub(r"[-‐‑–_*`\"“”]", " ", text).split())
    for pattern, plain in _PLAINER:
        text = pattern.sub(plain, text)  # type: ignore[call-overload]
    return text


def tokenize(text: str) -> list[Token]:
    """The longest known phrase wins. A word that is not known becomes a WORD, and a filler is left out."""
    words, lexicon = _WORD.findall(_plain(text)), _lexicon()
    tokens, at = [], 0
    while at < len(words):
        lengths = range(min(_LONGEST_PHRASE, len(words) - at), 1, -1)
        length = next((n for n in lengths if "_".join(words[at : at + n]) in lexicon), 1)
        phrase = "_".join(words[at : at + length])
        if token := lexicon.get(phrase, Token("WORD", phrase)):
            tokens.append(token)
        at += length
    return tokens


@functools.cache
def pattern(kinds: str) -> re.Pattern[str]:
    """A regular expression over kinds of token, such as `ASPECT (IN|OF) THE? TOPIC`, to match against a `shape`."""
    return re.compile(re.sub(r"[A-Z]{2,}", lambda kind: _LETTERS[kind[0]], kinds), re.VERBOSE)


def shape(tokens: list[Token]) -> str:
    return "".join(_LETTERS[token.kind] for token in tokens)


def fits(kinds: str, tokens: list[Token]) -> bool:
    return pattern(kinds).fullmatch(shape(tokens)) is not None


def rewrite(tokens: list[Token], kinds: str, replace: Callable[[list[Token]], list[Token]]) -> list[Token]:
    """Like `re.sub`, on tokens."""
    result, at = [], 0
    for match in pattern(kinds).finditer(shape(tokens)):
        result += tokens[at : match.start()] + replace(tokens[match.start() : match.end()])
        at = match.end()
    return result + tokens[at:]
