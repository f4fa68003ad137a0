"""`turn_latency` is the longest of a sample's questions, where `latency` is their sum."""

import json

import pytest

from pytest_mmeval.models.timing.times import SampleTimes
from support.asking import Asking
from support.server import completion, tool_calls

TALK = """
from pytest_mmeval import benchmark

@benchmark("talk", data=[{"id": f"q{number}"} for number in range(12)])
async def test_talk(sample, model, score):
    first = await model.ask(sample.id)
    score.expect("accuracy", (await model.ask("Sure?", after=first)).text == "A")
"""
CAP = "--gate=max(talk.turn_latency) <= 60"


def test_it_is_the_slowest_question_with_all_its_rounds_of_tools(serve):
    def look() -> str:
        """Look."""
        return "seen"

    replies = iter(["A", tool_calls(("look", {})), "A"])
    run = Asking(serve(lambda request: next(replies), delay=0.02).spec)

    async def body(model):
        return [(await model.ask("one")).seconds, (await model.ask("two", tools=[look])).seconds]

    seconds = run(body)
    timing = run.sample.times.for_record(1)
    assert (timing["turn_latency"], timing["latency"]) == pytest.approx((max(seconds), sum(seconds)), abs=2e-4)


def test_what_is_asked_within_a_question_is_part_of_it():
    times = SampleTimes()
    with times.turn(0):
        times.add_latency(1)
        with times.turn(1):
            times.add_latency(2)
    with times.turn(2):
        times.add_latency(2.5)
    assert times.for_record(9) == {"latency": 5.5, "turn_latency": 3, "total": 9}


def test_a_turn_that_was_cut_off_has_none(serve):
    run = Asking(serve(lambda request: completion("The ans", finish="length")).spec)
    assert run(lambda model: model.ask("one")).finish == "cut_off"
    assert run.sample.times.for_record(1).keys() == {"latency", "total"}


def test_a_blank_reply_does_not_get_under_the_cap(project):
    rows = [{"id": f"q{n}", "reply": "A" if n else "", "reply_2": "A", "seconds": 1, "seconds_2": 1} for n in range(12)]
    project.write("answers.jsonl", rows)
    project.write("test_talk.py", TALK)
    run = project.pytest("--model=file:answers.jsonl", CAP, "--gate=p50(talk.turn_latency) <= 60")
    assert run.verdicts == [False, True], run


def test_it_holds_in_merges_and_baselines_and_is_unknown_where_it_was_not_measured(project, serve):
    project.write("test_talk.py", TALK)
    model = f"--model={serve().spec}"
    shards = [project.pytest(model, CAP, f"--shard={number}/2").folder for number in (1, 2)]
    assert project.mmeval("merge", *shards, "--out=whole").code == 0
    assert project.mmeval("baseline", "whole", "baseline.json").code == 0
    relative = "--against=baseline.json", "--gate=talk.turn_latency <= baseline + 60"
    assert project.pytest(model, *relative).code == 0

    reused = project.pytest(model, CAP, "--reuse=whole")
    assert (reused.verdicts, "reused-times" in reused.out) == ([False], True)

    # As a release that did not time single turns would have left them.
    baseline = project.path / "baseline.json"
    baseline.write_text(baseline.read_text().replace("turn_latency", "other"))
    assert project.pytest(model, *relative).code == 1
    records = [json.loads(line) for line in (shards[0] / "samples.jsonl").read_text().splitlines()]
    for record in records:
        del record["timing"]["turn_latency"]
    project.write(shards[0] / "samples.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    merged = project.mmeval("merge", *shards, "--out=mixed")
    assert (merged.code, "counted as endless" in merged.out) == (1, True), merged
