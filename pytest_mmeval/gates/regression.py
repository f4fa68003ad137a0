"""The `--against` gate."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytest_mmeval.definition import DEFAULT
from pytest_mmeval.doubts import HELD_TIMES, DoubtKind
from pytest_mmeval.metric import Metric
from pytest_mmeval.metrics.measures import PooledMetric
from pytest_mmeval.runs.differences import Difference, Side, differences, obstacle, remarks
from pytest_mmeval.runs.header import Collection, GateDecision
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.result import Result, Value
from pytest_mmeval.runs.run import Run
from pytest_mmeval.runs.spec import RunSpec, Use
from pytest_mmeval.stats.estimators import Mean
from pytest_mmeval.stats.jackknife import Clusters, unit_names
from pytest_mmeval.stats.paired import ALPHA, PLAIN_ALPHA, Pairing, fewest_losses
from pytest_mmeval.text import count, listing

from .checks import skip_of, wrong_max_drop
from .evidence import Decided, Evidence, Finding, as_seen, conclude, no_figure, without_result, wrong_subject
from .slices import part_pairings, slice_lines, worse_slices

LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class Counterpart:
    """The baseline's result for one of this run's, and how the two differ in what a metric means."""

    part: Result
    differences: Sequence[Difference]
    # What is known against the baseline's own figure.
    own_doubts: Sequence[tuple[DoubtKind, str]]

    @property
    def doubts(self) -> list[tuple[DoubtKind, str]]:
        return [*((each.doubt, each.sentence) for each in self.differences if each.doubt), *self.own_doubts]

    @property
    def remarks(self) -> list[str]:
        return [f"  {line}" for line in remarks(self.differences, "the baseline")]


@dataclass(frozen=True)
class Regression:
    # As the user named it.
    label: str
    baseline: Run
    max_drop: float

    @property
    def name(self) -> str:
        return f"against {self.label}" + (f", max drop {self.max_drop:g}" if self.max_drop else "")

    def decide(self, run: Run, decided: Decided) -> GateDecision:
        findings: list[tuple[Result, str | None, Finding]] = []
        for part in run.parts:
            if part.plan.is_rival:
                continue
            problem = decided.of_rerun(self.name) if part.plan.rerun else wrong_subject(part)
            early = decided.early.get((self.name, part.plan.key))
            names = [part.headline]
            if not problem:
                # Where wer and cer each cover their own languages, neither can speak for the whole.
                names += part.beside_headline + self._companions(part)
            for name in names:
                findings.append((part, name, problem or self._decide(run, part, name, early)))
        absent = [part for part in self.baseline.parts if part.headline and run.part(part.plan.key) is None]
        left_out = []
        for part in absent:
            if not part.plan.is_aside and (reason := _why_missing(part.plan, run.header["collection"])):
                findings.append((part, None, Finding(False, f"the baseline has it, but {reason}")))
            else:
                left_out.append(part.plan.title)
        if not findings:
            return without_result(self.name, False, "only rivals ran, and it is about --model")
        decision = conclude(self.name, run, findings)
        decision["message"] += "".join(f"\n{line}" for line in self._worse_rivals(run))
        if left_out:
            decision["message"] += f"\nnot compared, as this run lacks it: the baseline's {listing(left_out)}"
        return decision

    def _companions(self, part: Result) -> list[str]:
        """The baseline's figures that its headline does not speak for, as der does not for cpwer."""
        before = self.baseline.part(part.plan.key)
        if before is None or (pool := before.pool_of(before.headline or "")) is None:
            return []
        return [name for name in pool.companions if name in before.metrics and name != part.headline]

    def _worse_rivals(self, run: Run) -> Iterator[str]:
        for part in run.parts:
            if part.plan.is_rival and not part.plan.rerun and not run.header["settled_early"]:
                finding = self._decide(run, part, part.headline, None)
                if finding.passed is False and finding.figures:
                    yield f"a rival got worse, which fails no gate: {part.plan.title}: {finding.figures['in_words']}"

    def counterpart(self, spec: RunSpec, part: Result, name: str | None) -> Counterpart | str:
        """The baseline's result for this one, or else a sentence that says why the two cannot be compared."""
        before = self.baseline.part(part.plan.key)
        if before is None or before.headline is None:
            theirs = listing(each.plan.title for each in self.baseline.parts if each.headline)
            return f"not comparable: the baseline has no scores for it, only for: {theirs}"
        if before.plan.rerun:
            return "not comparable: the baseline has only what --lf reran. Make a new one from a whole run."
        found = differences(Side("this run", spec, part), Side("the baseline", self.baseline.spec, before), name)
        if difference := obstacle([each for each in found if not each.doubt], Use.COMPARE):
            return f"not comparable: {difference.sentence}. Make a new baseline."
        if name and not before.items(name):
            return (
                f"the baseline has no {name}, only: {listing(before.metrics)}. Make a new one with `mmeval baseline`."
            )
        # If the baseline's times are too long, a limit that is set from them is too loose.
        held = [
            (HELD_TIMES, f"in the baseline, {doubt['message']}")
            for doubt in self.baseline.doubts_on(before)
            if doubt["kind"] == HELD_TIMES.name and name and part.is_timed(name)
        ]
        return Counterpart(before, found, held)

    def _decide(self, run: Run, part: Result, name: str | None, early: bool | None) -> Finding:
        before = self.baseline.part(part.plan.key)
        if name is None:
            return Finding(False, "no sample has a score")
        companions = self._companions(part)
        if name in companions and name not in part.metrics:
            return Finding(False, f"the baseline has {name}, and this run has none")
        if before and before.headline not in (None, name, *part.alternatives_to(name)) and name not in companions:
            return Finding(False, f"not comparable: the headline was {before.headline}, and is {name}")
        counterpart = self.counterpart(run.spec, part, name)
        if isinstance(counterpart, str):
            return Finding(False, counterpart)
        metric = part.metrics[name]
        evidence = Evidence.of(part, name, {}, metric.wants_more)
        assert evidence
        if problem := evidence.problem or wrong_max_drop(name, as_seen(evidence), self.max_drop):
            return Finding(False, problem)
        if metric.higher_is_better is None:
            return Finding(False, no_direction(name, metric))
        is_whole = not part.plan.left_out and not run.spec.limit and early is None
        # The clean result and its conditions share the chance of a false alarm.
        alpha = ALPHA / sum(other.plan.clean_key == part.plan.clean_key for other in run.parts) / (1 + len(companions))
        finding = self._test(part, counterpart, evidence, is_whole, early, alpha)
        return replace(finding, doubts=[*evidence.doubts, *counterpart.doubts])

    def _test(
        self,
        part: Result,
        counterpart: Counterpart,
        evidence: Evidence,
        is_whole: bool,
        early: bool | None,
        alpha: float,
    ) -> Finding:
        name, metric = evidence.name, evidence.metric
        earlier = metric.estimator.by_sample(counterpart.part.gated_items(name))
        pairing = _pair(part, name, earlier, evidence.values, part.clusters)
        if pairing is None and (problem := _undefined(part, name, earlier, evidence.values)):
            return Finding(False, problem)
        alternatives = part.alternatives_to(name)
        owing = {
            record.id
            for record in part.records
            if not record.tallies.get("empty_references") and record.measures.keys().isdisjoint(alternatives)
        }
        most = max(len(owing), len(earlier) if is_whole else 0)
        paired = len(pairing.gains) if pairing else 0
        if pairing is None or paired < LEAST_OVERLAP * most:
            return Finding(False, too_little_overlap(paired, most))
        if paired < fewest_losses(alpha):
            # No test can fail on so few. Graded scores can still show that nothing was lost.
            is_binary = not self.max_drop and all(value in (0, 1) for value in earlier.values())
            if paired < 2 or is_binary or pairing.drop > self.max_drop + 1e-12:
                return Finding(False, f"too few samples: {count(paired, 'pair')} could never show a drop by a test")
        p_value = pairing.p_value(self.max_drop)
        is_local = False
        # Where --stop-early has settled the full set's verdict, that stands in for the test.
        is_significant = p_value <= alpha if early is None else not early
        is_rate = _is_rate(name, metric, counterpart.part)
        is_large = early is None and pairing.is_large_drop(self.max_drop, is_rate=is_rate)
        if not (is_significant or is_large) and pairing.may_hide_drop(p_value):
            by_sample = _pair(part, name, earlier, evidence.values, {})
            is_large = by_sample is not None and by_sample.p_value(self.max_drop) <= PLAIN_ALPHA
            is_local = is_large
        meaning = "which is not clearly worse"
        if is_significant:
            meaning = "which is worse than chance can explain"
        elif is_local:
            meaning = "which is plainly worse on these samples, though too few clusters changed to speak of others"
        elif is_large:
            meaning = "which is far worse, though these samples cannot rule out chance"
        change = f"{name} went from {metric.show(pairing.before)} to {metric.show(pairing.after)}{evidence.proviso}"
        figures: dict[str, Any] = {
            "metric": name,
            "higher_is_better": metric.higher_is_better,
            "before": pairing.before,
            "after": pairing.after,
            "difference": pairing.difference(),
            "p_value": p_value,
            "inconclusive": is_large and not is_significant,
            "detectable_drop": pairing.detectable_drop(self.max_drop, alpha),
            "alpha": alpha,
            "worse": pairing.worse,
            "better": pairing.better,
            "was": earlier_values(part, counterpart.part, name, pairing.worse + pairing.better),
            "in_words": f"{change}, {meaning}",
        }
        lines = list(self._describe(part, evidence, pairing, figures))
        # A run that stopped early stopped for how it was doing, so its slices are no fair draw.
        if early is None:
            slices = worse_slices(
                part,
                earlier,
                evidence.values,
                lambda old, new: _pair(part, name, old, new, part.clusters),
                part_pairings(counterpart.part, part, name),
            )
            lines += [f"  got worse: {line}" for line in slice_lines(slices, metric)]
            figures["worse_slices"] = [each.to_json() for each in slices]
        lines += counterpart.remarks
        if is_local:
            lines.append("  inconclusive: the samples are plainly worse, but too few clusters changed to test those")
        elif figures["inconclusive"]:
            lines.append("  inconclusive: these samples cannot tell the loss from noise, but it is too large to pass")
        if early is not None:
            lines[0] += "; settled early for the full set"
        if paired < most or evidence.skipped:
            skipped = f"; this run skipped {evidence.skipped:,}" if evidence.skipped else ""
            lines.append(f"  not compared, for want of a score in one run: {count(most - paired, 'sample')}{skipped}")
        return Finding(not (is_significant or is_large), "\n".join(lines), figures)

    def _describe(
        self, part: Result, evidence: Evidence, pairing: Pairing, figures: Mapping[str, Value]
    ) -> Iterator[str]:
        show, difference, detectable = evidence.metric.show, figures["difference"], figures["detectable_drop"]
        direction, loss = ("higher", "drop") if pairing.higher_is_better else ("lower", "rise")
        low, high = (show(difference[end], signed=True).removesuffix(" points") for end in ("low", "high"))
        yield (
            f"{evidence.name} {show(pairing.before)} → {show(pairing.after)} on {count(len(pairing.gains), 'pair')}: "
            f"{show(difference['mean'], signed=True)} (95% interval {low} to {high}); "
            f"one-sided p = {figures['p_value']:.3g} ({pairing.test_name(self.max_drop)}); {direction} is better"
        )
        yield f"  flipped: {_flips(pairing.worse, 'worse')}, {_flips(pairing.better, 'better')}"
        if figures["alpha"] < ALPHA:
            yield f"  it fails at p ≤ {figures['alpha']:.3g}, as all figures and conditions share the 5%"
        has_noise = detectable > self.max_drop
        reach = show(detectable, signed=True).lstrip("+") if has_noise else "unknown, as they show no noise"
        yield f"  smallest {loss} that this many samples could detect: {reach}"
        clusters = len(unit_names(list(pairing.gains), part.clusters))
        if clusters < pairing.draws:
            yield (
                f"  too few clusters to test, so the samples were tested. The finding is about only "
                f"{'this' if clusters == 1 else 'these'} {count(clusters, 'cluster')} (such as speakers), and no others"
            )
        if evidence.counted_at_worst:
            yield f"  {evidence.counted_at_worst} counted as {evidence.worst}"


def _pair(
    part: Result, name: str, earlier: Mapping[str, Value], now: Mapping[str, Value], clusters: Clusters
) -> Pairing | None:
    """An empty reply can beat a rambling one, but a sample without a score of its own is never a gain."""
    estimator = part.metrics[name].estimator
    pairing = estimator.pair(earlier, now, clusters)
    stood_in = {record.id for record in part.records if record.outcome == "error" or part.is_unscored(record, name)}
    if pairing is None or not isinstance(part.metrics[name], PooledMetric):
        return pairing
    if lucky := stood_in.intersection(pairing.better):
        return estimator.pair(earlier, {**now, **{id: earlier[id] for id in lucky}}, clusters)
    return pairing


def _undefined(part: Result, name: str, earlier: Mapping[str, Value], now: Mapping[str, Value]) -> str | None:
    """Why one of two runs has no figure on the samples that they share."""
    for run, values in (("this run", now), ("the baseline", earlier)):
        shared = {id: values[id] for id in earlier.keys() & now.keys()}
        if shared and part.estimate(name, shared) is None:
            return no_figure(part, name, shared, f"in {run}, on the samples that both have")
    return None


def earlier_values(part: Result, before: Result, name: str, ids: Iterable[str]) -> dict[str, float]:
    values = Mean().by_sample(before.own_items(part.own_metric(name)))
    return {id: values[id] for id in ids if id in values}


def _flips(ids: Sequence[str], word: str) -> str:
    return f"{len(ids):,} {word}" + (f" ({listing(ids, 8)})" if ids else "")


def _is_rate(name: str, metric: Metric, before: Result) -> bool:
    """A share, or a number that nobody declared and that stayed within 0 and 1."""
    if metric.share is not None or metric.bounds:
        return metric.is_share
    if pool := before.pool_of(name):
        return pool.looks_like_share
    return metric.low is None and all(0 <= value <= 1 for value in before.values(name).values())


def no_direction(name: str, metric: Metric) -> str:
    more = ", formula=…" if metric.formula else ""
    return (
        f"nothing says whether a higher {name} is better, so a loss cannot be told from a gain. Declare it in "
        f'@benchmark: metrics={{"{name}": Metric({metric.low}, {metric.high}, higher_is_better=False{more})}}, or True.'
    )


def _why_missing(plan: ResultPlan, collection: Collection) -> str | None:
    """None if it was the user's selection that left this result of the baseline out of the run."""
    advice = "If it is gone for good, make a new baseline."
    if reason := skip_of(plan.suite, collection["suites"], collection["skipped"]):
        return f"its test file was skipped: {reason}"
    if {plan.suite, "*"}.isdisjoint(collection["suites"]):
        return f"no such benchmark has a model here. {advice}"
    # Collection loads only what -m could select, but loads that with all of the test's parameter values. So if the
    # result's mode was collected with other values and not with this one, the value is gone.
    modes = [mode for suite, split, mode in collection["results"] if (suite, split) == (plan.suite, plan.split)]
    has_siblings = any(plan.own_mode in (DEFAULT, mode.partition(" ")[0]) for mode in modes)
    if plan.axes and has_siblings and plan.mode not in modes:
        return f"the test has no such parameter value now. {advice}"
    return None


def too_little_overlap(paired: int, most: int, both: str = "both runs") -> str:
    return f"too little overlap: only {paired:,} of {count(most, 'sample')} have a score in {both}"
