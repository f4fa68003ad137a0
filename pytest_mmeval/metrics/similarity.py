"""`score.anls`: how near a short answer is to the nearest of the accepted ones."""

import math
from collections.abc import Sequence
from typing import Any

from pytest_mmeval.answers.references import references_in
from pytest_mmeval.errors import SampleError

# Below this, an answer is taken for another one, and not for the right one misread.
_LEAST_SIMILARITY = 0.5


def accepted_answers(cell: Any) -> list[str]:
    __tracebackhide__ = True
    answers = references_in(cell)
    if answers is None and isinstance(cell, str | int | float) and not (isinstance(cell, float) and math.isnan(cell)):
        answers = references_in([cell])
    if not answers:
        raise SampleError(
            f"score.anls needs an answer or a list of them, and this sample has {cell!r:.80}. "
            "If the dataset hides it, call score.ungraded()."
        )
    return answers


def anls(text: str, answers: Sequence[str]) -> float:
    said = _plain(text)
    best = max(_similarity(said, answer) for answer in answers)
    return best if said and best >= _LEAST_SIMILARITY else 0.0


def _similarity(said: str, answer: str) -> float:
    """As published, the spaces within an answer count towards its length. The reply's do not, so padding is no use."""
    from rapidfuzz.distance import Levenshtein

    return 1 - Levenshtein.distance(said, _plain(answer)) / max(len(said), len(answer.strip().lower()))


def _plain(text: str) -> str:
    return " ".join(text.lower().split())
