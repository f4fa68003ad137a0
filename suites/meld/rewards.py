"""What a reply earns."""

import itertools
import re
from collections.abc import Mapping, Sequence

from pytest_mmeval import tagged

from .claims import CONTRADICTION, DIMENSIONS, LEVELS, MEDIUM, Claim

_TAG = re.compile(r"</?impression\s*>", re.I)
_WELL_FORMED = re.compile(r"\s*<impression>(.*)</impression>\s*", re.S)
_NOT_AN_END = re.compile(r"(?<![^\W\d_])\.(?=\d)|\b(?:e\.g|i\.e|approx|vs)\.", re.I)
_SENTENCE_END = re.compile(r"[.!?…。！？]+")


def impression_in(reply: str) -> str:
    """What the last pair of tags holds. Without a pair, the reply is read as it is."""
    inside = tagged(reply, "impression")
    return _TAG.sub(" ", reply).strip() if inside is None else inside


def is_well_formed(reply: str) -> bool:
    match = _WELL_FORMED.fullmatch(reply)
    return match is not None and _has_words(match[1]) and not _TAG.search(match[1])


def is_one_sentence(impression: str) -> bool:
    return _has_words(impression) and len(_SENTENCE_END.findall(_NOT_AN_END.sub("", impression))) <= 1


def _has_words(text: str) -> bool:
    return any(character.isalpha() for character in text)


def points(claim: Claim | None, label: str) -> float:
    """One dimension's score."""
    if claim is None:
        return 0
    if claim.level == CONTRADICTION:
        return -0.5
    if label == MEDIUM and claim.hedged:
        return 1.1 if claim.level == MEDIUM else 0.5
    return float(claim.level == label)


def impression_reward(claims: Mapping[str, Claim], labels: Mapping[str, str]) -> float:
    mean = sum(points(claims.get(dimension), label) for dimension, label in labels.items()) / len(labels)
    return min(1, max(0, mean))


def reward(impression: float, one_sentence: bool, well_formed: bool) -> float:
    return (8 * impression + one_sentence + well_formed) / 10


def best_constant(rows: Sequence[Mapping[str, str]]) -> dict[str, Claim]:
    """The claims with the highest mean `impression_reward`, if made of every clip.

    A hedge never costs anything, so only hedged claims are tried. Holding the mean to 1 ties the dimensions
    together, so they are tried in every combination.
    """
    import numpy

    claims = [Claim(level, hedged=True) for level in LEVELS]
    earned = numpy.array(
        [
            [[points(claim, row[name]) / len(row) if name in row else 0 for row in rows] for claim in claims]
            for name in DIMENSIONS
        ]
    )
    best = max(
        itertools.product(range(len(claims)), repeat=len(DIMENSIONS)),
        key=lambda choice: float(earned[range(len(DIMENSIONS)), choice].sum(axis=0).clip(max=1).sum()),
    )
    return {name: claims[index] for name, index in zip(DIMENSIONS, best, strict=True)}
