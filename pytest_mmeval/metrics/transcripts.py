"""`score.transcription`: the edits between a transcript and its reference, after both are normalised."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pytest_mmeval.metric import Metric
from pytest_mmeval.stats.intervals import Estimate
from pytest_mmeval.stats.jackknife import Clusters, Spread, unit_names
from pytest_mmeval.stats.pooled import Ratio, Samples
from pytest_mmeval.text import count

from .late_deletions import Clip, heard_until, note_on_late_deletions
from .measures import Measure, Measured, Pool, PooledMetric
from .transcript_rules import SPOKEN, WHISPERS_BASIC, WHISPERS_ENGLISH, Edits, transcript_rules
from .views import MOST_ROWS, Confusion, Harm, Link, Table, View, gather

if TYPE_CHECKING:
    from pytest_mmeval.stats.jackknife import Array

_KINDS_OF_EDIT = ("substitutions", "deletions", "insertions")


def measure_transcription(
    text: str, reference: str, language: str, normalize: str, unit: str | None, seconds: float | None
) -> Measured | None:
    """None if the rules leave this reference out."""
    rules = transcript_rules(language, normalize, unit)
    if rules.leaves_out(reference):
        return None
    edits, alignment = rules.compare(text, reference)
    settings = {"language": language, "normalize": normalize}
    if unit:
        settings["unit"] = unit
    measure = Measure(kind=Transcriptions.kind, counts=tuple(edits), rules=rules.description, settings=settings)
    if not reference.strip():
        measure["is_blank"] = True
    if seconds:
        measure["seconds"] = round(seconds, 1)
        if end := heard_until(seconds, alignment, has_spaces=rules.metric == "wer"):
            measure["heard_until"] = round(end, 1)
    miss = None
    if edits.errors:
        measure["alignment"] = alignment
        noun = _noun_of(rules.metric)
        miss = f"{count(edits.errors, 'edit')} in {count(edits.reference_length, noun)}"
        if not edits.reference_length:
            miss = f"{count(edits.errors, noun)} where nothing was said"
    scores = {rules.metric: edits.errors / max(1, edits.reference_length)}
    return Measured(rules.metric, measure, scores, asserted=rules.metric, miss=miss)


def _noun_of(metric: str) -> str:
    return "word" if metric == "wer" else "character"


class ErrorRate(Ratio):
    """Clips without any speech are divided by one word, as jiwer does. Then a gate can forbid invented words."""

    def figures(self, sums: Array) -> Array:
        rates: Array = sums[:, self.parts].sum(axis=1) / sums[:, -1].clip(min=1)
        return rates

    def estimate(self, by_sample: Samples, clusters: Clusters) -> Estimate | None:
        found = super().estimate(by_sample, clusters)
        with_speech = [id for id, repeats in by_sample.items() if any(counts[-1] for counts in repeats)]
        # An interval leaves out each cluster in turn, and what remains must still be a rate.
        if found and len(unit_names(with_speech, clusters)) < 2:
            return {**found, "low": None, "high": None}
        return found

    def _weights(self, rows: Any) -> Array:
        lengths = super()._weights(rows)
        return lengths if lengths.any() else lengths + 1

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
        rules = transcript_rules(**self.measures[0]["settings"])
        if rules.leaves_out(reference):
            return Edits(0, 0, 0, 0)
        edits, _ = rules.compare(reply, reference)
        length = edits.reference_length
        # Where nothing was said an empty reply is right, so one invented word stands for it.
        excess = max(edits.errors, length, 1) - length
        return Edits(substitutions=0, deletions=length, insertions=excess, reference_length=length)

    @classmethod
    def upgrade_step(cls, one: Measure, other: Measure) -> str | None:
        for new, old in ((one, other), (other, one)):
            is_whispers = old["rules"].endswith((WHISPERS_ENGLISH, WHISPERS_BASIC))
            if SPOKEN in new["rules"] and is_whispers and old["settings"].get("normalize") != "basic":
                return (
                    'The default normaliser was "whisper", and is now "spoken". To count as before, pass '
                    '--set normalize=whisper, or normalize="whisper" in your own score.transcription. To move on, '
                    "score the old model again: --reuse=RUN --offline does that from its run, with no call"
                )
        return None

    @property
    def has_only_blank_references(self) -> bool:
        return all(measure.get("is_blank") for measure in self.measures)

    def caveats(self) -> Iterator[str]:
        counts = (Edits(*measure["counts"]) for measure in self.measures)
        invented = [edits.insertions for edits in counts if not edits.reference_length]
        if any(invented):
            yield (
                f"{sum(map(bool, invented)):,} of {count(len(invented), 'transcript')} had words where nothing was "
                f"said. Those count as {count(int(sum(invented)), 'insertion')}."
            )
        if any(invented) and len(invented) == len(self.measures):
            yield f"No reference has any speech, so each invented {_noun_of(self.key)} adds 100% to {self.key}."
        clips = [Clip(each["seconds"], each.get("heard_until")) for each in self.measures if "seconds" in each]
        if note := note_on_late_deletions(clips):
            yield note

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
