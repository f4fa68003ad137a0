"""Normalises a transcript and its reference, and finds the edits between them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from pytest_mmeval.answers.language_codes import find_language
from pytest_mmeval.errors import SetupError

NORMALIZERS = ("whisper", "basic", "none")
# The package has added these to Whisper's rules. With them, "your cause" would become "your because".
_NOT_WHISPERS = ("cause", "kinda", "sorta", "dunno")

# Each piece is text that both have, or else a pair: what the reference has there, and what the transcript has.
Alignment = list[str | tuple[str, str]]


class Edits(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int
    reference_length: int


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
        counts = {"replace": 0, "delete": 0, "insert": 0}
        alignment: Alignment = []
        join = (" " if self.metric == "wer" else "").join
        for kind, start, end, their_start, their_end in (
            Levenshtein.opcodes(said, heard).as_list() if said != heard else ()
        ):
            if kind == "equal":
                alignment.append(join(said[start:end]))
                continue
            size = max(end - start, their_end - their_start)
            counts[kind] += size
            alignment += zip(said[start:end] or [""] * size, heard[their_start:their_end] or [""] * size, strict=True)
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
    # Short turns, such as "Yeah.", come again and again.
    return functools.lru_cache(maxsize=2048)(normalizer)


def _basic() -> Callable[[str], str]:
    from whisper_normalizer.basic import BasicTextNormalizer

    # Whisper's own drops combining marks, and with them the vowels of Hindi or Thai.
    normalizer: Callable[[str], str] = BasicTextNormalizer(preserve_marks=True)
    return normalizer
