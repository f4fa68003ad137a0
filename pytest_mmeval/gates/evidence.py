"""What a gate has to go on, and how its findings and the run's doubts add up to a decision.

Every planned sample in a gate's scope is scored, counted at the worst, or named as left out.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pytest_mmeval.doubts import (
    EMPTY_REPLIES,
    ENDED_EARLY,
    FEW_SCORED,
    MISSING_REFERENCE,
    REUSED_TIMES,
    DoubtKind,
    kind_named,
)
from pytest_mmeval.metric import FIRST_AUDIO, INTERRUPTED, STREAM_METRICS, USAGE_METRICS, Metric, words_in
from pytest_mmeval.metrics.measures import PooledMetric
from pytest_mmeval.runs.header import Doubt, GateDecision
from pytest_mmeval.runs.record import Record, ResultKey, tags_match
from pytest_mmeval.runs.result import Result, Value
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import count, listing

_SHARE_WORDS = {"acc", "accuracy", "cer", "der", "f1", "fraction", "iou", "precision", "rate", "recall", "share", "wer"}


@dataclass(frozen=True)
class Evidence:
    metric: Metric
    name: str
    # Each record's id and value. Errors and unscored samples are in, at the worst value, if there is one.
    items: list[tuple[str, Value]]
    # That value in words, or None if some record has none.
    worst: str | None
    scored: int
    errors: int
    unscored: int
    # Those of the scored that had no answer, and count at the worst since their own counts would flatter them.
    unanswered: int
    without_value: int
    skipped: int
    doubts: list[tuple[DoubtKind, str]]

    @classmethod
    def of(
        cls, part: Result, name: str, tags: Mapping[str, str], wants_more: bool, *, for_quantile: bool = False
    ) -> "Evidence | None":
        """None if there is no such metric. A quantile takes each sample's own figure, and can take an infinite one."""
        if (metric := part.find(name)) is None:
            return None
        bound = metric.worst(wants_more)
        if for_quantile and bound is None:
            bound = -math.inf if wants_more else math.inf

        def worst(record: Record) -> Value | None:
            return bound if for_quantile else part.worst(name, record, wants_more)

        records = [record for record in part.records if record.has_tags(tags)]
        errors = [record for record in records if record.outcome == "error"]
        unscored = [record for record in records if _counts_at_worst(part, name, record, for_quantile=for_quantile)]
        stand_ins = [None if for_quantile else part.stand_in(name, record) for record in records]
        scored = [
            (record.id, value)
            for record, stand_in in zip(records, stand_ins, strict=True)
            if (value := stand_in or part.read(name, record, own=for_quantile)) is not None
        ]
        at_worst = [(record.id, value) for record in errors + unscored if (value := worst(record)) is not None]
        unanswered = [counts for counts in stand_ins if counts]
        worst_values = [value for _, value in at_worst] + unanswered
        worst_in_words = None
        if worst_values and len(at_worst) == len(errors) + len(unscored):
            worst_in_words = _worst_in_words(part, metric, worst_values[0])
        return cls(
            metric,
            name,
            items=scored + at_worst,
            worst=worst_in_words,
            scored=len(scored),
            errors=len(errors),
            unscored=len(unscored),
            unanswered=len(unanswered),
            without_value=max(0, len(records) - len(scored) - len(errors) - len(unscored)),
            skipped=sum(tags_match(each, tags) for each in part.plan.skipped.values()),
            doubts=[
                *_few_scored(part, name, records, tags),
                *_ended_early(part, name, records),
                *_empty_replies(part, name, records, wants_more),
                *_only_blank_references(part, name),
                *_reused_times(part, name, records),
            ],
        )

    @property
    def values(self) -> dict[str, Value]:
        return self.metric.estimator.by_sample(self.items)

    @property
    def counted_at_worst(self) -> str:
        """Such as "2 errors and 1 unscored sample"; empty if there are none."""
        numbers = {"error": self.errors, "unscored sample": self.unscored, "missing answer": self.unanswered}
        return " and ".join(count(number, noun) for noun, number in numbers.items() if number)

    @property
    def proviso(self) -> str:
        """Words to follow a gate's figure. They say why it may be worse than the one in the summary's table."""
        return f", with {self.counted_at_worst} counted as {self.worst}" if self.counted_at_worst else ""

    @property
    def left_out(self) -> str:
        numbers = {"more have no value": self.without_value, "more were skipped": self.skipped}
        return ", ".join(f"{number:,} {how}" for how, number in numbers.items() if number)

    @property
    def problem(self) -> str | None:
        """Why no decision can rest on it."""
        if not self.scored:
            return f"no sample has a value for {self.name!r}{self._why_none}"
        if self.counted_at_worst and self.worst is None:
            return f"{self.counted_at_worst} cannot be counted, as {self.name} has no worst value. {self._remedy}."
        return None

    @property
    def _why_none(self) -> str:
        if self.counted_at_worst:
            return f": there are only {self.counted_at_worst}"
        if self.name in STREAM_METRICS:
            streamed = "audio" if self.name == FIRST_AUDIO else "text"
            return f": it needs --stream or --api=realtime, and a model that streams {streamed}"
        if self.name == INTERRUPTED:
            return ": it needs --api=realtime and --param=turn_detection=server_vad, and clips that go as audio"
        return ""

    @property
    def _remedy(self) -> str:
        remedy = "Run again with --resume" if self.errors else "Every sample that is asked needs a value"
        if self.metric.formula and not self.errors:
            return "Every sample must call score.count, with zeros if it has nothing to add"
        if isinstance(self.metric, PooledMetric):
            return remedy
        if self.name in USAGE_METRICS:
            return f"{remedy}, or else gate on a quantile"
        return f"{remedy}, or else gate on a quantile or declare a range"


def as_seen(evidence: Evidence) -> Metric:
    """A metric whose units nobody declared is taken for a share if its name and its figure both suggest one."""
    metric = evidence.metric
    if metric.share is not None or metric.bounds or not words_in(evidence.name) & _SHARE_WORDS:
        return metric
    figure = metric.estimator.estimate(evidence.values, {})
    # An error rate may be over 100%.
    most = 1 + 1e-9 if metric.higher_is_better else 2
    is_share = figure is not None and 0 <= figure["mean"] < most
    return replace(metric, low=0, share=True) if is_share else metric


def no_figure(part: Result, name: str, values: Mapping[str, Value], where: str) -> str:
    """The message for values that give no figure. `where` names their samples."""
    reason = part.why_no_figure(name, values)
    return f"{name} is undefined {where}" + (f": {reason}" if reason else "")


def _counts_at_worst(part: Result, name: str, record: Record, *, for_quantile: bool) -> bool:
    """For a record that is no error."""
    if part.is_unscored(record, name):
        return True
    metric = part.find(name)
    if not isinstance(metric, PooledMetric) or metric.measure not in record.measures:
        return False
    if metric.is_flattered_by_silence:
        return record.cut_short
    # It has counts, but no figure of its own. That is often the model's doing, as for the precision of no answer.
    return for_quantile and metric.needs_every_sample and name not in record.scores


def _few_scored(
    part: Result, name: str, records: Sequence[Record], tags: Mapping[str, str]
) -> Iterator[tuple[DoubtKind, str]]:
    """Samples with no score at all. One that recorded only other metrics is taken to be outside this gate."""
    planned = {id for id, each in part.plan.skipped.items() if tags_match(each, tags)} | {each.id for each in records}
    counted = {
        record.id
        for record in records
        if record.outcome == "error" or record.scores or record.measures or part.value(name, record) is not None
    }
    if 2 * len(counted) < len(planned):
        lacking = len(planned) - len(counted)
        yield FEW_SCORED, f"{lacking:,} of {count(len(planned), 'sample')} were skipped or set aside, and have no score"


def _ended_early(part: Result, name: str, records: Sequence[Record]) -> Iterator[tuple[DoubtKind, str]]:
    """Samples that recorded only side metrics, and then returned without this score. A bad reply may be why."""
    scored = [record for record in part.records if part.read(name, record) is not None]
    if name != part.headline and not any(name in record.assertions for record in scored):
        return
    on_the_way = {each for record in scored for each in record.scores}

    def has_ended_early(record: Record) -> bool:
        if not (record.asked and record.counts) or record.tallies.get("empty_references"):
            return False
        if record.asserted or record.measures or record.is_blank or name in record.scores:
            return False
        return record.scores.keys() <= on_the_way and not part.is_unscored(record, name)

    ids = dict.fromkeys(record.id for record in records if has_ended_early(record))
    if ids:
        yield ENDED_EARLY, f"{count(len(ids), 'sample')} ({listing(ids, 5)}) had a reply, and ended with no {name}"


def doubts_of_headline(part: Result, accepted: Collection[str]) -> list[tuple[DoubtKind, str]]:
    """Those that may have made it look better than it is, and are not `accepted`."""
    if (name := part.headline) is None:
        return []
    found = _empty_replies(part, name, part.records, part.metrics[name].wants_more)
    return [(kind, cause) for kind, cause in found if kind.name not in accepted]


def _empty_replies(
    part: Result, name: str, records: Sequence[Record], wants_more: bool
) -> Iterator[tuple[DoubtKind, str]]:
    """A reply that was cut off reaches the body as empty text. It makes no mistake, and so may raise a precision."""
    metric = part.find(name)
    if not isinstance(metric, PooledMetric):
        return
    pool, worst = part.pools.get(metric.measure), metric.worst(wants_more)

    def may_have_gained(record: Record) -> bool:
        if pool is None or metric.measure not in record.measures:
            return False
        is_at_worst = worst is not None and record.scores.get(name) == worst
        return pool.may_reward_silence(name, record.measures[metric.measure], is_at_worst=is_at_worst)

    def is_unanswered(record: Record) -> bool:
        return record.cut_short or (pool is not None and pool.is_unanswered(record.measures[metric.measure]))

    unanswered = [record for record in records if may_have_gained(record) and is_unanswered(record)]
    # A function or a file may mean its blank reply, as for "no events". That is believed of up to half the samples.
    blank = [record for record in records if record.tallies.get("blank_replies") and may_have_gained(record)]
    if 2 * len(blank) > len(records):
        unanswered += blank
    if ids := dict.fromkeys(record.id for record in unanswered):
        samples = f"{count(len(ids), 'sample')} ({listing(ids, 5)})"
        yield EMPTY_REPLIES, f"{samples} had no whole reply or then skipped, and may have improved {name} by that"


def _only_blank_references(part: Result, name: str) -> Iterator[tuple[DoubtKind, str]]:
    """On a column that nobody filled in, a model that says nothing would be perfect."""
    pool = part.pool_of(name)
    # Whoever selects a slice may well mean the one without speech.
    if pool and pool.has_only_blank_references and not part.plan.left_out:
        yield MISSING_REFERENCE, f"every reference behind {name} is blank, so they may just be missing"


def _reused_times(part: Result, name: str, records: Sequence[Record]) -> Iterator[tuple[DoubtKind, str]]:
    reused = {record.id for record in records if record.tallies.get("reused_replies")}
    if reused and part.is_timed(name):
        yield REUSED_TIMES, f"{name} rests on times that an earlier run measured, in {count(len(reused), 'sample')}"


def _worst_in_words(part: Result, metric: Metric, worst: Value) -> str:
    if isinstance(worst, int | float):
        return metric.show(worst) if math.isfinite(worst) else "endless"
    assert isinstance(metric, PooledMetric)
    return part.pools[metric.measure].worst_in_words


@dataclass(frozen=True)
class Finding:
    """A decision on one result, before any doubt is weighed. `passed` is None if the gate was skipped there."""

    passed: bool | None
    message: str
    figures: dict[str, Any] = field(default_factory=dict)
    # What the gate itself found against its evidence.
    doubts: Sequence[tuple[DoubtKind, str]] = ()


@dataclass(frozen=True)
class Decided:
    """What is known of some gates beside this run's records."""

    # By --stop-early, for a gate's name and a result.
    early: Mapping[tuple[str, ResultKey], bool] = field(default_factory=dict)
    # The names of those that passed in the run which --lf repeats.
    passed_before: Collection[str] = ()

    def of_rerun(self, name: str) -> Finding:
        """--lf picks the samples that failed, which are no fair draw, so nothing is judged on them."""
        if name in self.passed_before:
            return Finding(None, "skipped: it passed in the run before, and --lf left out part of its scope")
        return Finding(
            False,
            "--lf reran too little to judge it, and the run before did not pass it. Use --resume or --reuse=last.",
        )


def without_result(name: str, passed: bool | None, message: str) -> GateDecision:
    return {"name": name, "passed": passed, "message": message, "results": []}


def conclude(name: str, run: Run, findings: Sequence[tuple[Result, str | None, Finding]]) -> GateDecision:
    """From each result, the metric that was judged in it, and the finding. One failure fails the gate.

    The doubts that the gate found are added to the run's.
    """
    lines, results = [], []
    for part, metric, finding in findings:
        weighed = _weigh_doubts(run, part, metric, finding)
        lines.append(f"{part.plan.title}: {weighed.message}")
        suite, split, mode = part.plan.key
        results.append({"suite": suite, "split": split, "mode": mode, "passed": weighed.passed, **weighed.figures})
    judged = [result["passed"] for result in results if result["passed"] is not None]
    return {"name": name, "passed": all(judged) if judged else None, "message": "\n".join(lines), "results": results}


def _weigh_doubts(run: Run, part: Result, metric: str | None, finding: Finding) -> Finding:
    """A doubt that was not accepted fails the finding. Its `in_words` gives the first reason for a failure."""
    # A gate that --lf skips stands on its earlier pass, so the doubts of the rerun count against it too.
    if finding.passed is None and not part.plan.rerun:
        return finding
    passed, message, figures = finding.passed, finding.message, dict(finding.figures)
    if passed is False:
        figures.setdefault("in_words", message.rstrip("."))
    for kind, cause in _doubts(run, part, metric, finding):
        if kind.name in run.header["accepted"]:
            message += f"\n  accepted with --accept={kind.name}: {cause}"
            continue
        message += f"\n  doubt ({kind.name}): {kind.explain(cause)}"
        if passed is not False:
            figures["in_words"] = kind.explain(cause).rstrip(".")
        passed = False
        figures.pop("inconclusive", None)
    return Finding(passed, message, figures)


def _doubts(run: Run, part: Result, metric: str | None, finding: Finding) -> list[tuple[DoubtKind, str]]:
    for kind, cause in finding.doubts:
        doubt = Doubt(kind=kind.name, message=cause, results=[list(part.plan.key)], gate=True)
        if doubt not in run.header["doubts"]:
            run.header["doubts"].append(doubt)
    return [*doubts_on(run, part, metric), *finding.doubts]


def doubts_on(run: Run, part: Result, metric: str | None) -> list[tuple[DoubtKind, str]]:
    """Those that touch this figure. Any that a gate found are left out, being about that gate's own scope."""
    stored = [(kind_named(doubt["kind"]), doubt["message"]) for doubt in run.doubts_on(part) if "gate" not in doubt]
    is_timed = metric is not None and part.is_timed(metric)
    return [(kind, cause) for kind, cause in stored if is_timed or not kind.is_about_times]


def wrong_subject(part: Result) -> Finding | None:
    """A failure, if the scores are not of the data or the model that the gate is meant for."""
    plan = part.plan
    if plan.data_is_sample and not plan.data_chosen:
        return Finding(
            False,
            "this is the bundled sample, not the benchmark. "
            "Pass --data=hub or --data=PATH, or --data=bundled if you mean it.",
        )
    if plan.must_ask and plan.must_ask not in part.models:
        return Finding(
            False,
            f"--model={plan.must_ask} was never asked, as these scores are those of {plan.model}. "
            "Rename that fixture or move it away from the benchmark, or leave out --model to gate on it.",
        )
    if plan.unasked_judge:
        return Finding(
            False,
            f"--judge={plan.unasked_judge} was never asked, as the judge was {plan.judge}. "
            "Rename that fixture or move it away from the benchmark, or leave out --judge to gate on it.",
        )
    return None
