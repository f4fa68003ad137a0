"""One recording's counts for `score.diarization`, and what the page draws of it."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from pytest_mmeval.data.segments.values import segments_in
from pytest_mmeval.errors import SampleError
from pytest_mmeval.hashing import digest
from pytest_mmeval.metrics.measures import Measure, Measured
from pytest_mmeval.metrics.transcript_rules import Edits, is_ignored, transcript_rules
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.segment import Segment, has_times, has_words, without_voids
from pytest_mmeval.text import count

from .pool import CPWER, DER, GIVEN, SILENT, WITHHELD, Diarizations, rate
from .times import ScoredTime, Stretch, TimeErrors, time_errors
from .words import Pairing, word_errors

# Far past any recording, and past any time on a calendar. Sums of larger ones could overflow.
_MOST_SECONDS = 1e12


class Diarization:
    """Every figure that the reference allows is counted, whatever the system gave. What it left out counts as missed.

    `Diarizations` then leaves out a figure for which the system gave nothing in any recording.
    """

    def __init__(self, segments: Any, reference: Any, collar: float, uem: Any, language: str, normalize: str) -> None:
        __tracebackhide__ = True
        if isinstance(collar, bool) or not isinstance(collar, int | float) or not 0 <= collar < math.inf:
            raise ValueError(f"score.diarization takes seconds from 0 up as `collar`, not {collar!r}")
        self._rules = transcript_rules(language, normalize)
        self._collar, self._language = collar, language
        listed = _segments("the reference", reference)
        self._found = _segments("the system's segments", segments.segments if isinstance(segments, Reply) else segments)
        self._true = [each for each in listed if not is_ignored(each.text)]
        ignored = [(each.start, each.end) for each in listed if is_ignored(each.text)]
        self._scored = ScoredTime(None if uem is None else _scored_stretches(uem), sorted(ignored))
        self._is_silent = not (has_times(self._found) or has_words(self._found))

        # Where nobody speaks, whatever a system gives is wrong, be it times or words.
        self.expects_silence = not (has_times(self._true) or has_words(self._true))
        self._times: TimeErrors | None = None
        self._words: list[Pairing] | None = None
        if has_times(self._true) or self.expects_silence:
            self._times = time_errors(self._found, self._true, collar, self._scored)
        if has_words(self._true) or self.expects_silence:
            self._words = word_errors(self._in_scope(self._found), self._in_scope(self._true), self._rules.tokens)

    @property
    def reference_text(self) -> str:
        return " ".join(each.text for each in self._true if each.text)

    @property
    def expected(self) -> str:
        return _described(self._true)

    @property
    def answer(self) -> str:
        return _described(self._found)

    def measured(self) -> list[Measured]:
        found = []
        if self._times:
            found.append(self._measured_times(self._times))
        if self._words is not None:
            found.append(self._measured_words(self._words))
        return found

    def _measured_times(self, times: TimeErrors) -> Measured:
        seconds, gave = times.seconds, self._gave(has_times(self._found))
        # Where the reference has no words, a system without times has given nothing that could be scored.
        if gave == WITHHELD and self._words is None:
            gave = SILENT
        rules = f"seconds of speech, with a collar of {self._collar:g} s on each side"
        measure = self._measure(DER, seconds, rules if self._collar else "seconds of speech, with no collar", gave)
        if gave == WITHHELD:
            return Measured(DER, measure, {})
        parts = {"missed": seconds.missed, "false alarm": seconds.false_alarm, "confusion": seconds.confusion}
        wrong = ", ".join(f"{_seconds(part)} {kind}" for kind, part in parts.items() if part)
        miss = f"{wrong} in {_seconds(seconds.speech)} of speech" if wrong else None
        return Measured(DER, measure, {DER: rate(seconds.errors, seconds.speech)}, asserted=DER, miss=miss)

    def _measured_words(self, pairings: list[Pairing]) -> Measured:
        edits = Edits(*(sum(each.edits[at] for each in pairings) for at in range(len(Edits._fields))))
        gave = self._gave(has_words(self._found))
        measure = self._measure(CPWER, edits, f"each speaker's {self._rules.description}", gave)
        if gave != GIVEN and self._times:
            return Measured(CPWER, measure, {})
        noun = "word" if self._rules.metric == "wer" else "character"
        miss = f"{count(edits.errors, 'edit')} in {count(edits.reference_length, noun)}" if edits.errors else None
        scores = {CPWER: edits.errors / edits.reference_length} if gave == GIVEN and edits.reference_length else {}
        return Measured(CPWER, measure, scores, asserted=CPWER, miss=miss)

    def _gave(self, has_it: bool) -> str:
        if has_it:
            return GIVEN
        return SILENT if self._is_silent else WITHHELD

    def _measure(self, metric: str, counts: Sequence[float], rules: str, gave: str) -> Measure:
        in_order = sorted(self._true, key=lambda each: (each.start, each.label))
        turns = [(float(each.start), float(each.end), each.label, each.text) for each in in_order]
        # A row may only name the files that these come from, so its fingerprint does not show when they change.
        truth = digest([turns, self._scored.within, self._scored.without])[:12]
        settings = {"metric": metric, "language": self._language, "gave": gave, "truth": truth}
        return Measure(kind=Diarizations.kind, counts=tuple(counts), rules=rules, settings=settings)

    def _in_scope(self, segments: list[Segment]) -> list[Segment]:
        """Words cannot be cut at an edge of the scored time, so a segment counts whole if any of it is scored."""
        if not (has_times(segments) and has_times(self._true)):
            return segments
        return [each for each in segments if self._scored.touches(each)]

    def notes(self) -> Iterable[str]:
        if self._times and has_times(self._true) and not self._times.seconds.speech:
            yield "In some recordings, the UEM and the collar leave none of the reference's speech to score."
        if not self._times and not has_words(self._found) and not self._is_silent:
            yield "Some references have only words, and the system gave only times, so there is nothing to compare."
        are_timed = has_times(self._true) and has_times(self._found)
        if self._scored.within is not None and not are_timed and has_words(self._true) and has_words(self._found):
            yield "A UEM cannot be applied to words without times, so all of those are scored."
        names_nobody = bool(self._found) and not any(each.label for each in self._found)
        if names_nobody and len({each.label for each in self._true}) > 1:
            yield "Some outputs name no speaker, and count as one person's. A model names them only for speakers=True."

    @property
    def doubt(self) -> str | None:
        if has_times(self._found) or not (has_words(self._found) and has_words(self._true)):
            return None
        if self._scored.without or len(self._in_scope(self._true)) < len(self._true):
            return (
                "Only part of a recording is scored, and the system's words have no times, so those from the rest "
                "count as errors in cpwer. Give the words times, or score whole recordings."
            )
        return None

    def details(self) -> dict[str, Any]:
        """For the page."""
        found: dict[str, Any] = {}
        if self._words and has_words(self._found):
            found["words by speaker"] = [_pairing_in_words(each) for each in self._words]
        if self._times and (has_times(self._true) or has_times(self._found)):
            found["timeline"] = {
                "speakers": _turns_by_speaker(self._true),
                "found": _turns_by_speaker(self._found),
                "partners": self._times.partners,
                "errors": {kind: _rounded(stretches) for kind, stretches in self._times.stretches.items()},
                "uem": None if self._scored.within is None else _rounded(self._scored.within),
                "ignored": _rounded(self._scored.without),
            }
        return found


def _segments(what: str, items: Any) -> list[Segment]:
    __tracebackhide__ = True
    if isinstance(items, str) or hasattr(items, "__fspath__"):
        raise TypeError(f"score.diarization takes a list as {what}. For a file, call read_segments first.")
    try:
        segments = without_voids(segments_in(items))
    except ValueError as error:
        raise SampleError(f"{what}: {error}") from None
    for each in segments:
        if max(-each.start, each.end) > _MOST_SECONDS:
            raise SampleError(f"{what}: no recording has a stretch from {each.start:g} s to {each.end:g} s")
    return segments


def _scored_stretches(uem: Any) -> list[Stretch]:
    __tracebackhide__ = True
    stretches = sorted((each.start, each.end) for each in _segments("the UEM", uem))
    if not stretches:
        raise SampleError("the UEM leaves no time to score. To score all of the recording, pass uem=None.")
    return stretches


def _described(segments: Sequence[Segment]) -> str:
    if not segments:
        return "no speech"
    return f"{count(len({each.label for each in segments}), 'speaker')} in {count(len(segments), 'segment')}"


def _seconds(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds:.2g} s"


def _pairing_in_words(pairing: Pairing) -> str:
    edits = pairing.edits
    if pairing.true is None:
        return f"{pairing.found}, who stands for nobody: {edits.errors:,} added"
    taken_for = "with no partner" if pairing.found is None else f"as {pairing.found}"
    return f"{pairing.true}, {taken_for}: {count(edits.errors, 'edit')} in {edits.reference_length:,}"


def _turns_by_speaker(segments: Sequence[Segment]) -> dict[str, list[Stretch]]:
    turns: dict[str, list[Stretch]] = {}
    for each in sorted(segments, key=lambda each: (each.start, each.label)):
        if each.end > each.start:
            turns.setdefault(each.label, []).append((each.start, each.end))
    return {speaker: _rounded(stretches) for speaker, stretches in turns.items()}


def _rounded(stretches: Iterable[Stretch]) -> list[Stretch]:
    return [(round(start, 2), round(end, 2)) for start, end in stretches]
