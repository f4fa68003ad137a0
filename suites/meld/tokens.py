"""From text to tokens, and patterns over them."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from . import vocabulary
from .claims import LEVELS, LOW, MEDIUM
from .idioms import plainly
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

    def but(self, **changes: Any) -> "Token":
        return dataclasses.replace(self, **changes)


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
    return {phrase: token for words, token in _entries() for phrase in words.split()}


def tokenize(text: str) -> list[Token]:
    """The longest known phrase wins. A word that is not known becomes a WORD, and a filler is left out."""
    words, lexicon = _WORD.findall(plainly(text)), _lexicon()
    tokens, at = [], 0
    while at < len(words):
        lengths = range(min(_LONGEST_PHRASE, len(words) - at), 1, -1)
        length = next((n for n in lengths if "_".join(words[at : at + n]) in lexicon), 1)
        phrase = "_".join(words[at : at + length])
        if token := lexicon.get(phrase, Token("WORD")):
            tokens.append(token.but(text=phrase))
        at += length
    return tokens


@functools.cache
def pattern(kinds: str) -> re.Pattern[str]:
    """A regular expression over kinds of token, such as `ASPECT (IN|OF) THE? TOPIC`, to match against a `shape`."""
    return re.compile(re.sub(r"[A-Z]{2,}", lambda kind: _LETTERS[kind[0]], kinds), re.VERBOSE)


def shape(tokens: list[Token]) -> str:
    return "".join([_LETTERS[token.kind] for token in tokens])


def fits(kinds: str, tokens: list[Token]) -> bool:
    return pattern(kinds).fullmatch(shape(tokens)) is not None


def rewrite(tokens: list[Token], kinds: str, replace: Callable[[list[Token]], list[Token]]) -> list[Token]:
    """Like `re.sub`, on tokens."""
    result, at = [], 0
    for match in pattern(kinds).finditer(shape(tokens)):
        result += tokens[at : match.start()] + replace(tokens[match.start() : match.end()])
        at = match.end()
    return result + tokens[at:]
