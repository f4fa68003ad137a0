"""BLEU and chrF, through sacreBLEU. It has no public way to get one sentence's counts, or a score from their sums."""

import functools
from collections.abc import Sequence
from typing import Any

from pytest_mmeval.answers.language_codes import find_language

# The two lengths, then the matches and the totals of four orders of n-gram. chrF's counts follow them.
_BLEU_COUNTS = 10


class TranslationRules:
    def __init__(self, tokenizer: str) -> None:
        from sacrebleu.metrics import BLEU, CHRF

        self._metrics: tuple[Any, Any] = BLEU(tokenize=tokenizer), CHRF()
        # A signature names the number of references, which is known only after a use.
        self.counts("", "")
        self.description = "BLEU {}; chrF {}".format(*(each.get_signature() for each in self._metrics))

    def counts(self, text: str, reference: str) -> list[int]:
        return [count for each in self._metrics for count in each._extract_corpus_statistics([text], [[reference]])[0]]

    def counts_without_credit(self, text: str, reference: str) -> list[int]:
        """No better than those of the text or of an empty one: nothing matches, and its length earns nothing."""
        counts = self.counts(text, reference)
        for place in (0, *range(2, 6), *range(_BLEU_COUNTS + 2, len(counts), 3)):
            counts[place] = 0
        return counts


def translation_rules(language: str) -> TranslationRules:
    found = find_language(language)
    return _rules("zh" if found.family == "zh" else "13a" if found.has_spaces else "char")


@functools.cache
def _rules(tokenizer: str) -> TranslationRules:
    return TranslationRules(tokenizer)


def bleu(counts: Sequence[float], *, of_one_sentence: bool = False) -> float:
    from sacrebleu.metrics import BLEU

    # It takes whole lengths, and uses only their ratio. Means over repeats have fractions.
    lengths = (round(length * 1e6) for length in counts[:2])
    matches, totals = list(counts[2:6]), list(counts[6:_BLEU_COUNTS])
    return min(100.0, float(BLEU.compute_bleu(matches, totals, *lengths, "exp", None, of_one_sentence).score))


def chrf(counts: Sequence[float]) -> float:
    return min(100.0, float(_chrf()._compute_f_score(counts[_BLEU_COUNTS:])))


@functools.cache
def _chrf() -> Any:
    from sacrebleu.metrics import CHRF

    return CHRF()
