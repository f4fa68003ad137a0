"""What a reader must know before quoting a run's figures."""

from collections.abc import Iterator, Sequence

from pytest_mmeval.metrics.views import MOST_PARTS
from pytest_mmeval.runs.record import Record
from pytest_mmeval.runs.result import Result
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import count, listing

from .videos import video_caveats


class Remark(str):
    """A sentence about some `records`, which the report lets the reader open."""

    records: Sequence[Record]

    def __new__(cls, text: str, records: Sequence[Record]) -> "Remark":
        remark = super().__new__(cls, text)
        remark.records = records
        return remark


def is_self_check(run: Run, part: Result) -> bool:
    return "oracle" in part.models if part.models else (part.plan.model_kind or run.spec.model_kind) == "oracle"


def caveats(run: Run, part: Result) -> Iterator[str]:
    """What a reader must know before quoting this result."""
    if part.plan.data_is_sample:
        yield f"This is the bundled sample, not the {part.plan.suite} benchmark. For real scores, pass --data."
    yield from _model_caveats(run, part)
    yield from _score_caveats(run, part)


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
