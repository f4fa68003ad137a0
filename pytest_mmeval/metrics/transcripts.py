"""`score.transcription`: the edits between a transcript and its reference, after both are normalised."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from pytest_mmeval.answers.language_codes import find_language
from pytest_mmeval.errors import SetupError
from pytest_mmeval.metric import Metric
from pytest_mmeval.stats.jackknife import Spread
from pytest_mmeval.stats.pooled import Ratio
from pytest_mmeval.text import count

from .measures import Alignment, Measure, Measured, Pool, PooledMetric
from .views import MOST_ROWS, Confusion, Harm, Link, Table, View, gather

NORMALIZERS = ("whisper", "basic", "none")
# whisper-normalizer rewrites these words, and Whisper does not. It would turn "your cause" into "your because".
_NOT_WHISPERS = ("cause", "kinda", "sorta", "dunno")

_KINDS_OF_EDIT = ("substitutions", "deletions", "insertions")


class Edits(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int
    reference_length: int

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions


def measure_transcription(text: str, reference: str, language: str, normalize: str) -> Measured | None:
    """None if the reference has no words."""
    rules = transcript_rules(language, normalize)
    edits, alignment = rules.compare(text, reference)
    if not edits.reference_length:
        return None
    settings = {"language": language, "normalize": normalize}
    measure = Measure(kind=Transcriptions.kind, counts=tuple(edits), rules=rules.description, settings=settings)
    miss = None
    if edits.errors:
        measure["alignment"] = alignment
        unit = "word" if rules.metric == "wer" else "character"
        miss = f"{count(edits.errors, 'edit')} in {count(edits.reference_length, unit)}"
    scores = {rules.metric: edits.errors / edits.reference_length}
    return Measured(rules.metric, measure, scores, asserted=rules.metric, miss=miss)


class ErrorRate(Ratio):
    def _interval(self, figure: float, spread: Spread) -> tuple[float, float] | None:
        # A rate can pass 1. But where samples do not differ, as when all are right, 1 is a fair bound on the unseen.
        if not spread.error and figure <= 1:
            return spread.interval(figure, 0, 1)
        return spread.interval(figure, 0, None)


def _rate(help: str) -> Metric:
    return Metric(0, None, higher_is_better=False, share=True, help=help)


def _rate_of(*kinds_of_edit: str) -> ErrorRate:
    return ErrorRate(0, None, False, parts=tuple(Edits._fields.index(kind) for kind in kinds_of_edit))


class Transcriptions(Pool):
    kind = "transcription"
    standard_metrics: ClassVar = {
        "wer": _rate("word edits over all reference words"),
        "cer": _rate("character edits over all reference characters"),
        "substitutions": _rate("of the reference, what was heard as something else"),
        "deletions": _rate("what was left out"),
        "insertions": _rate("what was added"),
        # Beside the parts of wer, those of cer need names of their own.
        "cer_substitutions": _rate("of the reference, what was heard as something else"),
        "cer_deletions": _rate("what was left out"),
        "cer_insertions": _rate("what was added"),
    }
    alternatives = ("wer", "cer")
    is_by_degrees = True

    @classmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        return Edits._fields

    def metrics(self) -> dict[str, PooledMetric]:
        found = {self.key: PooledMetric.of(self.standard_metrics[self.key], self.key, _rate_of(*_KINDS_OF_EDIT))}
        for edit in _KINDS_OF_EDIT:
            name = f"cer_{edit}" if self.is_divided and self.key == "cer" else edit
            found[name] = PooledMetric.of(
                self.standard_metrics[name], self.key, _rate_of(edit), is_flattered_by_silence=edit != "deletions"
            )
        return found

    @property
    def reserved_names(self) -> list[str]:
        return list(self.standard_metrics)

    def worst_counts(self, reference: str, reply: str) -> Edits:
        """Those of an empty reply. One that rambles is worse than that, so its excess counts too."""
        edits, _ = transcript_rules(**self.measures[0]["settings"]).compare(reply, reference)
        length = edits.reference_length
        excess = max(0, edits.errors - length)
        return Edits(substitutions=0, deletions=length, insertions=excess, reference_length=length)

    def views(self) -> list[View]:
        """The commonest edits of each kind."""
        occurrences = [
            (Confusion(*piece), place)
            for place, measure in enumerate(self.measures)
            for piece in measure.get("alignment", [])
            if not isinstance(piece, str)
        ]
        tables: dict[str, list[list[str | Link]]] = {"Misheard": [], "Left out": [], "Added": []}
        for (expected, given), link in gather(occurrences).items():
            if expected and given:
                tables["Misheard"].append([f"{expected} → {given}", link])
            elif expected:
                tables["Left out"].append([expected, link])
            else:
                tables["Added"].append([given, link])
        return [Table([title, "Times"], rows[:MOST_ROWS]) for title, rows in tables.items() if rows]

    @classmethod
    def harm(cls, key: str, measure: Measure, scores: Mapping[str, float]) -> Harm:
        errors = Edits(*measure["counts"]).errors
        return Harm((errors, scores.get(key, 0)), count(int(errors), "edit"), "the most edits")

    @property
    def has_spaces(self) -> bool:
        return self.key == "wer"


@dataclass(frozen=True)
class TranscriptRules:
    """Splits a text into the words or characters that are compared."""

    # `wer` or `cer`.
    metric: str
    description: str
    _normalize: Callable[[str], str]

    def tokens(self, text: str) -> list[str]:
        try:
            words = self._normalize(text).split()
        except (ValueError, ArithmeticError, AssertionError):
            # The English rules fail on a number with thousands of digits, which only a model in a loop writes.
            words = _basic()(text).split()
        return words if self.metric == "wer" else list("".join(words))

    def compare(self, text: str, reference: str) -> tuple[Edits, Alignment]:
        """The fewest edits that turn the reference into the text. Without any, the alignment is empty."""
        from rapidfuzz.distance import Levenshtein

        said = self.tokens(reference)
        heard = said if text == reference else self.tokens(text)
        if said == heard:
            return Edits(0, 0, 0, len(said)), []
        counts = {"replace": 0, "delete": 0, "insert": 0}
        alignment: Alignment = []
        separator = " " if self.metric == "wer" else ""
        for kind, said_start, said_end, heard_start, heard_end in Levenshtein.opcodes(said, heard).as_list():
            expected, given = said[said_start:said_end], heard[heard_start:heard_end]
            if kind == "equal":
                alignment.append(separator.join(expected))
            else:
                counts[kind] += max(len(expected), len(given))
                alignment += itertools.zip_longest(expected, given, fillvalue="")
        return Edits(counts["replace"], counts["delete"], counts["insert"], len(said)), alignment


@functools.lru_cache(maxsize=256)
def transcript_rules(language: str, normalize: str) -> TranscriptRules:
    if normalize not in NORMALIZERS:
        raise SetupError(f"unknown normaliser {normalize!r}. Known: {', '.join(NORMALIZERS)}.")
    found = find_language(language)
    metric, unit = ("wer", "words") if found.has_spaces else ("cer", "characters")
    if normalize == "none":
        return TranscriptRules(metric, f"{unit}, not normalised", str)
    if normalize == "whisper" and found.code == "en":
        return TranscriptRules(metric, f"{unit} after Whisper's English normaliser", _english())
    return TranscriptRules(metric, f"{unit} after Whisper's basic normaliser", _basic())


@functools.cache
def _english() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    normalizer: Callable[[str], str] = EnglishTextNormalizer()
    for word in _NOT_WHISPERS:
        del vars(normalizer)["replacers"][rf"\b{word}\b"]
    # Normalising is slow, and short turns such as "Yeah." come again and again.
    return functools.lru_cache(maxsize=2048)(normalizer)


def _basic() -> Callable[[str], str]:
    from whisper_normalizer.basic import BasicTextNormalizer

    # Whisper's own drops combining marks, and with them the vowels of Hindi or Thai.
    normalizer: Callable[[str], str] = BasicTextNormalizer(preserve_marks=True)
    return normalizer
