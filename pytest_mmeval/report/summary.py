"""What a summary says about a run, in sentences that the terminal, Markdown and HTML share."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pytest_mmeval.doubts import kind_named
from pytest_mmeval.gates.verdict import has_too_many_errors, verdict
from pytest_mmeval.runs.header import Header
from pytest_mmeval.runs.record import SCORED, Record
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.stats.jackknife import unit_names
from pytest_mmeval.text import count, listing, one_line, short_path

from .caveats import Remark
from .figures import interval_text

TONES = {"PASSED": "good", "FAILED": "bad", "INCOMPLETE": "bad", "INCONCLUSIVE": "bad"}
_ROLES = {
    "control": "to check that the server reads the media",
    "versus": "rivals",
    "stt": "transcriber",
    "tool": "tools",
}
_MOST_NOTES = 12
_MOST_ERROR_KINDS = 3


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
