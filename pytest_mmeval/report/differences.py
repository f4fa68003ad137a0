"""The ways in which runs differ, beside their models: those that rule out a comparison, and those to keep in mind."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from pytest_mmeval.gates.baseline_run import BASELINE_FILE
from pytest_mmeval.gates.regression import changed_samples
from pytest_mmeval.results.record import Record
from pytest_mmeval.text import count, listing

from .candidates import Candidate

_OPTIONS = ("stt", "system", "seed", "repeats", "limit", "api", "stream", "blind", "silence")
_FIELDS = {
    "params": "--param",
    "stt_params": "--stt-param",
    "judge_params": "--judge-param",
    "version": "mmeval's version",
}


def difference_in_meaning(candidate: Candidate, other: Candidate) -> str | None:
    """Why the scores of two runs cannot be set against each other."""
    ours, theirs = candidate.part.plan, other.part.plan
    if ours.data_is_sample != theirs.data_is_sample:
        sampled, real = ("it", other.label) if ours.data_is_sample else (other.label, "it")
        return f"{sampled} ran on the bundled sample, and {real} did not"
    if not candidate.samples.samples.keys() & other.samples.samples.keys():
        return f"it shares no sample with {other.label}"
    if changed := changed_samples(other.samples, candidate.part.records):
        return f"its data differs from that of {other.label} in {count(len(changed), 'sample')} ({listing(changed, 3)})"
    for name in (
        candidate.part.metrics.keys() & other.part.metrics.keys() & {candidate.part.headline, other.part.headline}
    ):
        if difference := other.samples.other_rules(candidate.part, name):
            return f"it does not compare with {other.label}, as {difference}"
    if rescored := _rescored(candidate, other):
        where = f"{count(len(rescored), 'sample')} ({listing(rescored, 3)})"
        return f"its scorer differs from that of {other.label}: the same replies have other scores in {where}"
    if ours.judge != theirs.judge:
        return f"it was judged by {ours.judge or 'no judge'}, and {other.label} by {theirs.judge or 'no judge'}"
    for key, value in ours.scoring_settings.items():
        if (expected := theirs.scoring_settings.get(key, value)) != value:
            return f"its scoring setting {key} is {value!r}, and that of {other.label} is {expected!r}"
    return None


def differences_in_setup(candidates: Sequence[Candidate]) -> list[str]:
    """What a baseline file does not hold cannot differ."""
    runs = [each for each in candidates if each.run.header.get("model_kind") != BASELINE_FILE]
    setups = [_setup(each) for each in runs]
    names = dict.fromkeys(name for setup in setups for name in setup)
    found = [
        name for name in names if any((each.get(name) or None) != (setups[0].get(name) or None) for each in setups)
    ]
    codes = {each.part.plan.code_digest for each in runs} - {None}
    found += ["the benchmark's code"] * (len(codes) > 1)
    explained = {"the prompt", "--system", "--stt", "--blind"} & {*found}
    reworded = (_opening(ours) != _opening(theirs) for each in runs[1:] for ours, theirs in _shared(each, runs[0]))
    return found + ["the prompt"] * (not explained and any(reworded))


def _setup(candidate: Candidate) -> dict[str, Any]:
    header, plan = candidate.run.header, candidate.part.plan
    return {
        "the data's source": (plan.data, plan.data_commit),
        "the samples selected": plan.left_out,
        "the prompt": plan.prompt_digest,
        **{f"--set {key}": value for key, value in plan.comparable_settings.items()},
        **{option: header.get(name) for name, option in _FIELDS.items()},
        **{f"--{name}": header.get(name) for name in _OPTIONS},
    }


def _shared(candidate: Candidate, other: Candidate) -> Iterator[tuple[Record, Record]]:
    theirs = {
        (record.id, record.repeat): record for record in other.part.records if record.counts and record.transcript
    }
    ours = (record for record in candidate.part.records if record.counts and record.transcript)
    return ((record, theirs[key]) for record in ours if (key := (record.id, record.repeat)) in theirs)


def _opening(record: Record) -> list[str]:
    """What the model was told before its first reply."""
    turns = itertools.takewhile(lambda turn: turn["role"] != "assistant" or turn.get("example"), record.transcript)
    return [turn["text"] for turn in turns if turn["role"] != "transcript"]


def _rescored(candidate: Candidate, other: Candidate) -> list[str]:
    """The samples with the same exchange and another score. With the same code, that is the body's own chance."""
    name, codes = candidate.part.headline, (candidate.part.plan.code_digest, other.part.plan.code_digest)
    if name is None or None in codes or codes[0] == codes[1]:
        return []

    def said(record: Record) -> list[Any]:
        return [
            (turn["text"], turn.get("verdict"), turn.get("rating"), turn.get("media")) for turn in record.transcript
        ]

    differing = (
        (ours, theirs)
        for ours, theirs in _shared(candidate, other)
        if name in ours.scores and name in theirs.scores and ours.scores[name] != theirs.scores[name]
    )
    return list(dict.fromkeys(ours.id for ours, theirs in differing if said(ours) == said(theirs)))
