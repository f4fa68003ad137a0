"""Whether two spellings name the same artist or title.

A yes here is final, so the rules accept only what is sure. Typos, transliterations and parts of a name
are left to the judge.
"""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .spelling import Word, fold, words

_SUFFIX = re.compile(r"(?<=\S)\s?\(\d{1,4}\)")
# Only at the very end of a name: `Tyler, The Creator` is no inversion.
_INVERTED = re.compile(r"(.+), (the|a|an|die|der|das|de|le|la|les|el|los|las|il|i|gli|os)", re.I)
_ROLES = re.compile(
    r"(?<=\S)[\s,/]+(?:(?:conducted|directed|accompanied|(?:special )?guest appearance) by|(?:dirigent|canta)(?=:)"
    r"|duet with|[fw]/)",
    re.I,
)
_AND = frozenset({"and"})
_JOINERS = _AND | {"feat", "featuring", "ft", "with", "vs", "versus", "meets", "meet", "presents", "present", "pres"}
# These join names too, but may as well be an initial or part of a name.
_SHORT_AND = frozenset({"n"})
_INITIALS = frozenset("aeinvyи")
_SHORT_JOINERS = _INITIALS | {"x", "et", "en", "og", "och", "ja", "und", "con", "mit"}
_BETWEEN_ARTISTS = re.compile(rf", | (?:[&+/•·∙]|(?:{'|'.join(sorted(_JOINERS))})\.?) ")
_VARIOUS = frozenset({"various", "variousartists", "variousartist", "va"})
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_PUNCTUATION = "&"


class _Reading(NamedTuple):
    """A name's letters without its joining words, and what stands at each joint, by position in the letters."""

    letters: str
    joints: dict[int, set[str]]


def without_suffixes(artist: str) -> str:
    """Discogs tells namesakes apart by a number, as in `Nirvana (2)`."""
    return _SUFFIX.sub("", artist).strip()


def uninverted(name: str) -> str:
    inverted = _INVERTED.fullmatch(name.strip())
    return f"{inverted[2]} {inverted[1]}" if inverted else name


def same_artist(said: str, expected: str) -> bool:
    said, expected = (" ".join(without_suffixes(name).split()) for name in (said, expected))
    if _letters(expected) in _VARIOUS and _letters(said) in _VARIOUS:
        return True
    return any(_same_credit(said, spelling) for spelling in _spellings(expected))


def same_title(said: str, expected: str) -> bool:
    return any(_same_wording(said, spelling) for spelling in _spellings(" ".join(expected.split())))


def _spellings(expected: str) -> Iterator[str]:
    for name in (expected, *_translations(expected)):
        yield from dict.fromkeys((name.lower(), unicodedata.normalize("NFC", name).lower().translate(_UMLAUTS)))


def _translations(name: str) -> list[str]:
    """Discogs writes `Original = Translation`, and for two sides `A = A′ / B = B′`."""
    if " = " not in name:
        return []
    sides = [side.split(" = ") for side in name.split(" / ")]
    if len({len(side) for side in sides}) == 1:
        versions = [" / ".join(version) for version in zip(*sides, strict=True)]
    else:
        versions = name.split(" = ")
    is_equation = any(not re.search(r"[^\W\d_]{2}|[^\W\d\x00-\x7f]", version) for version in versions)
    # A volume number after the translation belongs to the original too.
    return [] if is_equation else [version for version in versions if _volumes(version) == _volumes(name)]


def _volumes(title: str) -> set[str]:
    return set(re.findall(r"\b(?:vol|part) (\d+)", " ".join(word.text for word in words(title))))


def _same_wording(said: str, expected: str) -> bool:
    ours, theirs = (_title_words(title) for title in (said, expected))
    return _same_words(ours, theirs, _AND, _SHORT_AND)


def _title_words(title: str) -> Sequence[Word]:
    found = words(re.sub(r"(?i) [bc]/w ", " / ", uninverted(title)))
    return found[1:] if len(found) > 1 and found[0].text == "the" else found


def _same_credit(said: str, expected: str) -> bool:
    said, expected = (_ROLES.sub(" & ", name) for name in (said, expected))
    if any(_same_billing(*pair) for pair in {(said, expected), (uninverted(said), uninverted(expected))}):
        return True
    # The same artists in another order.
    ours, theirs = _members(said), _members(expected)
    return ours == theirs and min(map(len, ours)) > 2


@functools.lru_cache(maxsize=1024)
def _members(credit: str) -> tuple[str, ...]:
    return tuple(sorted(map(_letters, _BETWEEN_ARTISTS.split(fold(credit)))))


def _same_billing(said: str, expected: str) -> bool:
    return _same_words(words(said), words(expected), _JOINERS | {"the"}, _SHORT_JOINERS)


@functools.lru_cache(maxsize=1024)
def _letters(name: str) -> str:
    return _read(words(name), {"the"}, ()).letters


def _same_words(said: Sequence[Word], expected: Sequence[Word], joiners: frozenset[str], short: frozenset[str]) -> bool:
    """Compare with every word kept, then without the sure joiners, then without the short ones too."""
    for sure, unsure in (((), ()), (joiners, ()), (joiners, short)):
        ours, theirs = _read(said, sure, unsure), _read(expected, sure, unsure)
        if ours.letters and ours.letters == theirs.letters and _joined_alike(ours, theirs):
            return True
    return False


def _read(name: Sequence[Word], sure: Collection[str], unsure: Collection[str]) -> _Reading:
    letters = ""
    joints: dict[int, set[str]] = {0: {_PUNCTUATION}}
    only_articles = all(word.text == "the" for word in name)
    for index, word in enumerate(name):
        if word.before:
            joints.setdefault(len(letters), set()).add(_PUNCTUATION)
        if (word.text in sure or word.text in unsure) and not only_articles and _joins(name, index, sure):
            joints.setdefault(len(letters), set()).add(word.text)
        else:
            # Spaces do not count, except that 1 and 2 are not 12.
            letters += f" {word.text}" if letters[-1:].isdecimal() and word.text.isdecimal() else word.text
    joints.setdefault(len(letters), set()).add(_PUNCTUATION)
    return _Reading(letters, joints)


def _joins(name: Sequence[Word], index: int, sure: Collection[str]) -> bool:
    word = name[index]
    if not 0 < index < len(name) - 1:
        return word.text == "the" and (index == 0 or word.before == ",")
    following = name[index + 1]
    stands_alone = not word.before and not following.before and following.text not in _JOINERS
    return word.text in sure or stands_alone


def _joined_alike(ours: _Reading, theirs: _Reading) -> bool:
    """A joining word may give way to another or to punctuation, but not vanish. Nor may an initial change."""
    for position in ours.joints.keys() | theirs.joints.keys():
        here, there = ours.joints.get(position, set()), theirs.joints.get(position, set())
        vanished = not (here and there) and (here | there) != {_PUNCTUATION}
        if vanished or len((here | there) & _INITIALS) > 1:
            return False
    return True
