"""`der` and `cpwer` over a set of recordings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from pytest_mmeval.metric import Metric
from pytest_mmeval.metrics.measures import Measure, Pool, PooledMetric
from pytest_mmeval.metrics.transcript_rules import Edits
from pytest_mmeval.metrics.transcripts import ErrorRate
from pytest_mmeval.metrics.views import Harm
from pytest_mmeval.text import count

from .times import Seconds

if TYPE_CHECKING:
    from pytest_mmeval.stats.jackknife import Array

DER, CPWER = "der", "cpwer"
# Whether the system gave what a measure counts (times or words), only the other of the two, or nothing at all.
GIVEN, WITHHELD, SILENT = "given", "withheld", "silent"
_ALL_ERRORS = (0, 1, 2)


def rate(errors: float, whole: float) -> float:
    """Where nobody speaks, any error is 100%, as in pyannote.metrics."""
    return errors / whole if whole else float(errors > 0)


class _Rate(ErrorRate):
    def figures(self, sums: Array) -> Array:
        import numpy

        errors, whole = sums[:, self.parts].sum(axis=1), sums[:, -1]
        # An interval takes each recording off the sums in turn, which may leave a sliver in place of 0.
        rates: Array = numpy.where(whole > 1e-7, errors / whole.clip(min=1e-7), errors > 1e-7)
        return rates


def _metric(help: str) -> Metric:
    return Metric(0, None, higher_is_better=False, share=True, help=help)


class Diarizations(Pool):
    """It has no worst case: a sample that ended in an error may not even have its reference."""

    kind = "diarization"
    standard_metrics: ClassVar = {
        DER: _metric("missed, false and confused seconds over all the seconds of speech"),
        "missed": _metric("speech that was given to nobody"),
        "false_alarm": _metric("speech that was heard and is not there"),
        "confusion": _metric("speech that was given to the wrong speaker"),
        CPWER: _metric("word edits over all reference words, speaker by speaker"),
    }
    companions = (DER, CPWER)
    is_by_degrees = True

    @classmethod
    def count_names(cls, measure: Measure) -> Sequence[str]:
        return Seconds._fields if measure["settings"].get("metric") == DER else Edits._fields

    def metrics(self) -> dict[str, PooledMetric]:
        if not self._is_offered:
            return {}
        found = {self.key: self._pooled(self.key, _ALL_ERRORS)}
        if self.key == DER:
            for place in _ALL_ERRORS:
                found[Seconds._fields[place]] = self._pooled(Seconds._fields[place], (place,))
        return found

    def _pooled(self, name: str, parts: tuple[int, ...]) -> PooledMetric:
        estimator = _Rate(0, None, False, parts=parts)
        is_flattered = name in ("false_alarm", "confusion")
        return PooledMetric.of(self.standard_metrics[name], self.key, estimator, is_flattered_by_silence=is_flattered)

    @property
    def _is_offered(self) -> bool:
        """A system that never gives words has no cpwer, and one that gives them anywhere owes them everywhere.

        The same goes for times and der.
        """
        gave = {measure["settings"].get("gave") for measure in self.measures}
        # Recordings in which nobody speaks have both counts, whatever the other references allow.
        if self.has_only_blank_references and (self.key == CPWER or self.is_divided):
            return False
        return GIVEN in gave or WITHHELD not in gave

    @property
    def reserved_names(self) -> list[str]:
        return [CPWER] if self.key == CPWER else [name for name in self.standard_metrics if name != CPWER]

    def own_figure(self, measure: Measure) -> float:
        *errors, whole = measure["counts"]
        return rate(sum(errors), whole)

    @property
    def has_only_blank_references(self) -> bool:
        return not any(measure["counts"][-1] for measure in self.measures)

    @classmethod
    def is_unanswered(cls, measure: Measure) -> bool:
        return measure["settings"].get("gave") != GIVEN and measure["counts"][-1] > 0

    def may_reward_silence(self, name: str, measure: Measure, *, is_at_worst: bool) -> bool:
        """Silence is right where nobody speaks, and it never mistakes one speaker for another."""
        return not measure["counts"][-1] or name in ("false_alarm", "confusion")

    def caveats(self) -> Iterator[str]:
        lacking = sum(map(self.is_unanswered, self.measures))
        if lacking and self._is_offered:
            what = "times" if self.key == DER else "words"
            yield (
                f"The system gave no {what} for {lacking:,} of {count(len(self.measures), 'recording')}. "
                f"In {self.key}, all their speech counts as missed."
            )

    @classmethod
    def harm(cls, key: str, measure: Measure, scores: Mapping[str, float]) -> Harm | None:
        if measure["settings"].get("gave") == WITHHELD:
            return None
        *parts, whole = measure["counts"]
        errors = sum(parts)
        if key == DER:
            return Harm((errors, rate(errors, whole)), f"{errors:,.1f} s wrong", "the most seconds wrong")
        return Harm((errors, rate(errors, whole)), count(int(errors), "edit"), "the most edits")
