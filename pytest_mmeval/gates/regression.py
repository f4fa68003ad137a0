"""The `--against` gate."""

from collections.abc import Iterable
from dataclasses import dataclass

from pytest_mmeval.results.header import GateDecision
from pytest_mmeval.results.measures import PooledMetric
from pytest_mmeval.results.plan import ResultPlan
from pytest_mmeval.results.record import Record
from pytest_mmeval.results.result import Result
from pytest_mmeval.results.run import Run
from pytest_mmeval.stats.paired import ALPHA, FEWEST_LOSSES, Pairing
from pytest_mmeval.text import count, listing

from .baseline import Baseline, BaselineResult
from .causes import earlier_values
from .evidence import Evidence
from .findings import CUT_SHORT, RERUN, Finding, Settled, conclude, wrong_subject

LEAST_OVERLAP = 0.5
CODE_CHANGED = "The benchmark's code has changed since the baseline. If it now scores otherwise, make a new baseline."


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
            problem = skipped or wrong_subject(part) or self._other_headline(part)
            # Each rate covers only its own languages, so neither can speak for the whole.
            is_split = part.has_both_rates and part.headline in ("wer", "cer")
            names = ["wer", "cer"] if is_split else [part.headline or ""]
            found = [problem] if problem else [self._decide(part, name, early, run) for name in names]
            findings += [(part.plan, finding) for finding in found]
        compared = {key for part in run.parts for key in (part.plan.key, part.plan.former_key)}
        decision = conclude(self.name, findings)
        if absent := [ResultPlan(*key).title for key in self.baseline.results if key not in compared]:
            decision["message"] += f"\nnot compared, as this run lacks it: the baseline's {listing(absent)}"
        return decision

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

    def obstacle(self, part: Result, name: str) -> str | None:
        """Why a metric of this result cannot be set against the baseline's."""
        if problem := self.mismatch(part.plan):
            return f"not comparable: {problem}"
        before = self.baseline.result_for(part.plan)
        assert before
        if changed := changed_samples(before, part.records):
            return (
                f"not comparable: the data has changed since the baseline, in {count(len(changed), 'sample')} "
                f"({listing(changed, 5)}). Make a new baseline."
            )
        if not before.items(name):
            held = listing(sorted(each for each in {before.metric, *before.pooled, *before.columns} if "." not in each))
            return f"the baseline has no {name}, only: {held}. Make a new one with `mmeval baseline`."
        return (problem := before.other_rules(part, name)) and f"not comparable: {problem}"

    def _other_headline(self, part: Result) -> Finding | None:
        before = self.baseline.result_for(part.plan)
        if before is None or self.mismatch(part.plan) or before.metric == part.headline:
            return None
        if {before.metric, part.headline} == {"wer", "cer"} and before.items(part.headline or ""):
            return None
        return Finding(False, f"not comparable: the headline was {before.metric}, and is {part.headline}")

    def _decide(self, part: Result, name: str, early: bool | None, run: Run) -> Finding:
        if problem := self.obstacle(part, name):
            return Finding(False, problem)
        before, metric = self.baseline.result_for(part.plan), part.metrics[name]
        evidence = Evidence.of(part, name, {}, metric.higher_is_better)
        assert before and evidence
        if evidence.problem:
            return Finding(False, evidence.problem)
        earlier = metric.estimator.by_sample(before.items(name))
        pairing = part.pair(name, earlier, evidence.values)
        # An empty reply can beat a rambling one, but an error is never a gain.
        erred = {record.id for record in part.records if record.outcome == "error"}
        if pairing and isinstance(metric, PooledMetric) and (lucky := erred.intersection(pairing.better)):
            pairing = part.pair(name, earlier, evidence.values | {id: earlier[id] for id in lucky})
        whole = not part.plan.left_out and not run.header.get("limit") and early is None
        elsewhere = {"wer": "cer", "cer": "wer"}.get(name)
        owing = {r.id for r in part.records if not r.tallies.get("empty_references") and elsewhere not in r.measures}
        most = max(len(owing), len(earlier) if whole else 0)
        paired = len(pairing.gains) if pairing else 0
        if pairing is None or paired < LEAST_OVERLAP * most:
            return Finding(False, too_little_overlap(paired, most))
        if pairing.draws < (FEWEST_LOSSES if pairing.is_exact(self.max_drop) else 2):
            draws = count(pairing.draws, "pair" if pairing.draws == paired else "cluster")
            return Finding(False, f"too few samples: {draws} could never show a drop")
        return self._finding(part, evidence, pairing, most - paired, early)

    def _finding(
        self, part: Result, evidence: Evidence, pairing: Pairing, unpaired: int, early: bool | None
    ) -> Finding:
        name, metric = evidence.name, evidence.metric
        direction, loss = ("higher", "drop") if metric.higher_is_better else ("lower", "rise")
        show, difference = metric.show, pairing.difference()
        p_value, detectable = pairing.p_value(self.max_drop), pairing.detectable_drop(self.max_drop)
        passed = p_value > ALPHA if early is None else early
        is_inconclusive = passed and early is None and pairing.is_large_drop(self.max_drop)
        low, high = (show(difference[end], signed=True).removesuffix(" points") for end in ("low", "high"))
        test = pairing.test_name(self.max_drop)
        has_noise = detectable > self.max_drop
        reach = show(detectable, signed=True).lstrip("+") if has_noise else "unknown, as they show no noise"
        lines = [
            f"{name} {show(pairing.before)} → {show(pairing.after)} on {count(len(pairing.gains), 'pair')}: "
            f"{show(difference['mean'], signed=True)} (95% interval {low} to {high}); "
            f"one-sided p = {p_value:.3g} ({test}); {direction} is better"
            + ("; settled early for the full set" if early is not None else ""),
            f"  flipped: {len(pairing.worse):,} worse"
            + (f" ({listing(pairing.worse, 8)})" if pairing.worse else "")
            + f", {len(pairing.better):,} better"
            + (f" ({listing(pairing.better, 8)})" if pairing.better else ""),
            f"  smallest {loss} that this many samples could detect: {reach}",
        ]
        if evidence.counted_at_worst:
            lines.append(f"  {evidence.counted_at_worst} counted as {evidence.worst}")
        if is_inconclusive:
            margin = self.max_drop or (1 if metric.high == 100 else 0.01)
            cap = (
                f"{part.plan.suite}.{name} {'>= baseline -' if metric.higher_is_better else '<= baseline +'} {margin:g}"
            )
            lines.append(
                f"  inconclusive: the {loss} is large, but these samples cannot tell it from noise. "
                f"To fail on the observed {loss}, add a cap: --gate='{cap}'"
            )
        if unpaired or evidence.skipped:
            skipped = f"; this run skipped {evidence.skipped:,}" if evidence.skipped else ""
            lines.append(f"  not compared, for want of a score in one run: {count(unpaired, 'sample')}{skipped}")
        before = self.baseline.result_for(part.plan)
        assert before
        codes = {before.code, part.plan.code_digest}
        if code_changed := None not in codes and len(codes) > 1:
            lines.append(f"  {CODE_CHANGED}")
        change = f"{name} went from {show(pairing.before)} to {show(pairing.after)}{evidence.proviso}"
        meaning = "which is not clearly worse" if passed else "which is worse than chance can explain"
        meaning = "which is much worse, though these few samples cannot rule out chance" if is_inconclusive else meaning
        figures = {
            "metric": name,
            "higher_is_better": metric.higher_is_better,
            "before": pairing.before,
            "after": pairing.after,
            "difference": difference,
            "p_value": p_value,
            "inconclusive": is_inconclusive,
            "code_changed": code_changed,
            "detectable_drop": detectable,
            "worse": pairing.worse,
            "better": pairing.better,
            "was": earlier_values(part, before, name, pairing.worse + pairing.better),
            "in_words": f"{change}, {meaning}",
        }
        return Finding(passed, "\n".join(lines), figures)


def too_little_overlap(paired: int, most: int) -> str:
    return f"too little overlap: only {paired:,} of {count(most, 'sample')} have a score in both runs"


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
