"""The rules by which a transcript is counted: its normaliser, its unit, and the rows that are left out."""

import functools
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from pytest_mmeval.answers.language_codes import Language, find_language
from pytest_mmeval.errors import SetupError

from .measures import Alignment

NORMALIZERS = ("spoken", "whisper", "basic", "none")
_METRICS = {"words": "wer", "characters": "cer"}
# How a result's rules name each normaliser. Stored runs compare by these words.
SPOKEN = " as spoken"
WHISPERS_ENGLISH = " after Whisper's English normaliser"
WHISPERS_BASIC = " after Whisper's basic normaliser"
# The mark in an STM file for a stretch that nobody transcribed. A normalised copy has it with spaces.
_IGNORED = re.compile(r"\W*ignore[_ ]time[_ ]segment[_ ]in[_ ]scoring\W*", re.IGNORECASE)


def is_ignored(reference: str) -> bool:
    return bool(_IGNORED.fullmatch(reference))


class Edits(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int
    reference_length: int

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions


@dataclass(frozen=True)
class TranscriptRules:
    """Splits a text into the words or characters that are compared."""

    # `wer` or `cer`.
    metric: str
    description: str
    _normalize: Callable[[str], str]
    # Whether a clip without speech counts. The leaderboard drops it.
    _counts_silence: bool

    def tokens(self, text: str) -> list[str]:
        words = self._normalize(text).split()
        return words if self.metric == "wer" else list("".join(words))

    def leaves_out(self, reference: str) -> bool:
        return is_ignored(reference) or not (self._counts_silence or self.tokens(reference))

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
def transcript_rules(language: str, normalize: str, unit: str | None = None) -> TranscriptRules:
    if normalize not in NORMALIZERS:
        raise SetupError(f"unknown normaliser {normalize!r}. Known: {', '.join(NORMALIZERS)}.")
    found = find_language(language)
    if unit is None:
        unit = "words" if found.has_spaces else "characters"
    if unit not in _METRICS:
        raise SetupError(f"unknown unit {unit!r}. Known: {', '.join(_METRICS)}.")
    name, normalizer = _normalizer(normalize, found)
    # Normalising is slow, and short turns such as "Yeah." come again and again.
    remembered = functools.lru_cache(maxsize=2048)(normalizer)
    return TranscriptRules(_METRICS[unit], unit + name, remembered, _counts_silence=normalize != "whisper")


def _normalizer(normalize: str, language: Language) -> tuple[str, Callable[[str], str]]:
    if normalize == "none":
        return ", not normalised", str
    if normalize == "spoken":
        from .normalizers.spoken import spoken

        return SPOKEN + (" in English" if language.code == "en" else ""), functools.partial(spoken, language=language)
    from .normalizers.whisper import WhisperEnglish, basic

    if normalize == "whisper" and language.code == "en":
        return WHISPERS_ENGLISH, WhisperEnglish()
    return WHISPERS_BASIC, basic
