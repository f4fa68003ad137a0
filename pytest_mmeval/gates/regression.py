"""The `--against` gate."""

from collections.abc import Iterable
from dataclasses import dataclass

from pytest_mmeval.results.header import GateDecision
from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.record import Record
from pytest_mmeval.results.result import Result
from pytest_mmeval.results.run import Run
from pytest_mmeval.stats.paired import ALPHA, FEWEST_LOSSES, Pairing
from pytest_mmeval.text import count, listing

from .baseline import Baseline, BaselineResult
from .evidence import Evidence
from .findings import CUT_SHORT, RERUN, Finding, Settled, conclude, wrong_subject

LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class Regression:
    baseline: Baseline
    max_drop: float

    @property
    def name(self) -> str:
        return f"against {self.baseline.name}" + (f", max drop {self.max_drop:g}" if self.max_drop else "")

    def decide(self, run: Run, settled: Settled) -> GateDecision:
        if not run.complete or not run.parts:
            return conclude(self.name, [(None, Finding(False, "no sample ran" if run.complete else CUT_SHORT))])
        findings = []
        for part in run.parts:
            early = settled.get((self.name, part.plan.key))
            skipped = Finding(None, RERUN) if part.plan.rerun else None
            findings.append((part.plan, skipped or wrong_subject(part) or self._decide(part, early, run)))
        return conclude(self.name, findings)

    def mismatch(self, plan: ResultPlan) -> str | None:
        """Why the scores would not mean the same thing, as far as the plan shows."""
        before = self.baseline.result_for(plan)
        if before is None:
            theirs = listing(ResultPlan(*key).title for key in self.baseline.results)
            return f"the baseline has no scores for it, only for: {theirs}"
        if before.judge != plan.judge:
            return f"the baseline was judged by {before.judge}, and this run by {plan.judge}"
        for key, value in plan.scoring_settings.items():
            if before.settings.get(key, value) != value:
                return f"the scoring setting {key} was {before.settings[key]!r} in the baseline, and is {value!r}"
        return None

    def _decide(self, part: Result, early: bool | None, run: Run) -> Finding:
        if problem := self.mismatch(part.plan):
            return Finding(False, f"not comparable: {problem}")
        before = self.baseline.result_for(part.plan)
        assert before
        if changed := changed_samples(before, part.records):
            return Finding(
                False,
                f"not comparable: the data has changed since the baseline, in {count(len(changed), 'sample')} "
                f"({listing(changed, 5)}). Make a new baseline.",
            )
        if before.metric != part.headline:
            return Finding(False, f"not comparable: the headline was {before.metric}, and is {part.headline}")
        metric = part.metrics[before.metric]
        evidence = Evidence.of(part, before.metric, {}, metric.higher_is_better)
        assert evidence
        if evidence.problem:
            return Finding(False, evidence.problem)
        pairing = metric.estimator.pair(before.values, evidence.values)
        whole = not part.plan.left_out and not run.header.get("limit") and early is None
        most = max(len({record.id for record in part.records}), len(before.values) if whole else 0)
        paired = len(pairing.gains) if pairing else 0
        if pairing is None or paired < LEAST_OVERLAP * most:
            return Finding(
                False,
                f"too little overlap: only {paired:,} of {count(most, 'sample')} have a score in both runs",
            )
        if paired < (FEWEST_LOSSES if pairing.is_exact(self.max_drop) else 2):
            return Finding(False, f"too few samples: {count(paired, 'pair')} could never show a drop")
        return self._finding(evidence, pairing, most - paired, early)

    def _finding(self, evidence: Evidence, pairing: Pairing, unpaired: int, early: bool | None) -> Finding:
        name, metric = evidence.name, evidence.metric
        direction = "higher" if metric.higher_is_better else "lower"
        show, difference = metric.show, pairing.difference()
        p_value, detectable = pairing.p_value(self.max_drop), pairing.detectable_drop(self.max_drop)
        low, high = (show(difference[end], signed=True).removesuffix(" points") for end in ("low", "high"))
        test = "exact McNemar" if pairing.is_exact(self.max_drop) else "paired t-test"
        lines = [
            f"{name} {show(pairing.before)} → {show(pairing.after)} on {count(len(pairing.gains), 'pair')}: "
            f"{show(difference['mean'], signed=True)} (95% interval {low} to {high}); p = {p_value:.3g} ({test}); "
            f"{direction} is better" + ("; settled early for the full set" if early is not None else ""),
            f"  flipped: {len(pairing.worse):,} worse"
            + (f" ({listing(pairing.worse, 8)})" if pairing.worse else "")
            + f", {len(pairing.better):,} better"
            + (f" ({listing(pairing.better, 8)})" if pairing.better else ""),
            f"  smallest drop that this many samples could detect: {show(detectable, signed=True).lstrip('+')}",
        ]
        if evidence.counted_at_worst:
            lines.append(f"  {evidence.counted_at_worst} counted at the worst value")
        if unpaired or evidence.skipped:
            skipped = f"; this run skipped {evidence.skipped:,}" if evidence.skipped else ""
            lines.append(f"  not compared, for want of a score in one run: {count(unpaired, 'sample')}{skipped}")
        figures = {
            "metric": name,
            "higher_is_better": metric.higher_is_better,
            "before": pairing.before,
            "after": pairing.after,
            "difference": difference,
            "p_value": p_value,
            "detectable_drop": detectable,
            "worse": pairing.worse,
            "better": pairing.better,
        }
        return Finding(p_value > ALPHA if early is None else early, "\n".join(lines), figures)


def changed_samples(before: BaselineResult, records: Iterable[Record]) -> list[str]:
    changed = {}
    for record in records:
        _, row, media = before.samples.get(record.id, (None, None, None))
        pairs = ((row, record.fingerprint), (media, record.media_digest))
        if record.outcome != "error" and any(old and new and _differ(old, new) for old, new in pairs):
            changed[record.id] = True
    return list(changed)


def _differ(old: str, new: str) -> bool:
    """Each joins the digests of what one run read, and one run may have read more than the other."""
    before, after = set(old.split("+")), set(new.split("+"))
    return not (before <= after or after <= before)
