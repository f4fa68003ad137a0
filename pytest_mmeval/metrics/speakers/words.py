"""The edits behind the concatenated minimum-permutation word error rate (cpWER), for one recording."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pytest_mmeval.metrics.transcript_rules import Edits
from pytest_mmeval.segment import Segment


class Pairing(NamedTuple):
    """A speaker of the reference and one of the system. Where either has no partner, the other is None."""

    true: str | None
    found: str | None
    edits: Edits


def word_errors(
    segments: Sequence[Segment], reference: Sequence[Segment], tokens: Callable[[str], list[str]]
) -> list[Pairing]:
    """The pairing of speakers with the fewest edits. Every speaker of either side is in it once."""
    import numpy
    from rapidfuzz.distance import Levenshtein
    from scipy.optimize import linear_sum_assignment

    numbers: dict[str, int] = {}
    true, found = _words_by_speaker(reference, tokens, numbers), _words_by_speaker(segments, tokens, numbers)
    # Two speakers who stay unpaired cost all their words, and to pair them never costs more.
    saved = [
        len(said) + len(heard) - Levenshtein.distance(said, heard) for said in true.values() for heard in found.values()
    ]
    rows, columns = linear_sum_assignment(numpy.reshape(saved, (len(true), len(found))), maximize=True)
    true_names, found_names = list(true), list(found)
    partners = {true_names[row]: found_names[column] for row, column in zip(rows, columns, strict=True)}

    pairings = []
    for speaker, said in true.items():
        partner = partners.get(speaker)
        kinds = Counter(edit.tag for edit in Levenshtein.editops(said, [] if partner is None else found.pop(partner)))
        pairings.append(Pairing(speaker, partner, Edits(kinds["replace"], kinds["delete"], kinds["insert"], len(said))))
    return pairings + [Pairing(None, speaker, Edits(0, 0, len(heard), 0)) for speaker, heard in found.items()]


def _words_by_speaker(
    segments: Sequence[Segment], tokens: Callable[[str], list[str]], numbers: dict[str, int]
) -> dict[str, list[int]]:
    """Each word as its number in `numbers`, since those are much quicker to compare."""
    texts: dict[str, list[str]] = {}
    for each in sorted(segments, key=lambda each: each.start):
        if each.text:
            texts.setdefault(each.label, []).append(each.text)
    # Joined before it is normalised, so that it does not matter where a system cuts "twenty five" in two.
    return {
        speaker: [numbers.setdefault(word, len(numbers)) for word in tokens(" ".join(texts[speaker]))]
        for speaker in sorted(texts)
    }
