"""What a summary says about a run, in sentences that the terminal, Markdown and HTML share."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pytest_mmeval.doubts import kind_named
from pytest_mmeval.gates.verdict import has_too_many_errors, verdict
from pytest_mmeval.metric import Metric
from pytest_mmeval.metrics.kinds import PARTED_KINDS
from pytest_mmeval.metrics.views import MOST_PARTS
from pytest_mmeval.runs.header import Header
from pytest_mmeval.runs.record import SCORED, Record
from pytest_mmeval.runs.repeats import ANY, EVERY, NoTruthValue, over_repeats
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.stats.jackknife import unit_names
from pytest_mmeval.text import count, listing, one_line, short_path

from .videos import video_caveats

TONES = {"PASSED": "good", "FAILED": "bad", "INCOMPLETE": "bad", "INCONCLUSIVE": "bad"}
_ROLES = {
    "control": "to check that the server reads the media",
    "versus": "rivals",
    "stt": "transcriber",
    "tool": "tools",
}
_MOST_SLICES = 12
_MOST_NOTES = 12
_MOST_ERROR_KINDS = 3


class Remark(str):
    """A sentence about some `records`, which the report lets the reader open."""

    records: Sequence[Record]

    def __new__(cls, text: str, records: Sequence[Record]) -> "Remark":
        remark = super().__new__(cls, text)
        remark.records = records
        return remark


class Figure(NamedTuple):
    """A row of a result's table. `slice` is empty for the metric as a whole."""

    metric: str
    slice: str
    mean: str
    interval: str
    n: str
    note: str


def interval_text(metric: Metric, figure: Mapping[str, Any], *, signed: bool = False) -> str:
    if figure["low"] is None:
        return "–"
    return " to ".join(metric.show(figure[end], signed=signed).removesuffix(" points") for end in ("low", "high"))


def figures(part: Result, result: Mapping[str, Any]) -> Iterator[Figure]:
    """Every metric by category. Without categories, the headline alone is sliced, by the first tag."""
    tags = [tag for tag in result["slices"] if tag not in part.part_tags]
    tag = "category" if part.plan.categories else next(iter(tags), "")
    unshown_parts = part.part_tags
    slices = result["slices"].get(tag, {})
    floor = part.plan.floor
    floored = set(slices) & set(floor) if isinstance(floor, list) else set()
    for name in sorted(result["metrics"], key=lambda name: name != part.headline):
        metric, leads = part.metrics[name], name == part.headline
        rows = {"": result["metrics"][name]}
        if (leads or part.plan.categories) and len(slices) <= _MOST_SLICES:
            rows |= {value: metrics[name] for value, metrics in slices.items() if name in metrics}
        for value, figure in rows.items():
            note = ""
            if metric.chance_of and not value:
                note = f"to beat, for {metric.chance_of}"
            elif leads and (floor is True or value in floored):
                note = "a floor"
            elif leads and floored and not value:
                note = "in part a floor"
            yield Figure(
                name,
                f"{tag}={value}" if value else "",
                metric.show(figure["mean"]),
                interval_text(metric, figure),
                f"{figure['n']:,}",
                note,
            )
        for part_tag in [each for each in unshown_parts if name in PARTED_KINDS[each].standard_metrics]:
            unshown_parts.remove(part_tag)
            yield from _part_figures(part, name, part_tag, result["slices"].get(part_tag, {}))


def _part_figures(part: Result, name: str, tag: str, slices: Mapping[str, Any]) -> Iterator[Figure]:
    """For slices that lie within samples, such as fields. Of many, the weakest are shown."""
    metric = part.metrics[name]
    found = {value: metrics[name] for value, metrics in slices.items() if name in metrics}
    weakest = sorted(found, key=lambda value: found[value]["mean"], reverse=not metric.wants_more)[:_MOST_SLICES]
    for value in weakest:
        figure, note = found[value], ""
        if value == weakest[0] and len(found) > len(weakest):
            note = f"the weakest {len(weakest)} of {len(found)}"
        shown = metric.show(figure["mean"]), interval_text(metric, figure), f"{figure['n']:,}"
        yield Figure(name, f"{tag}={value}", *shown, note)


def repeat_figures(run: Run, part: Result) -> list[Figure]:
    """For a headline that is right or wrong in each repeat."""
    name, repeats = part.headline, run.spec.repeats
    if name is None or repeats < 2:
        return []
    found = []
    for how, where in ((EVERY, f"in all {repeats} repeats"), (ANY, "in at least one")):
        try:
            whole = over_repeats(part, name, how, repeats)
        except NoTruthValue:
            return []
        if figure := whole.estimate(name, whole.values(name)):
            metric = whole.metrics[name]
            shown = metric.show(figure["mean"]), interval_text(metric, figure), f"{figure['n']:,}"
            found.append(Figure(f"{how}({name})", "", *shown, f"{'right' if metric.wants_more else 'true'} {where}"))
    return found


def model_of(run: Run, part: Result) -> str:
    model = part.plan.model or run.model
    others = [name for name in part.models if name not in model]
    return f"{model} ({', '.join(others)})" if others else model


def setup_line(run: Run, part: Result) -> str:
    plan = part.plan
    data = "the bundled sample" if plan.data_is_sample else short_path(plan.data)
    pieces = {"model": model_of(run, part), "stt": run.spec.stt, "judge": plan.judge, "data": data}
    return " · ".join(f"{name} {value}" for name, value in pieces.items() if value)


def tally(part: Result, result: Mapping[str, Any]) -> str:
    outcomes, misses = result["outcomes"], result["misses"]
    # The two usual kinds of miss are named even at zero, except for texts that are scored by degrees.
    kinds = misses if "inexact" in misses else {"wrong": 0, "unreadable": 0, **misses}
    why = ", ".join(f"{number:,} {kind.replace('_', ' ')}" for kind, number in kinds.items())
    pieces = [
        f"{outcomes['passed']:,} passed",
        f"{outcomes['missed']:,} missed" + (f" ({why})" if misses else ""),
    ]
    if outcomes.get(SCORED):
        pieces = [f"{outcomes[SCORED]:,} scored"]
    pieces += [f"{outcomes[name]:,} {name}" for name in ("failed", "ungraded") if outcomes[name]]
    return f"{extent(part, result)}: {', '.join([*pieces, count(result['errors'], 'error')])}{speed(result)}"


def extent(part: Result, result: Mapping[str, Any]) -> str:
    samples = count(result["samples"], "sample")
    if result["samples"] < part.plan.data_size:
        samples = f"{result['samples']:,} of {count(part.plan.data_size, 'sample')}"
    if len(part.records) > result["samples"]:
        samples += f", {count(len(part.records), 'item')} with repeats"
    return samples


def speed(result: Mapping[str, Any]) -> str:
    labels = {"latency": "a sample", "first_token": "to the first token", "first_audio": "to the first audio"}
    usage = result["usage"]
    shown = "".join(f" · {usage[name]['mean']:.2f} s {label}" for name, label in labels.items() if usage.get(name))
    if usage.get("interrupted"):
        shown += f" · {usage['interrupted']['mean']:.1%} interrupted"
    return shown


def is_self_check(run: Run, part: Result) -> bool:
    return "oracle" in part.models if part.models else (part.plan.model_kind or run.spec.model_kind) == "oracle"


def caveats(run: Run, part: Result) -> Iterator[str]:
    """What a reader must know before quoting this result."""
    if part.plan.data_is_sample:
        yield f"This is the bundled sample, not the {part.plan.suite} benchmark. For real scores, pass --data."
    yield from _model_caveats(run, part)
    yield from _score_caveats(run, part)


def _model_caveats(run: Run, part: Result) -> Iterator[str]:
    if is_self_check(run, part):
        yield "The oracle is a self-check of the parser and scorer. No model was asked."
    if run.spec.blind:
        given = "silence for each clip, and no picture" if run.spec.silence else "no media"
        yield f"--blind: the model was given {given}. This is a control for what can be guessed."
    yield from video_caveats(part)


def _score_caveats(run: Run, part: Result) -> Iterator[str]:
    plan = part.plan
    floored = []
    if isinstance(plan.floor, list):
        floored = [name for name in plan.floor if any(each.has_tags({"category": name}) for each in part.records)]
    if plan.floor is True or floored:
        scores = f"The {' and '.join(floored)} scores" if floored else "These scores"
        yield f"{scores} are a floor: the model read a transcript, and did not hear the audio."
    if errors := [record for record in part.records if record.outcome == "error"]:
        yield Remark(f"The scores leave out {count(len(errors), 'error')}.", errors)
    if plan.is_aside and (failed := [record for record in part.records if record.outcome == "failed"]):
        yield Remark(f"An assertion failed in {count(len(failed), 'sample')}, which fails no build here.", failed)
    yield from _undefined_figures(run, part)
    yield from _unscored(part)

    def tallied(name: str) -> tuple[int, list[Record]]:
        records = [record for record in part.records if record.tallies.get(name)]
        return sum(record.tallies[name] for record in records), records

    blank, records = tallied("blank_replies")
    if blank:
        yield Remark(f"{count(blank, 'reply')} {'was' if blank == 1 else 'were'} blank, and scored as that.", records)
    from_rows, records = tallied("row_transcripts")
    if from_rows:
        yield Remark(f"{count(from_rows, 'transcript')} came from the rows, and not from a transcriber.", records)
    reused, records = tallied("reused_replies")
    if reused:
        yield Remark(f"{count(reused, 'reply')} came from an earlier run, with the times that it measured.", records)
    untimed, records = tallied("untimed_replies")
    if untimed:
        what = f"{count(untimed, 'reply')} cut in on the user or never came"
        yield Remark(f"{what}. The mean times leave out such samples, and a gate counts them as endless.", records)
    _, records = tallied("empty_references")
    if ids := dict.fromkeys(record.id for record in records):
        aside = f"{count(len(ids), 'sample')} ({listing(ids, 5)})"
        yield Remark(f"Set aside, as the reference has no words to score: {aside}.", records)
    for pool in part.pools.values():
        yield from pool.caveats()
    for tag in part.part_tags:
        if (number := len(part.part_names(tag))) > MOST_PARTS:
            yield f"Only the {MOST_PARTS} commonest of {count(number, tag)} are shown. A gate can name any of them."


def _unscored(part: Result) -> Iterator[Remark]:
    name = part.headline
    if name is None:
        return
    if unscored := [each for each in part.records if part.is_unscored(each, name)]:
        has_worst = all(part.worst(name, each, part.metrics[name].wants_more) is not None for each in unscored)
        how = "They count at the worst value" if has_worst else "It has no worst value, so no gate on it passes"
        yield Remark(f"Asked, and then given no {name}: {count(len(unscored), 'item')}. {how}.", unscored)


def _undefined_figures(run: Run, part: Result) -> Iterator[str]:
    result = run.results[run.parts.index(part)]
    for name in part.metrics:
        if name not in result["metrics"] and (reason := part.why_no_figure(name, part.values(name))):
            yield f"{name} has no figure: {reason}."


def method_lines(part: Result) -> Iterator[str]:
    """How the figures were made, where there is more than one way."""
    for key, rules in part.rules.items():
        if part.pools[key].metrics():
            yield f"{key}: {listing(rules, 3, width=200)}"
    ids = {record.id for record in part.records}
    clusters = len(unit_names(list(ids), part.clusters))
    if clusters < len(ids):
        yield f"intervals: over {count(clusters, 'cluster')} of samples"


def notes(run: Run) -> Iterator[str]:
    """The run's own, and those that benchmarks gave with `score.warn`."""
    yield from run.header["notes"]
    found: dict[str, list[Record]] = {}
    for part in run.parts:
        title = f"{part.plan.title}: " if len(run.parts) > 1 else ""
        for record in part.records:
            for warning in record.warnings:
                found.setdefault(title + warning, []).append(record)
    yield from (Remark(*each) for each in list(found.items())[:_MOST_NOTES])
    if len(found) > _MOST_NOTES:
        yield f"{len(found) - _MOST_NOTES:,} more notes are in samples.jsonl, as `warnings`."


def doubts(run: Run) -> Iterator[str]:
    """The run's doubts, but for those that a gate found, which are shown with that gate."""
    for doubt in run.doubts:
        if "gate" in doubt:
            continue
        kind = kind_named(doubt["kind"])
        parts = [part for part in run.parts if list(part.plan.key) in doubt["results"]]
        records = [record for part in parts for record in part.records if kind.name in record.doubts]
        where = [part.plan.title for part in parts] if len(parts) < len(run.parts) else []
        if records:
            where.append(count(len({record.id for record in records}), "sample"))
        is_accepted = kind.name in run.header["accepted"]
        said = f"{doubt['message']} It was accepted." if is_accepted else kind.explain(doubt["message"])
        yield Remark(f"DOUBT ({', '.join([kind.name, *where])}): {said}", records)


def error_lines(run: Run) -> Iterator[str]:
    failed = [record for record in run.records if record.outcome == "error"]
    if not failed:
        return
    allowed = run.header["max_errors"]
    if run.is_baseline_file:
        yield f"Its run had {count(len(failed), 'error')}."
        return
    if has_too_many_errors(run.header):
        yield f"{count(len(failed), 'error')}, over --max-errors={allowed}: the run fails."
    else:
        yield f"{count(len(failed), 'error')}, within --max-errors={allowed}. Gates count them against the model."
    for message, times in Counter(one_line(r.message or "", 300) for r in failed).most_common(_MOST_ERROR_KINDS):
        yield f"  {times:,} × {message}"
    yield Remark(f"  in: {listing(dict.fromkeys(record.id for record in failed), 8)}", failed)


def gain_lines(run: Run) -> Iterator[Remark]:
    for first, part, pairing in run.mode_pairings():
        if first.plan.without_model.key == part.plan.without_model.key:
            continue  # The ranking shows it.
        name, difference = first.headline or "", pairing.difference()
        metric, flipped = part.metrics[name], {*pairing.better, *pairing.worse}
        up, down = ("got better", "worse") if first.has_direction else ("rose", "fell")
        yield Remark(
            f"{part.plan.suite}, from {first.plan.mode} to {part.plan.mode}: {name} goes from "
            f"{metric.show(pairing.before)} to {metric.show(pairing.after)}, by "
            f"{metric.show(difference['mean'], signed=True)} (95% interval "
            f"{interval_text(metric, difference, signed=True)}). Of {count(len(pairing.gains), 'sample')}, "
            f"{len(pairing.better):,} {up} and {len(pairing.worse):,} {down}.",
            [record for record in (*first.records, *part.records) if record.id in flipped],
        )


def state_lines(run: Run) -> Iterator[str]:
    """How far the run got, if not simply to its end."""
    header = run.header
    planned = sum(part.plan.items for part in run.parts)
    if early := header.get("settled_early"):
        yield (
            f"Stopped early: every gate was settled after {len(run.records):,} of {count(planned, 'item')}, "
            f"which saved {count(early['saved'], 'call')}. The scores are partial."
        )
    if not run.complete:
        yield f"INCOMPLETE: {len(run.records):,} of {count(planned, 'item')} ran. The scores are partial."
        yield from (header.get("stopped") or "").splitlines()
    if shards := header.get("merged_from"):
        yield f"Merged from {count(len(shards), 'shard')}."
    if header.get("skipped"):
        yield f"Skipped, and not in the scores: {count(header['skipped'], 'item')}."


class Headline(NamedTuple):
    """A result in one row, for a run that has several."""

    title: str
    # Empty unless the results differ in it.
    model: str
    metric: str
    figure: str
    interval: str
    samples: str
    # With repeats, these two count items, and say of how many.
    missed: str
    errors: str
    # Such a result has its row in the table of conditions.
    is_degraded: bool

    @property
    def figures(self) -> list[str]:
        """The cells that follow its title and model."""
        return [self.metric, self.figure, self.interval, self.samples, self.missed, self.errors]


def headlines(run: Run) -> list[Headline]:
    found = [(part, result) for part, result in zip(run.parts, run.results, strict=True) if part.records]
    differ = len({model_of(run, part) for part, _ in found}) > 1
    return [_headline(part, result, model_of(run, part) if differ else "") for part, result in found]


def _headline(part: Result, result: dict[str, Any], model: str) -> Headline:
    name = part.headline or ""
    score, interval = "no score", ""
    if figure := result["metrics"].get(name):
        score, interval = part.metrics[name].show(figure["mean"]), interval_text(part.metrics[name], figure)

    def items(number: int) -> str:
        has_repeats = len(part.records) > result["samples"]
        return f"{number:,} of {len(part.records):,} items" if number and has_repeats else f"{number:,}"

    missed, errors = items(result["outcomes"]["missed"]), items(result["errors"])
    samples = f"{result['samples']:,}"
    return Headline(part.plan.title, model, name, score, interval, samples, missed, errors, part.plan.is_degraded)


def run_caveats(run: Run, *, of_setup_only: bool = False) -> Iterator[str]:
    """Those of every result, each said once. Those of the setup say that the data or the model is not the real one."""
    parts = [part for part in run.parts if part.records]
    if sampled := dict.fromkeys(part.plan.suite for part in parts if part.plan.data_is_sample):
        which = "These are" if all(part.plan.data_is_sample for part in parts) else f"{listing(sampled)}: these are"
        yield f"{which} bundled samples, not the benchmarks. For real scores, pass --data."
    titles: dict[str, list[str]] = {}
    for part in parts:
        lines = list(_model_caveats(run, part))
        if not of_setup_only:
            lines += _score_caveats(run, part)
        for line in lines:
            titles.setdefault(line, []).append(part.plan.title)
    for line, where in titles.items():
        is_about_all = len(where) == len(parts) and not isinstance(line, Remark)
        yield line if is_about_all else f"{listing(where)}: {line}"


class Status(NamedTuple):
    text: str
    # good, bad or neutral
    tone: str


def status(header: Header) -> Status:
    found = verdict(header)
    return Status(found.brief, TONES.get(found.word, "neutral"))


def started(header: Header) -> str:
    if not header["started"]:
        return ""
    return f"{datetime.fromisoformat(header['started']).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def usage_lines(run: Run) -> Iterator[str]:
    for role, used in run.header["usage"].items():
        parts = [f"{used[name]:,} {name}" for name in ("reused", "failed") if used.get(name)]
        of_those = f" ({', '.join(parts)})" if parts else ""
        tokens = (
            f", {used['input_tokens']:,} tokens in, {used.get('output_tokens', 0):,} out"
            if "input_tokens" in used
            else ""
        )
        heard = f", {used['audio_seconds']:,.0f} s of audio" if "audio_seconds" in used else ""
        yield f"{_ROLES.get(role, role)}: {count(used['calls'], 'call')}{of_those}{tokens}{heard}"
    if cost := run.header.get("cost"):
        spent = f", of which ${cost['spent']:,.4f} in this run" if cost["spent"] != cost["total"] else ""
        left_out = f" (without {', '.join(cost['left_out'])}: no price or no token counts)" if cost["left_out"] else ""
        unmetered = sum(used.get("unmetered", 0) for used in run.header["usage"].values())
        broken = f", and whatever was billed for {count(unmetered, 'failed call')} without counts" if unmetered else ""
        yield f"cost: ${cost['total']:,.4f}{spent}{left_out}{broken}"
