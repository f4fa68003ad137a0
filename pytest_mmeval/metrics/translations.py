"""`score.translation`: BLEU and chrF, through sacreBLEU.

sacreBLEU has no public way to get one sentence's counts or a score from their sums, so two private methods are used.
"""

import functools
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from pytest_mmeval.answers.language_codes import find_language
from pytest_mmeval.metric import Metric
from pytest_mmeval.stats.pooled import FunctionOfSums

from .measures import Measure, Measured, Pool, PooledMetric
from .views import Harm, score_text

_BLEU_ORDERS, _CHRF_ORDERS = 4, 6
_CHRF_NAMES = [
    f"chrf_{count}_{order}" for order in range(1, _CHRF_ORDERS + 1) for count in ("total", "reference", "matches")
]
_COUNT_NAMES = [
    "length",
    "reference_length",
    *(f"matches_{order}" for order in range(1, _BLEU_ORDERS + 1)),
    *(f"total_{order}" for order in range(1, _BLEU_ORDERS + 1)),
    *_CHRF_NAMES,
]


class NGrams(NamedTuple):
    """A translation's counts. They are stored as one list, in the order of `_COUNT_NAMES`, which is sacreBLEU's."""

    length: float
    reference_length: float
    # Of words, for each order of n-gram.
    matches: list[float]
    totals: list[float]
    # Of characters, as `_CHRF_NAMES` lists them.
    characters: list[float]

    @classmethod
    def read(cls, stored: Sequence[float]) -> Self:
        length, reference_length, *rest = stored
        matches, rest = rest[:_BLEU_ORDERS], rest[_BLEU_ORDERS:]
        totals, characters = rest[:_BLEU_ORDERS], rest[_BLEU_ORDERS:]
        return cls(length, reference_length, matches, totals, characters)

    def stored(self) -> list[float]:
        return [self.length, self.reference_length, *self.matches, *self.totals, *self.characters]

    def without_credit(self) -> Self:
        """No better than these or than an empty text's: nothing matches, and the length earns nothing."""
        named = zip(_CHRF_NAMES, self.characters, strict=True)
        characters = [0 if name.startswith("chrf_matches") else count for name, count in named]
        return self._replace(length=0, matches=[0] * _BLEU_ORDERS, characters=characters)


def measure_translation(text: str, references: Sequence[str], language: str) -> Measured | None:
    """None if no reference has words."""
    rules = translation_rules(language)
    references = [each for each in references if each.strip()]
    if not references:
        return None
    counts, description = rules.counts(text, references).stored(), rules.description
    if len(references) > 1:
        description = description.replace("nrefs:1", "nrefs:var")
    measure = Measure(kind=Translations.kind, counts=counts, rules=description, settings={"language": language})
    scores = {"bleu": bleu(counts, of_one_sentence=True), "chrf": chrf(counts)}
    is_exact = _composed(text).split() in [_composed(each).split() for each in references]
    miss = None if is_exact else f"chrf is {scores['chrf']:.1f}"
    return Measured("translation", measure, scores, asserted="bleu", miss=miss)


class Translations(Pool):
    kind = "translation"
    standard_metrics: ClassVar = {
        "bleu": Metric(0, 100, higher_is_better=True, help="corpus BLEU"),
        "chrf": Metric(0, 100, higher_is_better=True, help="corpus chrF, on characters"),
    }
    is_by_degrees = True

    @classmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        return _COUNT_NAMES

    def metrics(self) -> dict[str, PooledMetric]:
        return {
            "bleu": PooledMetric.of(self.standard_metrics["bleu"], self.key, FunctionOfSums(0, 100, True, bleu)),
            "chrf": PooledMetric.of(self.standard_metrics["chrf"], self.key, FunctionOfSums(0, 100, True, chrf)),
        }

    def worst_counts(self, reference: str, reply: str) -> list[float]:
        rules = translation_rules(**self.measures[0]["settings"])
        return rules.counts(reply, [reference]).without_credit().stored()

    @classmethod
    def harm(cls, key: str, measure: Measure, scores: Mapping[str, float]) -> Harm | None:
        if "chrf" not in scores:
            return None
        text = score_text("chrf", cls.standard_metrics["chrf"], scores["chrf"])
        return Harm((100 - scores["chrf"], 0), text, "the lowest chrf")


class TranslationRules:
    def __init__(self, tokenizer: str) -> None:
        from sacrebleu.metrics import BLEU, CHRF

        self._bleu: Any = BLEU(tokenize=tokenizer)
        self._chrf: Any = CHRF()
        # A signature names the number of references, which is known only after a use.
        self.counts("", [""])
        self.description = f"BLEU {self._bleu.get_signature()}; chrF {self._chrf.get_signature()}"

    def counts(self, text: str, references: Sequence[str]) -> NGrams:
        texts, streams = [_composed(text)], [[_composed(each)] for each in references]
        (of_words,) = self._bleu._extract_corpus_statistics(texts, streams)
        (of_characters,) = self._chrf._extract_corpus_statistics(texts, streams)
        return NGrams.read([*of_words, *of_characters])


def _composed(text: str) -> str:
    """Unicode can write an accented letter as one character or as two, and to a reader they are the same."""
    return unicodedata.normalize("NFC", text)


def translation_rules(language: str) -> TranslationRules:
    found = find_language(language)
    if found.family == "zh":
        return _rules("zh")
    return _rules("13a" if found.has_spaces else "char")


@functools.cache
def _rules(tokenizer: str) -> TranslationRules:
    return TranslationRules(tokenizer)


def bleu(stored: Sequence[float], *, of_one_sentence: bool = False) -> float:
    from sacrebleu.metrics import BLEU

    counts = NGrams.read(stored)
    # Means over repeats have fractions. sacreBLEU wants whole lengths, and uses only their ratio, so they are scaled.
    found = BLEU.compute_bleu(
        correct=counts.matches,
        total=counts.totals,
        sys_len=round(counts.length * 1e6),
        ref_len=round(counts.reference_length * 1e6),
        smooth_method="exp",
        effective_order=of_one_sentence,
    )
    return min(100.0, float(found.score))


def chrf(stored: Sequence[float]) -> float:
    return min(100.0, float(_chrf()._compute_f_score(NGrams.read(stored).characters)))


@functools.cache
def _chrf() -> Any:
    from sacrebleu.metrics import CHRF

    return CHRF()
